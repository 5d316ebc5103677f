! Closes the files that a Fortran program left open, as its end would have.
subroutine iel_close_units() bind(c)
  use, intrinsic :: iso_fortran_env
  implicit none
  integer :: unit, status
  logical :: is_open

  call flush()
  do unit = -1033, 9999
    if (unit > -10 .and. unit < 0) cycle ! below these are those of newunit=
    if (any(unit == [input_unit, output_unit, error_unit])) cycle
    inquire(unit=unit, opened=is_open, iostat=status)
    if (status == 0 .and. is_open) close(unit, iostat=status)
  end do
end subroutine
