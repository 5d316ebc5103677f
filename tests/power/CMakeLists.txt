# These use the campaign's worker.
if(TARGET weir-flow AND TARGET weir-tier)
  weir_pytests(power)
endif()
