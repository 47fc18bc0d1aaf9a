! Heat on a ring of slabs: a halo and a residual in each step, and a transpose in every tenth.
program heat
  use mpi
  implicit none
  integer, parameter :: width = 3000, rows = 64, steps = 200, block = 12000
  double precision, allocatable :: old(:, :), new(:, :), out(:), in(:)
  double precision :: residual
  integer :: rank, ranks, up, down, step, error, requests(4)

  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  up = mod(rank + 1, ranks)
  down = mod(rank + ranks - 1, ranks)
  allocate (old(width, 0:rows + 1), new(width, rows), out(block * ranks), in(block * ranks))
  call random_number(old)
  do step = 1, steps
    call mpi_irecv(old(1, 0), width, mpi_double_precision, down, 0, mpi_comm_world, requests(1), error)
    call mpi_irecv(old(1, rows + 1), width, mpi_double_precision, up, 1, mpi_comm_world, requests(2), error)
    call mpi_isend(old(1, rows), width, mpi_double_precision, up, 0, mpi_comm_world, requests(3), error)
    call mpi_isend(old(1, 1), width, mpi_double_precision, down, 1, mpi_comm_world, requests(4), error)
    call mpi_waitall(4, requests, mpi_statuses_ignore, error)
    new = (old(:, 0:rows - 1) + old(:, 2:rows + 1) + cshift(old(:, 1:rows), 1) + cshift(old(:, 1:rows), -1)) / 4
    residual = sum((new - old(:, 1:rows))**2)
    old(:, 1:rows) = new
    call mpi_allreduce(mpi_in_place, residual, 1, mpi_double_precision, mpi_sum, mpi_comm_world, error)
    if (mod(step, 10) == 0) then
      out = residual
      call mpi_alltoall(out, block, mpi_double_precision, in, block, mpi_double_precision, mpi_comm_world, error)
    end if
  end do
  call mpi_finalize(error)
end program
