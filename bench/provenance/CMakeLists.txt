add_executable(provenance-commit commit.c)
target_link_libraries(provenance-commit PRIVATE weir)
