weir_tests(stream)
weir_test_in_full(stream budget)
weir_test_under_shim(stream_contact)
add_dependencies(stream_hints weir_command)
add_dependencies(stream_full_hints weir_command)

foreach(transport ucx ofi)
  set(name stream_full_faults_on_${transport})
  add_test(NAME ${name} COMMAND stream_faults)
  set(environment WEIR_TEST_STREAMS=${transport} WEIR_TEST_FILTER=${transport}*
                  WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
  set_tests_properties(${name} PROPERTIES LABELS full TIMEOUT 1200 ENVIRONMENT "${environment}")
endforeach()
