weir_tests(base)
