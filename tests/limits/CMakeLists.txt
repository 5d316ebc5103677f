# The limits of docs/limits.md that no layer's own tests try from both sides.
if(NOT (TARGET weir-flow AND TARGET weir-tier AND TARGET weir-directory-etcd))
  return()
endif()
weir_tests(limits overlay_shared test_support weir_overlay_objects)
add_dependencies(limits_shared weir-directory-etcd)
weir_pytests(limits)
