add_executable(queries-weir weir.c)
target_compile_options(queries-weir PRIVATE -O3)
target_link_libraries(queries-weir PRIVATE weir)
