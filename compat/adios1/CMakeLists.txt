# libweir-adios1 knows no MPI. The calls that take a communicator are in libweir-adios1-mpi and
# libweir-adios1-nompi, and adios_config picks among them.
pkg_check_modules(mxml QUIET IMPORTED_TARGET mxml)
weir_feature("ADIOS 1 programs" "${mxml_FOUND}" libmxml-dev)
if(NOT mxml_FOUND OR SKBUILD)
  return()
endif()

set(home ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weir/adios1)
set(installed_home ${CMAKE_INSTALL_LIBDIR}/weir/adios1)
include_directories(. include)
add_compile_definitions(WEIR_ADIOS1_LIBRARY)

function(weir_adios1_library name)
  add_library(${name} SHARED ${ARGN})
  target_link_libraries(${name} PUBLIC Weir::weir)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ${name})
endfunction()

function(weir_adios1_glue name)
  weir_adios1_library(weir-adios1-${name} ${ARGN})
  target_link_libraries(weir-adios1-${name} PUBLIC weir-adios1)
  add_dependencies(adios_lint weir-adios1-${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS config/*.c)
add_library(adios1_config OBJECT ${sources})
target_link_libraries(adios1_config PUBLIC Weir::weir PkgConfig::mxml m)

file(GLOB sources CONFIGURE_DEPENDS read/*.c write/*.c)
weir_adios1_library(weir-adios1 outcome.c refused.c team.c ${sources}
                    fortran/old.c fortran/read.c fortran/selection.c fortran/write.c)
target_link_libraries(weir-adios1 PRIVATE adios1_config)
target_compile_definitions(weir-adios1 PRIVATE _NOMPI) # for the headers; no communicator gets here
target_link_options(weir-adios1 PRIVATE -Wl,-Bsymbolic-functions)

target_link_libraries(weir_command PRIVATE weir-adios1)
target_include_directories(weir_command PRIVATE ..)
target_compile_definitions(weir_command PRIVATE WEIR_HAS_ADIOS1)

add_executable(adios_lint tools/includes.c tools/lint.c)
target_link_libraries(adios_lint PRIVATE adios1_config)
set_target_properties(adios_lint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${home}/bin
                                            INSTALL_RPATH $ORIGIN/../../..)
install(TARGETS adios_lint DESTINATION ${installed_home}/bin)
foreach(tool adios_config gpp.py)
  configure_file(tools/${tool} ${home}/bin/${tool} COPYONLY)
  install(PROGRAMS tools/${tool} DESTINATION ${installed_home}/bin)
endforeach()

file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/*.h)
foreach(header ${headers})
  configure_file(${header} ${home}/${header} COPYONLY)
endforeach()
install(DIRECTORY ${home}/include DESTINATION ${installed_home})

weir_adios1_glue(nompi communicator.c)
weir_adios1_glue(fortran-v1 fortran/v1.c)
weir_adios1_glue(fortran-1-2 fortran/1_2.c)
foreach(name nompi fortran-v1 fortran-1-2)
  target_compile_definitions(weir-adios1-${name} PRIVATE _NOMPI)
endforeach()

find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  weir_adios1_glue(mpi communicator.c)
  target_link_libraries(weir-adios1-mpi PRIVATE MPI::MPI_C)
endif()

# The modules need the same compiler as Weir's own. Programs that use none need no compiler here.
if(TARGET weir-fortran)
  enable_language(Fortran)
  add_library(adios1_modules OBJECT fortran/modules.f90)
  set_target_properties(adios1_modules PROPERTIES COMPILE_OPTIONS -Wall
                                                  Fortran_MODULE_DIRECTORY ${home}/include)
  add_dependencies(adios_lint adios1_modules)
  target_sources(weir-adios1 PRIVATE fortran/descriptors.c)
  target_include_directories(weir-adios1 SYSTEM PRIVATE
                             ${PROJECT_BINARY_DIR}/bindings/fortran/descriptors)
endif()
