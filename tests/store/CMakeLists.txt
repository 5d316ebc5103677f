weir_tests(store)
weir_pytests(store)
target_link_options(store_costs PRIVATE LINKER:--wrap=shelf_slot,--wrap=run_operate
  LINKER:--wrap=layout_holders,--wrap=member_adopt,--wrap=primary_reach_out)
target_link_options(store_members PRIVATE LINKER:--wrap=weir_dir_wait)

add_library(weir-operator-probe MODULE plugin/probe.c)
target_include_directories(weir-operator-probe PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(weir-operator-probe PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(store_shared weir_command weir-operator-probe weir-transport-tap)
if(TARGET weir-directory-etcd)
  add_dependencies(store_shared weir-directory-etcd)
endif()
