add_executable(puppet puppet.c)
target_link_libraries(puppet PRIVATE test_support Weir::weir)
set_target_properties(puppet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

weir_pytests(cli)
