pkg_check_modules(cgraph QUIET IMPORTED_TARGET GLOBAL libcgraph)
weir_feature("overlay and weir tree" "${cgraph_FOUND}" libgraphviz-dev)
if(cgraph_FOUND)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  weir_layer(overlay DESCRIPTION "Broadcast and reduction over a ring of trees"
             SOURCES ${sources} ON launch LIBRARIES PkgConfig::cgraph ${CMAKE_DL_LIBS})
endif()

if(cgraph_FOUND)
  weir_unit(weir-tree@.service)
endif()
