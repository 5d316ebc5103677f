weir_tests(file)
weir_pytests(file)
target_sources(file_subfiles PRIVATE ../shim/lustre.c)
weir_test_under_shim(file_background file_crash file_damage file_follow file_format
                     file_modes file_no_space file_restart file_subfiles
                     file_values file_writers)
if(TARGET weir-codec-zfp)
  foreach(test file_codecs file_damage file_format)
    add_dependencies(${test} weir-codec-zfp)
  endforeach()
endif()
