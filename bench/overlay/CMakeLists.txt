if(TARGET weir-overlay)
  add_executable(overlay-weir weir.c)
  target_link_libraries(overlay-weir PRIVATE Weir::overlay)
endif()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(overlay-mpi mpi.c)
  target_link_libraries(overlay-mpi PRIVATE MPI::MPI_C)
endif()

add_executable(overlay-bare bare.c)
