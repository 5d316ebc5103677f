weir_tests(stream)
weir_test_under_shim(stream_contact)
