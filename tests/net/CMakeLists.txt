weir_tests(net)
weir_wrap_allocations(net_memory)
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

# Leaves the transports that match a pattern to a test of `make test-full`, which runs on all.
function(weir_defer_transports layer name pattern)
  set_property(TEST ${layer}_${name} APPEND PROPERTY ENVIRONMENT WEIR_TEST_SKIP=${pattern})
  add_test(NAME ${layer}_full_${name} COMMAND ${layer}_${name})
  set_tests_properties(${layer}_full_${name} PROPERTIES
    LABELS full TIMEOUT 1200 ENVIRONMENT WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
endfunction()
weir_defer_transports(net connections [to]*)
weir_defer_transports(net partition [suo]*)
weir_defer_transports(net rma ucx)
weir_defer_transports(net tap [uo]*)
