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

if(TARGET weir-fortran)
  enable_language(Fortran)
  weir_contender(fortran fortran_contender)
  add_library(fortran_contender STATIC fortran.f90)
  target_link_libraries(fortran_contender PRIVATE weir-fortran)
  target_include_directories(fortran_contender PRIVATE ${PROJECT_BINARY_DIR}/include/weir/fortran)
  set_target_properties(fortran_contender PROPERTIES COMPILE_OPTIONS -Wall)
endif()

add_library(arrays-work MODULE work.c)
set_target_properties(arrays-work PROPERTIES
  PREFIX "" C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(WEIR_BENCH_PYTHON ${PROJECT_SOURCE_DIR}/build/tools/adios2/bin/python
    CACHE FILEPATH "The Python that has the ADIOS2 package to compare with")
foreach(package weir adios2)
  configure_file(python.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/arrays-python-${package} @ONLY)
endforeach()
