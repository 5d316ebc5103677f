weir_pytests(iel)
if(NOT TARGET weir-iel)
  return()
endif()

add_executable(iel_script programs/script.c)
target_link_libraries(iel_script PRIVATE weir-iel-main)
set_target_properties(iel_script PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
