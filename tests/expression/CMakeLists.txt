# Built apart from the rest of the layer, whose hidden names may be those of libweir's own.
add_library(expression_objects OBJECT ${PROJECT_SOURCE_DIR}/src/flow/expression/evaluate.c
                                      ${PROJECT_SOURCE_DIR}/src/flow/expression/parse.c)
target_link_libraries(expression_objects PUBLIC weir_support)
set_target_properties(expression_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
weir_tests(expression expression_objects)
