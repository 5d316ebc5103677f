! Heat spreads in a square plate whose edges are held at 0. Each rank has a band of its rows.
!
!   heat [SIZE [STEPS [SWEEPS [SECONDS]]]]
!
! It writes T to the name "fields" every SWEEPS sweeps, and rests for SECONDS after each such step.
program heat
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08
  use weir
  use weir_mpi
  implicit none

  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import :: c_int
      integer(c_int), value :: microseconds
    end function
  end interface

  type(weir_writer) :: writer
  real(8), allocatable :: t(:, :)
  integer :: n, steps, sweeps, rest, rank, ranks, first, rows, step, sweep, x, y

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  n = nint(argument(1, 128d0))
  steps = nint(argument(2, 20d0))
  sweeps = nint(argument(3, 50d0))
  rest = nint(1d6 * argument(4, 0d0))
  if (n < ranks) error stop "heat: SIZE must be at least the number of ranks"

  first = rank * n / ranks
  rows = (rank + 1) * n / ranks - first
  allocate (t(0:n + 1, 0:rows + 1), source=0d0)
  do concurrent(x=1:n, y=1:rows)
    t(x, y) = 100 / (1 + ((x - 1 - 0.3d0 * n)**2 + (first + y - 1 - 0.4d0 * n)**2) / 16)
  end do

  call weir_writer_open(writer, "fields", weir_mpi_group(MPI_COMM_WORLD))
  call weir_set_dimensions(writer, "T", ["x", "y"])
  do step = 0, steps - 1
    call weir_write(writer, "T", t(1:n, 1:rows), shape=[n, n], offset=[0, first])
    call weir_commit(writer, time=real(step * sweeps, 8))
    do sweep = 1, sweeps
      call diffuse()
    end do
    if (usleep(rest) /= 0) cycle
  end do
  call weir_writer_close(writer)
  deallocate (t)
  call MPI_Finalize()

contains

  real(8) function argument(position, default)
    integer, intent(in) :: position
    real(8), intent(in) :: default
    character(64) :: text
    integer :: status

    argument = default
    if (position > command_argument_count()) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0 .or. argument < 0) error stop "usage: heat [SIZE [STEPS [SWEEPS [SECONDS]]]]"
  end function

  subroutine diffuse()
    integer :: below, above

    below = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    above = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call exchange(rows, above, 0, below)
    call exchange(1, below, rows + 1, above)
    t(1:n, 1:rows) = t(1:n, 1:rows) + 0.2d0 * (t(0:n - 1, 1:rows) + t(2:n + 1, 1:rows) &
                                      + t(1:n, 0:rows - 1) + t(1:n, 2:rows + 1) - 4 * t(1:n, 1:rows))
  end subroutine

  subroutine exchange(sent, to, received, from)
    integer, intent(in) :: sent, to, received, from

    call MPI_Sendrecv(t(:, sent), n + 2, MPI_DOUBLE_PRECISION, to, 0, &
                      t(:, received), n + 2, MPI_DOUBLE_PRECISION, from, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine
end program
