file(GLOB sources CONFIGURE_DEPENDS *.c kernel/*.c)
target_sources(weir_objects PRIVATE ${sources})
weir_require(libxxhash libxxhash-dev)
