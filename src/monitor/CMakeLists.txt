if(NOT TARGET weir-overlay)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(monitor DESCRIPTION "The load on Lustre and on hosts, and the jobs that cause it"
           SOURCES ${sources} ON overlay launch)

# The units name the command by its path, which is known only while installing.
if(NOT SKBUILD)
  foreach(unit weir-collect@.service weir-monitor@.service)
    install(CODE "
      get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
      set(bindir [[${CMAKE_INSTALL_BINDIR}]])
      cmake_path(ABSOLUTE_PATH bindir BASE_DIRECTORY \"\${prefix}\")
      configure_file([[${PROJECT_SOURCE_DIR}/packaging/systemd/${unit}.in]]
                     [[${PROJECT_BINARY_DIR}/${unit}]] @ONLY)
    ")
    install(FILES ${PROJECT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
  endforeach()
endif()
