# Installs the headers and libraries, with the files that pkg-config and CMake find them by.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Weir)

install(DIRECTORY include/weir TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weir)
install(TARGETS weir weir_static EXPORT Weir)
install(EXPORT Weir NAMESPACE Weir:: FILE WeirConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(WeirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/WeirConfigVersion.cmake DESTINATION ${package_folder})

# Installs NAME.pc for libNAME. It is filled in while installing, since `cmake --install --prefix`
# may change the prefix.
function(weir_pkg_config name description)
  cmake_parse_arguments(module "" "" "REQUIRES;STATIC_FLAGS" ${ARGN})
  list(JOIN module_REQUIRES " " requires)
  list(JOIN module_STATIC_FLAGS " " static_flags)
  set(file ${PROJECT_BINARY_DIR}/${name}.pc)
  install(CODE "
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    string(REPLACE \" \" \"\\\\ \" prefix \"\${prefix}\")
    if(NOT \"${SKBUILD}\" STREQUAL \"\") # pip moves it afterwards
      set(prefix [[\${pcfiledir}/../..]])
    endif()
    set(libdir [[${CMAKE_INSTALL_LIBDIR}]])
    set(includedir [[${CMAKE_INSTALL_INCLUDEDIR}]])
    cmake_path(ABSOLUTE_PATH libdir BASE_DIRECTORY [[\${prefix}]])
    cmake_path(ABSOLUTE_PATH includedir BASE_DIRECTORY [[\${prefix}]])
    set(name ${name})
    set(description [[${description}]])
    set(version ${PROJECT_VERSION})
    set(requires [[${requires}]])
    set(static_flags [[${static_flags}]])
    configure_file([[${PROJECT_SOURCE_DIR}/cmake/weir.pc.in]] [[${file}]] @ONLY)
  ")
  install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

weir_pkg_config(weir "Moves arrays between the programs of an HPC workflow, live or by file"
                STATIC_FLAGS ${WEIR_STATIC_FLAGS})
