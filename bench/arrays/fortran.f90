! Weir, through its Fortran module. fortran.c hands these routines to the driver.
module contender
  use, intrinsic :: iso_c_binding
  use weir
  implicit none
  type(weir_writer) :: writer
  type(weir_reader) :: reader

contains

  subroutine open_side(location, length, writes) bind(c, name="fortran_open")
    integer(c_size_t), value :: length
    character(kind=c_char), intent(in) :: location(length)
    logical(c_bool), value :: writes
    character(length) :: name
    name = transfer(location, name)
    if (writes) call weir_writer_open(writer, name)
    if (.not. writes) call weir_reader_open(reader, name)
  end subroutine

  subroutine write_step(values, length) bind(c, name="fortran_write")
    integer(c_size_t), value :: length
    real(c_double), intent(in) :: values(length)
    call weir_write(writer, "v0", values)
    call weir_commit(writer)
  end subroutine

  subroutine read_step(values, length) bind(c, name="fortran_read")
    integer(c_size_t), value :: length
    real(c_double), intent(out) :: values(length)
    if (.not. weir_next_step(reader)) error stop "the steps ended early"
    call weir_read(reader, "v0", values)
  end subroutine

  subroutine close_writer() bind(c, name="fortran_close_writer")
    call weir_writer_close(writer)
  end subroutine

  subroutine close_reader() bind(c, name="fortran_close_reader")
    call weir_reader_close(reader)
  end subroutine

end module
