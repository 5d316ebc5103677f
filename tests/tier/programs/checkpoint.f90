! Writes a file of each of Fortran's kinds, and reads two of them back.
program checkpoint
  implicit none
  integer :: unit, i
  real(8) :: field(100000), back(100000)
  field = [(sqrt(real(i, 8)), i=1, size(field))]
  open (newunit=unit, file="sequential", form="unformatted", status="new")
  write (unit) field
  write (unit) 2*field
  rewind (unit)
  read (unit) back
  if (any(back /= field)) error stop
  close (unit)
  open (newunit=unit, file="direct", access="direct", recl=800)
  do i = 1000, 1, -1
    write (unit, rec=i) field(100*i - 99:100*i)
  end do
  close (unit)
  open (newunit=unit, file="direct", access="stream", status="old")
  read (unit) back
  if (any(back /= field)) error stop
  close (unit)
  open (newunit=unit, file="text", status="replace")
  write (unit, "(5f12.5)") field
  close (unit)
  open (newunit=unit, file="doomed")
  write (unit, *) field(1)
  close (unit, status="delete")
end program
