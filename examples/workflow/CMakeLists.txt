# Puts together, in the build folder, a copy of this one that runs as it is.
if(NOT TARGET weir-fortran-mpi)
  return()
endif()
enable_language(Fortran)
find_package(MPI QUIET COMPONENTS Fortran)
get_directory_property(options DIRECTORY ${PROJECT_SOURCE_DIR}/bindings/fortran COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

add_executable(workflow_heat heat.f90)
target_include_directories(workflow_heat PRIVATE ${PROJECT_BINARY_DIR}/include/weir/fortran)
target_link_libraries(workflow_heat PRIVATE weir-fortran-mpi weir-fortran MPI::MPI_Fortran)
set_target_properties(workflow_heat PROPERTIES
  OUTPUT_NAME heat RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cfg *.ini *.sbatch)
foreach(file ${files})
  configure_file(${file} ${file} COPYONLY)
endforeach()

# The system's own Python is where its packages put numpy, and this build's module is not installed.
find_program(WEIR_PYTHON python3 HINTS /usr/bin)
set(python "PYTHONPATH='${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python3/dist-packages' exec '${WEIR_PYTHON}'")
file(GENERATE OUTPUT analysis.py
     CONTENT "#!/bin/sh\n${python} '${CMAKE_CURRENT_SOURCE_DIR}/analysis.py'\n"
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
