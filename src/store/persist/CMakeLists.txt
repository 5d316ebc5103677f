file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(weir_objects PRIVATE ${sources})
add_subdirectory(rados)
