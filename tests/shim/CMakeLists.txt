# The shims are loaded before any sanitizer's runtime, so they are built without one.
add_library(shared_fs_shim MODULE shim.c locks.c contents.c names.c)
add_library(lustre_shim MODULE lustre.c)
foreach(shim shared_fs_shim lustre_shim)
  target_link_libraries(${shim} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(${shim} PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
  target_link_options(${shim} PRIVATE -fno-sanitize=all)
  set_target_properties(${shim} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

add_executable(shim_itself test_shim.c)
target_link_libraries(shim_itself PRIVATE test_support weir_objects)
set_target_properties(shim_itself PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
weir_test_under_shim(shim_itself)
