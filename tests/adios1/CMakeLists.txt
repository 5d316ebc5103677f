weir_pytests(adios1)

# The tests compile these as a user would. This is so that the warnings and the linter reach them.
if(TARGET weir-adios1)
  add_library(adios1_programs OBJECT programs/refused.c programs/slow_target.c programs/steps.c
                                     programs/tour.c)
  target_include_directories(adios1_programs PRIVATE ${PROJECT_SOURCE_DIR}/compat/adios1/include)
  target_compile_definitions(adios1_programs PRIVATE _NOMPI)
endif()
