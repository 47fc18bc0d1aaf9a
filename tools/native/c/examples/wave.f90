! Packs a wave into wave.pmz, and checks what comes back.
program wave_example
  use, intrinsic :: iso_c_binding, only: c_int8_t, c_size_t
  use postmoore
  implicit none
  real :: wave(64, 48)
  real, allocatable :: back(:, :)
  integer(c_int8_t), allocatable :: packed(:)
  integer(c_size_t), allocatable :: lengths(:)
  integer :: x, y, file

  do concurrent (x = 1:64, y = 1:48)
    wave(x, y) = 30 * sin((x - 1) / 9.0) * cos((y - 1) / 7.0)
  end do

  if (postmoore_pack(wave, "abs_tol=-1", packed) == postmoore_refused) print "(2a)", "Refused: ", postmoore_message()
  if (postmoore_pack(wave, "abs_tol=0.01", packed) /= postmoore_ok) error stop postmoore_message()
  open (newunit=file, file="wave.pmz", access="stream", status="replace")
  write (file) packed
  close (file)

  if (postmoore_shape(packed, lengths) /= postmoore_ok) error stop postmoore_message()
  allocate (back(lengths(1), lengths(2)))
  if (postmoore_unpack(packed, back) /= postmoore_ok) error stop postmoore_message()
  print "(i0, a, g0)", size(packed), " bytes, with errors of up to ", maxval(abs(back - wave))
  if (maxval(abs(dble(back) - wave)) > 0.01d0) error stop "the bound is broken"
end program
