file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_plugin(transport-tap ${sources})
