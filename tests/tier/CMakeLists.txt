if(TARGET weir-tier)
  weir_pytests(tier)
endif()
