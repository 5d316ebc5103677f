pkg_check_modules(cgraph QUIET IMPORTED_TARGET GLOBAL libcgraph)
weir_feature("overlay and weir tree" "${cgraph_FOUND}" libgraphviz-dev)
if(cgraph_FOUND)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
  weir_layer(overlay DESCRIPTION "Broadcast and reduction over a ring of trees"
             SOURCES ${sources} ON launch LIBRARIES PkgConfig::cgraph ${CMAKE_DL_LIBS})
endif()

# The unit names the command by its path, which is known only while installing.
if(cgraph_FOUND AND NOT SKBUILD)
  set(unit ${PROJECT_BINARY_DIR}/weir-tree@.service)
  install(CODE "
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    set(bindir [[${CMAKE_INSTALL_BINDIR}]])
    cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${prefix}\")
    configure_file([[${PROJECT_SOURCE_DIR}/packaging/systemd/weir-tree@.service.in]] [[${unit}]] @ONLY)
  ")
  install(FILES ${unit} DESTINATION lib/systemd/system)
endif()
