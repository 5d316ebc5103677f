file(GLOB sources CONFIGURE_DEPENDS *.c transport/*.c)
target_sources(weir_objects PRIVATE ${sources})
weir_require(libcrypto libssl-dev)
add_subdirectory(tap)
