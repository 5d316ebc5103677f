pkg_check_modules(jansson QUIET IMPORTED_TARGET jansson)
if(NOT jansson_FOUND)
  message(FATAL_ERROR "Weir needs jansson. On Debian: apt-get install libjansson-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c command/*.c perf/*.c pipeline/*.c)
add_executable(weir_command ${sources})
target_include_directories(weir_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir_command PRIVATE Weir::weir PkgConfig::jansson Threads::Threads m
                                           ${CMAKE_DL_LIBS})

if(TARGET weir-overlay)
  file(GLOB sources CONFIGURE_DEPENDS tree/*.c)
  target_sources(weir_command PRIVATE ${sources})
  target_link_libraries(weir_command PRIVATE Weir::overlay)
  target_compile_definitions(weir_command PRIVATE WEIR_HAS_OVERLAY)
endif()

# It finds libweir by a relative path: in the build folder, or under any prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(weir_command PROPERTIES OUTPUT_NAME weir INSTALL_RPATH $ORIGIN/${bin_to_lib})
if(bin_to_lib STREQUAL "../lib")
  set_target_properties(weir_command PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()
install(TARGETS weir_command)
install(FILES completion.bash RENAME weir
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The command loads this only under mpirun, and so runs where there is no MPI.
find_package(MPI QUIET COMPONENTS C)
weir_feature("weir cp under mpirun" "${MPI_C_FOUND}" libopenmpi-dev)
if(MPI_C_FOUND)
  add_library(weir_command_mpi MODULE mpi/module.c)
  target_include_directories(weir_command_mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weir_command_mpi PRIVATE Weir::weir MPI::MPI_C)
  set_target_properties(weir_command_mpi PROPERTIES
    PREFIX "" OUTPUT_NAME mpi LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir/command)
  add_dependencies(weir_command weir_command_mpi)
  install(TARGETS weir_command_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir/command)
endif()
