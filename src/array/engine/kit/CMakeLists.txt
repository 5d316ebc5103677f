file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_plugin_parts(engine_kit ${sources})
target_link_libraries(engine_kit PUBLIC m)
