file(GLOB sources CONFIGURE_DEPENDS *.c client/*.c memory/*.c server/*.c)
target_sources(weir_objects PRIVATE ${sources})
