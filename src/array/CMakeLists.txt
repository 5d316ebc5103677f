file(GLOB sources CONFIGURE_DEPENDS *.c engine/*.c engine/file/*.c engine/stream/*.c)
target_sources(weir_objects PRIVATE ${sources})
