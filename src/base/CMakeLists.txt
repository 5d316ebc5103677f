file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(weir_objects PRIVATE ${sources})
weir_require(libxxhash libxxhash-dev)
set_source_files_properties(plugin.c TARGET_DIRECTORY weir_objects PROPERTIES
  COMPILE_DEFINITIONS WEIR_PLUGIN_DIR="${CMAKE_INSTALL_FULL_LIBDIR}/weir")
add_subdirectory(kernel)
