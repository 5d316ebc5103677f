# Installs docs/, and the man pages that scripts/manpages makes by running the command.

install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/weir)
if(CMAKE_CROSSCOMPILING)
  return()
endif()

set(pages ${PROJECT_BINARY_DIR}/share/man)
file(GLOB headers CONFIGURE_DEPENDS include/weir/*.h)
add_custom_command(OUTPUT ${pages}/man3/libweir.3 # the last that it writes
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${pages}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/manpages $<TARGET_FILE:weir_command> ${pages}
  DEPENDS weir_command scripts/manpages scripts/roff.awk docs/commands.md docs/configuration.md
          ${headers}
  COMMENT "Making the man pages" VERBATIM)
add_custom_target(weir_manual ALL DEPENDS ${pages}/man3/libweir.3)
install(DIRECTORY ${pages}/ TYPE MAN)
