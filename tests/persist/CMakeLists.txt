weir_tests(persist)
weir_test_under_shim(persist_conformance)
set_target_properties(persist_full_rados PROPERTIES ENABLE_EXPORTS ON) # it wraps librados
if(TARGET weir-persist-rados)
  add_dependencies(persist_shared weir_command weir-persist-rados)
endif()
