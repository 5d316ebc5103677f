weir_tests(rpc net_shared)
weir_defer_transports(rpc calls ofi)
