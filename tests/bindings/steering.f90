program steering
  use weir
  implicit none
  type(weir_writer) :: writer
  real(8) :: dt = 1, other = 7
  real :: single = 1
  integer :: every = 1, stat
  character(8) :: mode = "coarse"

  call weir_writer_open(writer, "f")
  call weir_steering(writer, "dt", dt)
  call weir_steering(writer, "dt", single)
  call weir_steering(writer, "every", every)
  call weir_steering(writer, "mode", mode)
  call weir_steering(writer, "other", other)
  if (any(nint([4*dt, 4d0*single, other]) /= [1, 1, 7]) .or. every /= -3 .or. mode /= "fine") error stop 1
  call weir_steering(writer, "dt", every, stat)
  if (stat /= WEIR_INVALID .or. every /= -3) error stop 2
  call weir_steering(writer, "other", mode, stat)
  if (stat /= WEIR_NOT_FOUND .or. mode /= "fine") error stop 3
  call weir_writer_close(writer)
  print *, "checked"
end program
