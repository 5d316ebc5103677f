add_executable(network-bare bare.c)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(network-mpi mpi.c)
  target_link_libraries(network-mpi PRIVATE MPI::MPI_C)
endif()
