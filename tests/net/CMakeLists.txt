weir_tests(net)
add_dependencies(net_tap weir-transport-tap)
add_dependencies(net_tls weir-transport-tap)
add_dependencies(net_datagrams weir-transport-tap)
foreach(plugin weir-transport-ucx weir-transport-ofi)
  if(TARGET ${plugin})
    add_dependencies(net_shared ${plugin})
  endif()
endforeach()

# Over TCP, Weir leaves UCX's own RMA unused unless it is told otherwise.
add_test(NAME net_rma_by_ucx COMMAND net_rma)
set(environment WEIR_UCX_RMA=always WEIR_TEST_TRANSPORT=ucx
                WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
set_tests_properties(net_rma_by_ucx PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")

add_test(NAME net_full_kill COMMAND net_kill)
set(environment WEIR_TEST_THOROUGH=1 WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
set_tests_properties(net_full_kill PROPERTIES LABELS full TIMEOUT 1200 ENVIRONMENT "${environment}")

# Partitions take ten seconds on each transport.
set_property(TEST net_partition APPEND PROPERTY ENVIRONMENT WEIR_TEST_TRANSPORT=tcp)
add_test(NAME net_full_partition COMMAND net_partition)
set_tests_properties(net_full_partition PROPERTIES
  LABELS full TIMEOUT 1200 ENVIRONMENT WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
