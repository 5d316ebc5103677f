weir_tests(array)

# Without MPI this test fails, naming the package, rather than vanish from the list.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(array_mpi mpi/coupled.c)
  target_link_libraries(array_mpi PRIVATE test_support weir MPI::MPI_C)
  set_target_properties(array_mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_definitions(array_mpi PRIVATE MPIEXEC="${MPIEXEC_EXECUTABLE}")
  add_test(NAME array_mpi COMMAND array_mpi)
  set_tests_properties(array_mpi PROPERTIES TIMEOUT 300)
else()
  add_test(NAME array_mpi COMMAND sh -c "echo 'apt-get install libopenmpi-dev openmpi-bin'; exit 1")
endif()
