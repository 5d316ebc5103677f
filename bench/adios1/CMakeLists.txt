if(NOT TARGET weir-adios1-mpi)
  return()
endif()
find_package(MPI QUIET COMPONENTS C)

add_executable(adios1-limit limit.c)
target_link_libraries(adios1-limit PRIVATE MPI::MPI_C)

add_executable(adios1-weir program.c)
target_include_directories(adios1-weir PRIVATE ${PROJECT_SOURCE_DIR}/compat/adios1/include)
target_link_libraries(adios1-weir PRIVATE weir-adios1-mpi MPI::MPI_C)

# Debian's is static, and its adios_config gives flags that do not link.
find_library(ADIOS1_LIBRARY adios PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/adios/openmpi
             NO_DEFAULT_PATH)
if(ADIOS1_LIBRARY AND WEIR_BENCH)
  add_executable(adios1-adios program.c)
  set(shared bz2.so.1 sz.so.2 lz4.so.1 blosc.so.1 hdf5_openmpi.so.103 hdf5_openmpi_hl.so.100
             netcdf_mpi.so.19)
  list(TRANSFORM shared PREPEND -l:lib)
  target_link_libraries(adios1-adios PRIVATE ${ADIOS1_LIBRARY} ${shared} MPI::MPI_C z m pthread)
endif()
