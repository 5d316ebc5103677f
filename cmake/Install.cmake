# Installs the headers and libraries, with the files that pkg-config and CMake find them by.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Weir)

install(DIRECTORY include/weir TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weir)
install(TARGETS weir weir_static EXPORT Weir)
install(EXPORT Weir NAMESPACE Weir:: FILE WeirConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(WeirConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/WeirConfigVersion.cmake DESTINATION ${package_folder})

# weir.pc is filled in while installing, since `cmake --install --prefix` may change the prefix.
list(JOIN WEIR_STATIC_FLAGS " " static_flags)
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
  set(version ${PROJECT_VERSION})
  set(static_flags [[${static_flags}]])
  configure_file([[${PROJECT_SOURCE_DIR}/cmake/weir.pc.in]] [[${PROJECT_BINARY_DIR}/weir.pc]] @ONLY)
")
install(FILES ${PROJECT_BINARY_DIR}/weir.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
