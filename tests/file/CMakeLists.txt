weir_tests(file)
weir_pytests(file)
weir_test_under_shim(file_crash file_damage file_follow file_format
                     file_modes file_no_space file_values file_writers)
