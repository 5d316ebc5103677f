weir_tests(bp)
weir_pytests(bp)
weir_test_under_shim(bp_ending)
target_sources(bp_placement PRIVATE ../shim/lustre.c)

# A program on the real ADIOS 1.13. The tests that need it say so if it is missing. The flags that
# Debian's adios_config prints do not link.
find_package(MPI QUIET COMPONENTS C)
set(libraries /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(EXISTS ${libraries}/adios/openmpi/libadios.a AND MPI_C_LIBRARIES MATCHES openmpi)
  set(WEIR_TEST_ADIOS_FLAGS -L${libraries}/adios/openmpi -l:libhdf5_openmpi_hl.so.100
      -l:libhdf5_openmpi.so.103 -l:libnetcdf_mpi.so.19 -lz -l:libbz2.so.1 -l:libsz.so.2 -llz4
      -l:libblosc.so.1 -lm CACHE INTERNAL "")
  add_executable(bp_adios_write adios/write.c)
  target_link_libraries(bp_adios_write PRIVATE -ladios ${WEIR_TEST_ADIOS_FLAGS} MPI::MPI_C)
  set_target_properties(bp_adios_write PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()

# conda-forge's ADIOS2 needs the other libraries of its prefix, so the plugin that is built on it
# stays apart from those that are installed.
set(WEIR_TEST_ADIOS2 ${PROJECT_SOURCE_DIR}/build/tools/adios2
    CACHE PATH "The prefix of the ADIOS2 to test with, which has its Python package")
if(EXISTS ${WEIR_TEST_ADIOS2}/lib/libadios2_c.so)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/array/engine/adios2/*.c)
  add_library(bp_adios2_plugin MODULE ${sources})
  target_include_directories(bp_adios2_plugin SYSTEM PRIVATE ${WEIR_TEST_ADIOS2}/include)
  target_link_libraries(bp_adios2_plugin PRIVATE engine_kit ${WEIR_TEST_ADIOS2}/lib/libadios2_c.so)
  set_target_properties(bp_adios2_plugin PROPERTIES PREFIX "" OUTPUT_NAME weir-engine-adios2
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/adios2)
endif()
