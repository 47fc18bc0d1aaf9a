! postmoore: compression in which every value keeps a stated quality. Compile this file with your program.
!
! An array a(x, y, z) is packed as C's a[z][y][x], which is the same memory. Each function returns 0 or an error code.
module postmoore
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: postmoore_pack, postmoore_unpack, postmoore_shape, postmoore_message

  integer, parameter, public :: postmoore_ok = 0, postmoore_refused = 1, postmoore_damaged = 2, &
                                postmoore_unsupported = 3, postmoore_internal = 4
  integer(c_int), parameter :: int32 = 104, float32 = 304, float64 = 308

  ! status = postmoore_pack(values, "abs_tol=0.01", packed), for an array of any rank
  interface postmoore_pack
    module procedure pack_float32, pack_float64, pack_int32
  end interface

  ! status = postmoore_unpack(packed, values), into an array of the packed type and size
  interface postmoore_unpack
    module procedure unpack_float32, unpack_float64, unpack_int32
  end interface

  interface
    integer(c_int) function c_pack(values, type, axes, shape, options, packed, size) bind(c, name="postmoore_pack")
      import
      type(c_ptr), value :: values
      integer(c_int), value :: type, axes
      integer(c_size_t), intent(in) :: shape(*)
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: packed
      integer(c_size_t), intent(out) :: size
    end function

    integer(c_int) function c_unpack(packed, size, values, type, count) bind(c, name="postmoore_unpack")
      import
      integer(c_int8_t), intent(in) :: packed(*)
      integer(c_size_t), value :: size, count
      type(c_ptr), value :: values
      integer(c_int), value :: type
    end function

    integer(c_int) function c_describe(packed, size, type, axes, shape) bind(c, name="postmoore_describe")
      import
      integer(c_int8_t), intent(in) :: packed(*)
      integer(c_size_t), value :: size
      integer(c_int), intent(out) :: type, axes
      integer(c_size_t), intent(out) :: shape(*)
    end function

    subroutine c_free(packed) bind(c, name="postmoore_free")
      import
      type(c_ptr), value :: packed
    end subroutine

    type(c_ptr) function c_message() bind(c, name="postmoore_message")
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  integer function pack_any(values, type, lengths, options, packed) result(status)
    type(c_ptr), intent(in) :: values
    integer(c_int), intent(in) :: type
    integer(c_size_t), intent(in) :: lengths(:)
    character(*), intent(in) :: options
    integer(c_int8_t), allocatable, intent(out) :: packed(:)
    integer(c_int8_t), pointer :: bytes(:)
    integer(c_size_t) :: count, reversed(size(lengths))
    type(c_ptr) :: start

    reversed = lengths(size(lengths):1:-1)
    status = c_pack(values, type, size(lengths, kind=c_int), reversed, options // c_null_char, start, count)
    if (status /= postmoore_ok) return
    call c_f_pointer(start, bytes, [count])
    packed = bytes
    call c_free(start)
  end function

  integer function pack_float32(values, options, packed)
    real(c_float), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: options
    integer(c_int8_t), allocatable, intent(out) :: packed(:)
    pack_float32 = pack_any(c_loc(values), float32, shape(values, c_size_t), options, packed)
  end function

  integer function pack_float64(values, options, packed)
    real(c_double), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: options
    integer(c_int8_t), allocatable, intent(out) :: packed(:)
    pack_float64 = pack_any(c_loc(values), float64, shape(values, c_size_t), options, packed)
  end function

  integer function pack_int32(values, options, packed)
    integer(c_int32_t), intent(in), contiguous, target :: values(..)
    character(*), intent(in) :: options
    integer(c_int8_t), allocatable, intent(out) :: packed(:)
    pack_int32 = pack_any(c_loc(values), int32, shape(values, c_size_t), options, packed)
  end function

  integer function unpack_float32(packed, values)
    integer(c_int8_t), intent(in), contiguous :: packed(:)
    real(c_float), intent(inout), contiguous, target :: values(..)
    unpack_float32 = c_unpack(packed, size(packed, kind=c_size_t), c_loc(values), float32, size(values, kind=c_size_t))
  end function

  integer function unpack_float64(packed, values)
    integer(c_int8_t), intent(in), contiguous :: packed(:)
    real(c_double), intent(inout), contiguous, target :: values(..)
    unpack_float64 = c_unpack(packed, size(packed, kind=c_size_t), c_loc(values), float64, size(values, kind=c_size_t))
  end function

  integer function unpack_int32(packed, values)
    integer(c_int8_t), intent(in), contiguous :: packed(:)
    integer(c_int32_t), intent(inout), contiguous, target :: values(..)
    unpack_int32 = c_unpack(packed, size(packed, kind=c_size_t), c_loc(values), int32, size(values, kind=c_size_t))
  end function

  ! The shape of the packed array, in Fortran's order.
  integer function postmoore_shape(packed, lengths) result(status)
    integer(c_int8_t), intent(in), contiguous :: packed(:)
    integer(c_size_t), allocatable, intent(out) :: lengths(:)
    integer(c_size_t) :: found(64)
    integer(c_int) :: type, axes

    status = c_describe(packed, size(packed, kind=c_size_t), type, axes, found)
    if (status == postmoore_ok) lengths = found(axes:1:-1)
  end function

  ! Why this thread's last call failed.
  function postmoore_message() result(text)
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)

    call c_f_pointer(c_message(), letters, [strlen(c_message())])
    allocate (character(size(letters)) :: text)
    if (len(text) > 0) text = transfer(letters, text)
  end function
end module
