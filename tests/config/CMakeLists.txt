weir_tests(config)

# An engine from outside Weir, in a folder that is searched only if a test says so.
add_library(weir-engine-probe MODULE plugin/probe.c)
target_include_directories(weir-engine-probe PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(weir-engine-probe PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
add_dependencies(config_shared weir-engine-probe)
