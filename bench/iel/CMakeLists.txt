if(NOT TARGET weir-iel OR NOT TARGET laplace_plate)
  return()
endif()

add_executable(iel-laplace laplace.c)
target_link_libraries(iel-laplace PRIVATE laplace_plate weir-iel)

add_executable(iel-tuples tuples.c)
target_link_libraries(iel-tuples PRIVATE weir-iel-main)
