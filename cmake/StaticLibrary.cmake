# libweir.a. Visibility means nothing in an archive, so the objects are first linked into one, and
# its hidden symbols made local: a program may then use any name that does not start with weir_.

set(prelinked ${PROJECT_BINARY_DIR}/CMakeFiles/weir.o)
add_custom_command(OUTPUT ${prelinked}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o ${prelinked} $<TARGET_OBJECTS:weir_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${prelinked}
  DEPENDS weir_objects $<TARGET_OBJECTS:weir_objects>
  COMMENT "Prelinking libweir.a"
  COMMAND_EXPAND_LISTS VERBATIM)

# Plain flags, so that a program needs no pkg-config file or CMake package but Weir's own.
get_property(modules GLOBAL PROPERTY WEIR_REQUIRED_MODULES)
pkg_check_modules(dependencies QUIET REQUIRED ${modules})
set(WEIR_STATIC_FLAGS ${dependencies_STATIC_LDFLAGS} -pthread -lm -ldl)

add_library(weir_static STATIC ${prelinked})
add_library(Weir::weir_static ALIAS weir_static)
target_link_libraries(weir_static INTERFACE ${WEIR_STATIC_FLAGS})
target_include_directories(weir_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(weir_static PROPERTIES OUTPUT_NAME weir LINKER_LANGUAGE C)
