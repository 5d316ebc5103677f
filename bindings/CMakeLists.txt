add_subdirectory(fortran)
add_subdirectory(python)
