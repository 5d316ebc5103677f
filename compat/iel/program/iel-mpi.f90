! Stands in for the module mpi. Its name is as long, so that no line of fixed form grows.
module mp_
  use mpi
  implicit none
  integer :: IEL_COMM_WORLD
  common /iel_world_0/ IEL_COMM_WORLD
end module
