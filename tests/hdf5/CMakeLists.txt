weir_tests(hdf5)
weir_pytests(hdf5)

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(hdf5_columns mpi/columns.c)
  target_link_libraries(hdf5_columns PRIVATE test_support weir MPI::MPI_C)
  set_target_properties(hdf5_columns PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
