set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

foreach(name writer reader)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE Weir::weir)
endforeach()
add_subdirectory(net)
add_subdirectory(store)

add_library(example_levels MODULE pipeline/levels.c)
target_include_directories(example_levels PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(example_levels PRIVATE m)
set_target_properties(example_levels PROPERTIES
  PREFIX "" OUTPUT_NAME levels LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

find_package(MPI QUIET COMPONENTS C)
weir_feature("MPI examples" "${MPI_C_FOUND}" libopenmpi-dev)
if(MPI_C_FOUND)
  foreach(name heat analysis)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE Weir::weir MPI::MPI_C)
  endforeach()
endif()
