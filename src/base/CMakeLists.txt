file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(weir_objects PRIVATE ${sources})
weir_require(libxxhash libxxhash-dev)
weir_require(inih libinih-dev)
set_source_files_properties(plugin.c DIRECTORY . TARGET_DIRECTORY weir_objects PROPERTIES
  COMPILE_OPTIONS "-include;${installed_paths}")
add_subdirectory(kernel)

# The libraries above libweir link their own copy of those helpers that need only its public API.
add_library(weir_support STATIC EXCLUDE_FROM_ALL clock.c ini.c io.c log.c memory.c names.c plugin.c
            path.c print.c status.c text.c words.c)
target_include_directories(weir_support PUBLIC ${PROJECT_SOURCE_DIR}/include
                                               ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir_support PUBLIC PkgConfig::libxxhash PkgConfig::inih Threads::Threads m
                                          ${CMAKE_DL_LIBS})
# clang-tidy 14 misreads va_list in a file that it is given twice.
set_target_properties(weir_support PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
