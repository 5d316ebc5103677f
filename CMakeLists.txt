cmake_minimum_required(VERSION 3.20)

file(STRINGS include/weir/base.h version REGEX "define WEIR_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(Weir VERSION ${version} LANGUAGES C)

option(WEIR_TESTS "Build the tests" OFF)
option(WEIR_FUZZ "Link the fuzz targets with libFuzzer" OFF)
option(WEIR_WERROR "Treat warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, within the prefix")
include(GNUInstallDirs)
include(cmake/Features.cmake)
include(cmake/Flags.cmake)
include(cmake/Library.cmake)
include(cmake/StaticLibrary.cmake)
include(cmake/Install.cmake)

add_subdirectory(src/cli)
add_subdirectory(bindings)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT SKBUILD)
  add_subdirectory(examples)
  include(cmake/Manual.cmake)
  include(cmake/Package.cmake)
endif()

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(bench)

weir_list_features()
