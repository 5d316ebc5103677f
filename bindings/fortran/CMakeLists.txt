# The modules only declare; glue.c does the work, on the descriptors that the compiler passes.
include(CheckLanguage)
if(NOT CMAKE_Fortran_COMPILER)
  unset(CMAKE_Fortran_COMPILER CACHE) # or one that is installed later would never be found
endif()
check_language(Fortran)
set(found FALSE)
if(CMAKE_Fortran_COMPILER AND NOT SKBUILD)
  execute_process(COMMAND ${CMAKE_Fortran_COMPILER} -dumpversion OUTPUT_VARIABLE version)
  execute_process(COMMAND ${CMAKE_Fortran_COMPILER} -print-file-name=include/ISO_Fortran_binding.h
                  OUTPUT_VARIABLE header OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  # Earlier ones pass wrong descriptors.
  if(version VERSION_GREATER_EQUAL 12 AND IS_ABSOLUTE "${header}")
    set(found TRUE)
  endif()
endif()
weir_feature("Fortran module" ${found} "gfortran, 12 or later")
install(FILES weir.f90 weir_mpi.f90 glue.c mpi.c DESTINATION ${CMAKE_INSTALL_DATADIR}/weir/fortran)
if(NOT found)
  return()
endif()

enable_language(Fortran)
set(modules ${PROJECT_BINARY_DIR}/include/weir/fortran)
configure_file(${header} descriptors/ISO_Fortran_binding.h COPYONLY)
# The flags for C are not all the Fortran compiler's.
get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "prototypes|vla|shadow")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

function(weir_fortran name)
  add_library(${name} SHARED ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/descriptors)
  target_link_libraries(${name} PUBLIC Weir::weir PRIVATE m)
  set_target_properties(${name} PROPERTIES Fortran_MODULE_DIRECTORY ${modules} INSTALL_RPATH $ORIGIN
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS ${name})
endfunction()

weir_fortran(weir-fortran weir.f90 glue.c)
set(libraries -lweir-fortran)
find_package(MPI QUIET COMPONENTS C Fortran)
if(MPI_C_FOUND AND MPI_Fortran_HAVE_F08_MODULE)
  # Apart, since MPICH's flags for Fortran would reach the C compiler too, and clang refuses them.
  add_library(weir_fortran_mpi_glue OBJECT mpi.c)
  target_link_libraries(weir_fortran_mpi_glue PRIVATE Weir::weir MPI::MPI_C)
  weir_fortran(weir-fortran-mpi weir_mpi.f90)
  target_link_libraries(weir-fortran-mpi PRIVATE weir_fortran_mpi_glue weir-fortran MPI::MPI_Fortran)
  set(libraries "-lweir-fortran-mpi -lweir-fortran")
endif()

configure_file(weir-fortran.pc.in weir-fortran.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weir-fortran.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ${modules} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weir)
