weir_tests(overlay weir_overlay_objects weir_launch_objects)
add_dependencies(overlay_shared weir_command test_filters)
weir_pytests(overlay)

add_test(NAME overlay_full_streams COMMAND overlay_streams --further)
set_tests_properties(overlay_full_streams PROPERTIES LABELS full TIMEOUT 1200 RUN_SERIAL ON
  ENVIRONMENT WEIR_PLUGIN_PATH=${PROJECT_BINARY_DIR}/lib/weir)
