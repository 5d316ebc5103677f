cmake_minimum_required(VERSION 3.20)
project(Consumer C)
find_package(Weir 1.0 REQUIRED)

add_executable(shared writer.c clash.c)
target_link_libraries(shared PRIVATE Weir::weir)

add_executable(static writer.c clash.c)
target_link_libraries(static PRIVATE Weir::weir_static)

add_executable(layers layers.c)
target_link_libraries(layers PRIVATE Weir::overlay)
