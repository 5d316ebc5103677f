weir_tests(overlay_filter weir_overlay_objects)

add_library(test_filters MODULE library/filters.c)
target_include_directories(test_filters PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(test_filters PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(overlay_filter_shared test_filters example_filters)

weir_wrap_allocations(overlay_filter_memory)
