# The programs behind `make bench`. A build with tests compiles them too, so that they cannot rot.
option(WEIR_BENCH "Build the benchmarks" OFF)
if(WEIR_BENCH OR WEIR_TESTS)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  add_subdirectory(arrays)
  add_subdirectory(network)
  add_subdirectory(output)
  add_subdirectory(planes)
endif()
