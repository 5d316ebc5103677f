target_sources(weir_objects PRIVATE cache.c choice.c pass.c portable.c statistics.c tally.c)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(weir_objects PRIVATE avx2.c avx512.c)
  set_source_files_properties(avx2.c TARGET_DIRECTORY weir_objects
                              PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(avx512.c TARGET_DIRECTORY weir_objects
                              PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512dq")
endif()
