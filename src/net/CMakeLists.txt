file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(weir_objects PRIVATE ${sources})
