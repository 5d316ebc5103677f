weir_tests(dir)
weir_test_under_shim(dir_conformance dir_takeover)
