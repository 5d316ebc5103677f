file(GLOB sources CONFIGURE_DEPENDS *.c client/*.c compute/*.c memory/*.c server/*.c)
target_sources(weir_objects PRIVATE ${sources})
