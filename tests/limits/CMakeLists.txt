# The limits of docs/limits.md that no layer's own tests try from both sides.
if(NOT (TARGET weir-flow AND TARGET weir-tier AND TARGET weir-directory-etcd
        AND TARGET weir-engine-hdf5))
  return()
endif()
weir_tests(limits overlay_shared test_support weir_overlay_objects weir_flow_parts)
target_sources(limits_calls PRIVATE ../shim/lustre.c)
add_dependencies(limits_shared weir-directory-etcd weir-engine-hdf5)
weir_pytests(limits)
