add_executable(flow-beat beat.c)
target_link_libraries(flow-beat PRIVATE Weir::weir)
add_executable(flow-echo echo.c)
