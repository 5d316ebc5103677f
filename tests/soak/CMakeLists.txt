if(NOT TARGET weir-flow OR NOT TARGET weir-overlay)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS worker/*.c)
add_executable(soak_worker ${sources})
target_link_libraries(soak_worker PRIVATE Weir::weir weir-overlay Threads::Threads)

# It is loaded before any sanitizer's runtime, so it is built without one.
add_library(soak_scarcity MODULE scarcity.c)
target_include_directories(soak_scarcity PRIVATE ..)
target_link_libraries(soak_scarcity PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(soak_scarcity PRIVATE -fno-sanitize=all -fno-builtin -O2 -foptimize-sibling-calls)
target_link_options(soak_scarcity PRIVATE -fno-sanitize=all)

set_target_properties(soak_worker soak_scarcity PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_custom_target(soak_programs)
add_dependencies(soak_programs soak_worker soak_scarcity weir_command)
weir_pytests(soak)
