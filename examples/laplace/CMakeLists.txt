set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples/laplace)

add_library(laplace_plate OBJECT plate.c)
target_include_directories(laplace_plate PUBLIC .)
target_compile_options(laplace_plate PRIVATE -O3)

add_executable(laplace-serial serial.c)
target_link_libraries(laplace-serial PRIVATE laplace_plate)

add_executable(laplace-driver modules.c)
target_link_libraries(laplace-driver PRIVATE laplace_plate weir-iel-main)
set_target_properties(laplace-driver PROPERTIES OUTPUT_NAME driver)

foreach(file opendiel.cfg workflow)
  configure_file(${file} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${file} COPYONLY)
endforeach()
