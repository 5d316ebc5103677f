pkg_check_modules(png QUIET IMPORTED_TARGET libpng)
if(TARGET weir-flow AND png_FOUND)
  set(has_plot ON)
endif()
weir_feature("weir plot" "${has_plot}" "libpng-dev libconfig-dev libsqlite3-dev")
if(NOT TARGET weir-flow)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c data/*.c)
add_library(weir_web_data STATIC EXCLUDE_FROM_ALL ${sources})
target_link_libraries(weir_web_data PUBLIC weir_support Weir::flow)

# Adds lib/weir/command/weir-NAME, the program that `weir NAME` becomes.
function(weir_command_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(weir_command_${name} ${sources})
  target_link_libraries(weir_command_${name} PRIVATE weir_web_data)
  set_target_properties(weir_command_${name} PROPERTIES OUTPUT_NAME weir-${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir/command INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS weir_command_${name} RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir/command)
endfunction()

if(has_plot)
  weir_command_program(plot plot/*.c)
  target_link_libraries(weir_command_plot PRIVATE PkgConfig::png)
endif()
