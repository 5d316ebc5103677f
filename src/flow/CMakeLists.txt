pkg_check_modules(libconfig QUIET IMPORTED_TARGET GLOBAL libconfig)
pkg_check_modules(sqlite3 QUIET IMPORTED_TARGET GLOBAL sqlite3)
pkg_check_modules(jansson QUIET IMPORTED_TARGET GLOBAL jansson)
if(libconfig_FOUND AND sqlite3_FOUND AND jansson_FOUND)
  set(has_flow ON)
endif()
weir_feature("weir run and weir prov" "${has_flow}" "libconfig-dev libsqlite3-dev")
if(NOT has_flow)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c expression/*.c plan/*.c provenance/*.c provenance/query/*.c run/*.c)
weir_layer(flow DESCRIPTION "Workflows and their provenance" SOURCES ${sources} ON launch
           LIBRARIES PkgConfig::libconfig PkgConfig::sqlite3 PkgConfig::jansson)

# It lasts as long as a run's tasks do, so it takes of this layer only the parts that it uses.
add_library(weir_flow_parts STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:weir_flow_objects>)
file(GLOB sources CONFIGURE_DEPENDS shepherd/*.c)
add_executable(weir_shepherd ${sources})
target_link_libraries(weir_shepherd PRIVATE weir_flow_parts weir_support weir-launch)
set_target_properties(weir_shepherd PROPERTIES OUTPUT_NAME shepherd INSTALL_RPATH $ORIGIN/..
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
install(TARGETS weir_shepherd RUNTIME DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir)
