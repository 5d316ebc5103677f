weir_tests(rpc net_shared)
