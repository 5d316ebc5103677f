file(GLOB sources CONFIGURE_DEPENDS *.c engine/*.c engine/bp/*.c engine/file/*.c engine/pool/*.c
     engine/stream/*.c reporter/*.c)
target_sources(weir_objects PRIVATE ${sources})

weir_require(zlib zlib1g-dev)
weir_require(libzstd libzstd-dev)
weir_require(liblz4 liblz4-dev)
set_source_files_properties(config.c TARGET_DIRECTORY weir_objects PROPERTIES
  COMPILE_OPTIONS "-include;${installed_paths}")

add_subdirectory(engine/file/zfp)
add_subdirectory(engine/kit)
add_subdirectory(engine/netcdf)
add_subdirectory(engine/hdf5)
add_subdirectory(engine/adios2)
