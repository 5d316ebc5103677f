pkg_check_modules(libfabric QUIET libfabric>=1.11)
weir_feature("libfabric transport" "${libfabric_FOUND}" libfabric-dev)
if(libfabric_FOUND)
  # It is not linked: library.h says why.
  weir_plugin(transport-ofi ofi.c library.c provider.c)
  target_include_directories(weir-transport-ofi SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
  target_compile_definitions(weir-transport-ofi PRIVATE LIBFABRIC_DIR="${libfabric_LIBDIR}")
  target_link_libraries(weir-transport-ofi PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endif()
