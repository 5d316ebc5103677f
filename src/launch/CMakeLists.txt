file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(launch SOURCES ${sources})
