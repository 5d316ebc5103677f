pkg_check_modules(jansson QUIET IMPORTED_TARGET jansson)
if(NOT jansson_FOUND)
  message(FATAL_ERROR "Weir needs jansson. On Debian: apt-get install libjansson-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c command/*.c perf/*.c)
add_executable(weir_command ${sources})
target_include_directories(weir_command PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir_command PRIVATE Weir::weir PkgConfig::jansson Threads::Threads m)

# It finds libweir by a relative path: in the build folder, or under any prefix.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(weir_command PROPERTIES OUTPUT_NAME weir INSTALL_RPATH $ORIGIN/${bin_to_lib})
if(bin_to_lib STREQUAL "../lib")
  set_target_properties(weir_command PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endif()
install(TARGETS weir_command)
