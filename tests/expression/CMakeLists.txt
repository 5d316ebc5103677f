if(TARGET weir-flow)
  weir_tests(expression weir_flow_objects)
endif()
