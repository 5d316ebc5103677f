# One copy of the driver and of the work, so that every contender runs the same instructions.
add_library(bench_driver OBJECT driver.c work.c)
if(NOT CMAKE_CROSSCOMPILING)
  set_source_files_properties(work.c ring.c PROPERTIES COMPILE_OPTIONS -march=native)
endif()

function(weir_contender name)
  add_executable(arrays-${name} ${name}.c)
  target_link_libraries(arrays-${name} PRIVATE bench_driver ${ARGN})
endfunction()

weir_contender(weir weir)
weir_contender(ring)
weir_contender(socket)
weir_contender(file)

# Where scripts/packages puts it. The build with MPICH is the one that has the UCX data plane.
set(WEIR_BENCH_ADIOS2 ${PROJECT_SOURCE_DIR}/build/tools/libadios2
    CACHE PATH "The prefix of the ADIOS2 to compare with")
find_library(ADIOS2_C_LIBRARY adios2_c PATHS ${WEIR_BENCH_ADIOS2}/lib NO_DEFAULT_PATH)
if(ADIOS2_C_LIBRARY)
  weir_contender(adios2 ${ADIOS2_C_LIBRARY})
  target_include_directories(arrays-adios2 SYSTEM PRIVATE ${WEIR_BENCH_ADIOS2}/include)
endif()
