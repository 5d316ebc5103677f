! weir_mpi_group() takes a communicator of either module, `mpi` or `mpi_f08`.
module weir_mpi
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08, only: MPI_Comm
  use weir, only: weir_group
  implicit none
  private
  public :: weir_mpi_group

  interface weir_mpi_group
    module procedure group_of_integer, group_of_type
  end interface

  interface
    subroutine make_group(comm, group) bind(c, name="weir_fortran_mpi_group")
      import
      integer(c_int), value :: comm
      type(weir_group), intent(out) :: group
    end subroutine
  end interface

contains

  type(weir_group) function group_of_integer(comm) result(group)
    integer, intent(in) :: comm
    call make_group(comm, group)
  end function

  type(weir_group) function group_of_type(comm) result(group)
    type(MPI_Comm), intent(in) :: comm
    call make_group(comm%MPI_VAL, group)
  end function

end module
