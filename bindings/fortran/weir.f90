! Weir for Fortran; docs/arrays/fortran.md is the manual.
!
! `values` may have any numeric type and any rank, and may be a section. Dimensions are in Fortran's
! order, and other integers may be of any kind. Names lose their trailing blanks. Without `stat`, a
! failure prints its cause and ends the program.
module weir
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: WEIR_OK = 0, WEIR_END = 1, WEIR_TIMEOUT = 2, WEIR_PEER_LOST = 3, &
                        WEIR_CORRUPT = 4, WEIR_NOT_FOUND = 5, WEIR_FULL = 6, WEIR_INVALID = 7, &
                        WEIR_IO = 8, WEIR_NO_MEMORY = 9, WEIR_UNSUPPORTED = 10, WEIR_BUSY = 11, &
                        WEIR_DENIED = 12, WEIR_CANCELLED = 13

  type, bind(c) :: weir_writer
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: weir_reader
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: weir_pool
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c) :: weir_group
    type(c_ptr) :: collectives = c_null_ptr
    integer(c_int64_t) :: handle = 0
  end type

  interface
    ! ---- Writing ----

    subroutine weir_writer_open(writer, name, group, stat) bind(c, name="weir_fortran_writer_open")
      import
      type(weir_writer), intent(out) :: writer
      character(*, c_char), intent(in) :: name
      type(weir_group), intent(in), optional :: group
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! By default `values` is the whole variable. Otherwise it is the block at `offset`, from 0, of
    ! `shape`; a `local` array; or a block that is `joined` to the others along the last dimension.
    subroutine weir_write(writer, name, values, shape, offset, local, joined, stat) &
        bind(c, name="weir_fortran_write")
      import
      type(weir_writer), intent(in) :: writer
      character(*, c_char), intent(in) :: name
      type(*), intent(in) :: values(..)
      type(*), intent(in), optional :: shape(:), offset(:)
      type(*), intent(in), optional :: local(..), joined(..)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_set_attribute(writer, name, values, variable, stat) &
        bind(c, name="weir_fortran_set_attribute")
      import
      type(weir_writer), intent(in) :: writer
      character(*, c_char), intent(in) :: name
      type(*), intent(in) :: values(..)
      character(*, c_char), intent(in), optional :: variable
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_set_dimensions(writer, variable, names, stat) &
        bind(c, name="weir_fortran_set_dimensions")
      import
      type(weir_writer), intent(in) :: writer
      character(*, c_char), intent(in) :: variable, names(:)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_set_constant(writer, variable, stat) bind(c, name="weir_fortran_set_constant")
      import
      type(weir_writer), intent(in) :: writer
      character(*, c_char), intent(in) :: variable
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_commit(writer, time, stat) bind(c, name="weir_fortran_commit")
      import
      type(weir_writer), intent(in) :: writer
      real(c_double), intent(in), optional :: time
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! Sets `value`, a number or a text, if `name` is steered. Otherwise it stays as it is, and that
    ! is no failure without `stat`.
    subroutine weir_steering(writer, name, value, stat) bind(c, name="weir_fortran_steering")
      import
      type(weir_writer), intent(in) :: writer
      character(*, c_char), intent(in) :: name
      type(*), intent(inout) :: value(..)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_flush(writer, stat) bind(c, name="weir_fortran_flush")
      import
      type(weir_writer), intent(in) :: writer
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_writer_close(writer, stat) bind(c, name="weir_fortran_writer_close")
      import
      type(weir_writer), intent(inout) :: writer
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! ---- Reading ----

    subroutine weir_reader_open(reader, name, group, stat) bind(c, name="weir_fortran_reader_open")
      import
      type(weir_reader), intent(out) :: reader
      character(*, c_char), intent(in) :: name
      type(weir_group), intent(in), optional :: group
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! Steps count from 0.
    subroutine weir_seek(reader, step, stat) bind(c, name="weir_fortran_seek")
      import
      type(weir_reader), intent(in) :: reader
      type(*), intent(in) :: step(..)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_step_count(reader, count, stat) bind(c, name="weir_fortran_step_count")
      import
      type(weir_reader), intent(in) :: reader
      type(*), intent(inout) :: count(..)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_shape(reader, name, shape, stat) bind(c, name="weir_fortran_shape")
      import
      type(weir_reader), intent(in) :: reader
      character(*, c_char), intent(in) :: name
      type(*), intent(inout) :: shape(:)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! Without an `offset`, `values` must have the variable's shape.
    subroutine weir_read(reader, name, values, offset, stat) bind(c, name="weir_fortran_read")
      import
      type(weir_reader), intent(in) :: reader
      character(*, c_char), intent(in) :: name
      type(*), intent(inout) :: values(..)
      type(*), intent(in), optional :: offset(:)
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_get_attribute(reader, name, values, variable, stat) &
        bind(c, name="weir_fortran_get_attribute")
      import
      type(weir_reader), intent(in) :: reader
      character(*, c_char), intent(in) :: name
      type(*), intent(inout) :: values(..)
      character(*, c_char), intent(in), optional :: variable
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_reader_close(reader, stat) bind(c, name="weir_fortran_reader_close")
      import
      type(weir_reader), intent(inout) :: reader
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! ---- Pools ----

    subroutine weir_pool_open(pool, path, bucket, stat) bind(c, name="weir_fortran_pool_open")
      import
      type(weir_pool), intent(out) :: pool
      character(*, c_char), intent(in) :: path
      character(*, c_char), intent(in), optional :: bucket
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_put(pool, row, values, column, stat) bind(c, name="weir_fortran_put")
      import
      type(weir_pool), intent(in) :: pool
      character(*, c_char), intent(in) :: row
      type(*), intent(in) :: values(..)
      character(*, c_char), intent(in), optional :: column
      integer(c_int), intent(out), optional :: stat
    end subroutine

    ! `values` must have as many bytes as were put, but text may be longer.
    subroutine weir_get(pool, row, values, column, wait, stat) bind(c, name="weir_fortran_get")
      import
      type(weir_pool), intent(in) :: pool
      character(*, c_char), intent(in) :: row
      type(*), intent(inout) :: values(..)
      character(*, c_char), intent(in), optional :: column
      real(c_double), intent(in), optional :: wait
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_drop(pool, row, column, stat) bind(c, name="weir_fortran_drop")
      import
      type(weir_pool), intent(in) :: pool
      character(*, c_char), intent(in) :: row
      character(*, c_char), intent(in), optional :: column
      integer(c_int), intent(out), optional :: stat
    end subroutine

    subroutine weir_pool_close(pool) bind(c, name="weir_fortran_pool_close")
      import
      type(weir_pool), intent(inout) :: pool
    end subroutine
  end interface

contains

  ! False once the writer has closed, or when the `timeout` has run out. A step with no time has NaN.
  logical function weir_next_step(reader, timeout, step, time, stat)
    type(weir_reader), intent(in) :: reader
    real(c_double), intent(in), optional :: timeout
    integer(c_int), intent(out), optional :: step, stat
    real(c_double), intent(out), optional :: time
    interface
      integer(c_int) function next_step(reader, timeout, step, time, stat) &
          bind(c, name="weir_fortran_next_step")
        import
        type(weir_reader), intent(in) :: reader
        real(c_double), intent(in), optional :: timeout
        integer(c_int), intent(out), optional :: step, stat
        real(c_double), intent(out), optional :: time
      end function
    end interface
    weir_next_step = next_step(reader, timeout, step, time, stat) == WEIR_OK
  end function

  function weir_last_error() result(text)
    character(:), allocatable :: text
    character(2048) :: padded
    interface
      subroutine last_error(text) bind(c, name="weir_fortran_last_error")
        import
        character(*, c_char), intent(out) :: text
      end subroutine
    end interface
    call last_error(padded)
    text = trim(padded)
  end function

end module
