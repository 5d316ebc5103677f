! Both sides of a coupling, for ADIOS 1.2 and with no module: `coupled`, and `coupled METHOD_NUMBER`.
program coupled
  implicit none
  include "mpif.h"
  integer :: rank, ranks, adios_err, comm
  character :: method

  call mpi_init(adios_err)
  comm = mpi_comm_world
  call mpi_comm_rank(comm, rank, adios_err)
  call mpi_comm_size(comm, ranks, adios_err)
  if (command_argument_count() == 0) then
    call send
  else
    call get_command_argument(1, method)
    call receive(ichar(method) - ichar("0"))
  end if
  call mpi_finalize(adios_err)

contains

  subroutine check
    if (adios_err /= 0) error stop "a call failed"
  end subroutine

  subroutine send
    integer(8) :: adios_handle, adios_groupsize, adios_totalsize
    integer :: step, width = 3
    real :: xy(3)

    call adios_init("coupled.xml", adios_err)
    call check
    do step = 1, 2
      call adios_start_calculation(adios_err)
      xy = 100 * step + 10 * rank + [0, 1, 2]
      call adios_stop_calculation(adios_err)
      call adios_open(adios_handle, "plane", "plane.bp", "w", comm, adios_err)
#include "gwrite_plane.fh"
      call adios_close(adios_handle, adios_err)
      call check
      call adios_end_iteration(adios_err)
    end do
    call adios_finalize(rank, adios_err)
    call check
  end subroutine

  subroutine receive(method)
    integer :: method, step, groups, variables, attributes, width, height
    integer(8) :: file, group, start(2) = 0, count(2) = 1, bytes
    real :: xy(2, 2)

    call adios_set_read_method(method, adios_err)
    call adios_read_init(comm, adios_err)
    do step = 1, 2
      call adios_fopen(file, "plane.bp", comm, groups, adios_err)
      call check
      call adios_gopen(file, group, "plane", variables, attributes, adios_err)
      call check
      call adios_read_var(group, "width", start, count, width, bytes)
      call adios_read_var(group, "ranks", start, count, height, bytes)
      call adios_read_var(group, "xy", [1_8, 0_8], [2_8, 2_8], xy, bytes)
      print "(*(i0, :, ' '))", groups, variables, width, height, bytes, nint(xy)
      call adios_gclose(group, adios_err)
      call adios_fclose(file, adios_err)
    end do
    call adios_read_finalize(adios_err)
  end subroutine
end program
