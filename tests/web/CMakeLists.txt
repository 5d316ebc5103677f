if(TARGET weir_command_web AND TARGET weir_command_plot)
  weir_pytests(web)
endif()
