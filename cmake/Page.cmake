# Puts the dashboard's page, which scripts/web bundles into web/dist, where `weir web` looks for it.

set(bundle ${PROJECT_SOURCE_DIR}/web/dist)
set(page ${PROJECT_BINARY_DIR}/share/weir/web)

set(has_page FALSE)
if(EXISTS ${bundle}/.weir-stamp)
  set(has_page TRUE)
  add_custom_command(OUTPUT ${page}/.weir-stamp
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${page}
    COMMAND ${CMAKE_COMMAND} -E copy_directory ${bundle} ${page}
    DEPENDS ${bundle}/.weir-stamp
    COMMENT "Copying the dashboard's page" VERBATIM)
  add_custom_target(weir_page ALL DEPENDS ${page}/.weir-stamp)
  install(DIRECTORY ${page} DESTINATION ${CMAKE_INSTALL_DATADIR}/weir PATTERN .weir-stamp EXCLUDE)
endif()
weir_feature("the dashboard's page" ${has_page} "nodejs and npm, and run make with a network")
