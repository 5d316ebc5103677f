find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND AND TARGET weir-flow AND NOT SKBUILD)
  set(has_iel ON)
endif()
weir_feature("OpenDIEL modules and weir modmaker" "${has_iel}" "libopenmpi-dev libconfig-dev")
if(NOT has_iel)
  return()
endif()

set(home ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weir/iel)

function(weir_iel_library name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main.c$")
weir_iel_library(weir-iel ${sources})
target_include_directories(weir-iel PUBLIC include)
target_link_libraries(weir-iel PUBLIC MPI::MPI_C PRIVATE Weir::flow Threads::Threads m
                                                         ${CMAKE_DL_LIBS})

# An archive, so that only a driver with no main() takes this one.
add_library(weir-iel-main STATIC main.c)
target_link_libraries(weir-iel-main PUBLIC weir-iel)
install(TARGETS weir-iel-main)

add_executable(iel-driver main.c)
target_link_libraries(iel-driver PRIVATE weir-iel)
set_target_properties(iel-driver PROPERTIES INSTALL_RPATH $ORIGIN/..
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weir)
install(TARGETS iel-driver DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir)

# `weir modmaker` copies program/ into each module. This target is for the warnings and the linter.
add_library(iel_program OBJECT program/iel-program.c)
target_link_libraries(iel_program PRIVATE weir-iel)
target_compile_definitions(iel_program PRIVATE IEL_ENTRY=iel_module_example)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} include/* program/*)
foreach(file ${files})
  string(REGEX REPLACE "\\.in$" "" copy ${file})
  configure_file(${file} ${home}/${copy} COPYONLY)
endforeach()
install(DIRECTORY ${home} DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/modmaker/*.c)
target_sources(weir_command PRIVATE ${sources})
target_link_libraries(weir_command PRIVATE Weir::launch)
# The wrappers of the MPI that the driver has.
if(NOT MPI_C_COMPILER MATCHES "mpicc[^/]*$")
  set(MPI_C_COMPILER mpicc)
endif()
string(REGEX REPLACE "mpicc([^/]*)$" "mpicxx\\1" mpicxx ${MPI_C_COMPILER})
string(REGEX REPLACE "mpicc([^/]*)$" "mpifort\\1" mpifort ${MPI_C_COMPILER})
file(CONFIGURE OUTPUT ${home}/program/compilers.mk
     CONTENT "MPICC ?= ${MPI_C_COMPILER}\nMPICXX ?= ${mpicxx}\nMPIFC ?= ${mpifort}\n")
target_compile_definitions(weir_command PRIVATE WEIR_HAS_IEL)

if(TARGET weir-fortran)
  enable_language(Fortran)
  weir_iel_library(weir-iel-fortran fortran/iel_calls.f90)
  target_link_libraries(weir-iel-fortran PRIVATE $<LINK_ONLY:weir-iel>)
  set_target_properties(weir-iel-fortran PROPERTIES COMPILE_OPTIONS -Wall
                                                    Fortran_MODULE_DIRECTORY ${home}/include)
  set(fortran_library "-Wl,--push-state,--as-needed,-lweir-iel-fortran,--pop-state")
endif()

configure_file(weir-iel.pc.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pkgconfig/weir-iel.pc @ONLY)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pkgconfig/weir-iel.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
