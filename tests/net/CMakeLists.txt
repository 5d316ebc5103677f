weir_tests(net)
