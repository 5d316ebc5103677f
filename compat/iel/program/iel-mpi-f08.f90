! Stands in for the module mpi_f08. Its name is as long, so that no line of fixed form grows.
module mp__f08
  use mpi_f08
  implicit none
  type(MPI_Comm) :: IEL_COMM_WORLD
  common /iel_world_0/ IEL_COMM_WORLD
end module
