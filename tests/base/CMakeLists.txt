weir_tests(base)
set_source_files_properties(wide_variant.c PROPERTIES COMPILE_OPTIONS -Wno-psabi)
