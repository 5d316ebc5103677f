pkg_check_modules(jansson QUIET IMPORTED_TARGET jansson)
if(NOT jansson_FOUND)
  message(FATAL_ERROR "Weir needs jansson. On Debian: apt-get install libjansson-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c command/*.c perf/*.c pipeline/*.c remote/*.c web/*.c)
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

pkg_check_modules(yaml QUIET IMPORTED_TARGET yaml-0.1)
pkg_check_modules(mxml QUIET IMPORTED_TARGET mxml)
pkg_check_modules(microhttpd QUIET IMPORTED_TARGET libmicrohttpd)
if(TARGET weir-monitor AND yaml_FOUND AND mxml_FOUND)
  set(has_mon ON)
  file(GLOB sources CONFIGURE_DEPENDS mon/*.c)
  target_sources(weir_command PRIVATE ${sources})
  target_link_libraries(weir_command PRIVATE Weir::monitor PkgConfig::yaml PkgConfig::mxml
                                             PkgConfig::libcrypto)
  target_compile_definitions(weir_command PRIVATE WEIR_HAS_MONITOR)
endif()
weir_feature("weir mon" "${has_mon}" "libgraphviz-dev libyaml-dev libmxml-dev")
if(has_mon)
  weir_feature("weir mon serve --prometheus" "${microhttpd_FOUND}" libmicrohttpd-dev)
endif()
if(has_mon AND microhttpd_FOUND)
  add_library(weir_command_endpoint MODULE mon/module/endpoint.c)
  target_include_directories(weir_command_endpoint PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                           ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(weir_command_endpoint PRIVATE PkgConfig::microhttpd Threads::Threads)
  set_target_properties(weir_command_endpoint PROPERTIES
    PREFIX "" OUTPUT_NAME endpoint LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir/command)
  add_dependencies(weir_command weir_command_endpoint)
  install(TARGETS weir_command_endpoint LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir/command)
endif()

foreach(program weir_command_plot weir_command_web)
  if(TARGET ${program})
    add_dependencies(weir_command ${program})
  endif()
endforeach()

if(TARGET weir-flow)
  file(GLOB sources CONFIGURE_DEPENDS flow/*.c)
  target_sources(weir_command PRIVATE ${sources})
  target_compile_definitions(weir_command PRIVATE WEIR_HAS_FLOW
                             FLOW_LIBRARY="$<TARGET_SONAME_FILE_NAME:weir-flow>")
  add_dependencies(weir_command weir-flow weir_shepherd)
endif()

if(TARGET weir-tier)
  target_sources(weir_command PRIVATE tier/tier.c)
  target_link_libraries(weir_command PRIVATE Weir::tier)
  target_compile_definitions(weir_command PRIVATE WEIR_HAS_TIER)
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
