# libweir. Each layer's CMakeLists.txt adds its files, and the libraries they need, to weir_objects.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_library(weir_objects OBJECT)
target_include_directories(weir_objects PUBLIC ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir_objects PUBLIC Threads::Threads m ${CMAKE_DL_LIBS})

# Makes libweir depend on a pkg-config module, which Debian ships in `package`.
function(weir_require module package)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET GLOBAL ${module})
  if(NOT ${module}_FOUND)
    message(FATAL_ERROR "Weir needs ${module}. On Debian: apt-get install ${package}")
  endif()
  target_link_libraries(weir_objects PUBLIC PkgConfig::${module})
  set_property(GLOBAL APPEND PROPERTY WEIR_REQUIRED_MODULES ${module})
endfunction()

# Adds a plugin, lib/weir/weir-NAME.so. It may import no Weir symbol.
function(weir_plugin name)
  add_library(weir-${name} MODULE ${ARGN})
  target_include_directories(weir-${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  if(NOT WEIR_SANITIZE)
    target_link_options(weir-${name} PRIVATE -Wl,--no-undefined)
  endif()
  set_target_properties(weir-${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
  install(TARGETS weir-${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir)
endfunction()

# Adds a static library of code that several plugins link, under the same rule.
function(weir_plugin_parts name)
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
endfunction()

# In a header, since make would compile all of libweir again if a new prefix changed a file's flags.
set(installed_paths ${PROJECT_BINARY_DIR}/CMakeFiles/installed_paths.h)
file(CONFIGURE OUTPUT ${installed_paths} @ONLY CONTENT [[
#define WEIR_PLUGIN_DIR "@CMAKE_INSTALL_FULL_LIBDIR@/weir"
#define WEIR_SITE_FILE "@CMAKE_INSTALL_FULL_SYSCONFDIR@/weir.ini"
]])

add_subdirectory(src/base)

add_subdirectory(src/net)
add_subdirectory(src/rpc)
add_subdirectory(src/dir)
add_subdirectory(src/store/persist)
add_subdirectory(src/store)

add_subdirectory(src/array)

add_library(weir SHARED)
add_library(Weir::weir ALIAS weir)
target_link_libraries(weir PRIVATE weir_objects)
target_link_options(weir PRIVATE -Wl,-Bsymbolic-functions)
target_include_directories(weir PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                       $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(weir PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# Adds libweir-NAME.so, a layer above libweir, as Weir::NAME. ON names the other such layers that
# it calls. Tests link weir_NAME_objects, and get those layers' objects with it.
function(weir_layer name)
  cmake_parse_arguments(layer "" "DESCRIPTION" "SOURCES;ON;LIBRARIES" ${ARGN})
  add_library(weir_${name}_objects OBJECT ${layer_SOURCES})
  target_link_libraries(weir_${name}_objects PUBLIC weir_support ${layer_LIBRARIES})
  add_library(weir-${name} SHARED)
  add_library(Weir::${name} ALIAS weir-${name})
  target_link_libraries(weir-${name} PUBLIC weir PRIVATE weir_${name}_objects)
  foreach(below ${layer_ON})
    target_link_libraries(weir-${name} PUBLIC weir-${below})
    target_sources(weir_${name}_objects INTERFACE
      $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:$<TARGET_OBJECTS:weir_${below}_objects>>)
  endforeach()
  if(NOT WEIR_SANITIZE)
    target_link_options(weir-${name} PRIVATE -Wl,--no-undefined)
  endif()
  set_target_properties(weir-${name} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS weir-${name} EXPORT Weir)
  list(TRANSFORM layer_ON PREPEND weir-)
  weir_pkg_config(weir-${name} "${layer_DESCRIPTION}" REQUIRES ${layer_ON} weir)
endfunction()

# Installs packaging/systemd/UNIT.in. It names the command by its path, which is known only then.
function(weir_unit unit)
  if(SKBUILD)
    return()
  endif()
  install(CODE "
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    set(bindir [[${CMAKE_INSTALL_BINDIR}]])
    cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${prefix}\")
    configure_file([[${PROJECT_SOURCE_DIR}/packaging/systemd/${unit}.in]]
                   [[${PROJECT_BINARY_DIR}/${unit}]] @ONLY)
  ")
  install(FILES ${PROJECT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endfunction()
