add_executable(web-data data.c)
target_link_libraries(web-data PRIVATE weir)
