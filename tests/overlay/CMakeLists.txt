function(weir_wrap_allocations test)
  target_link_options(${test} PRIVATE
    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup)
endfunction()

# Without cgraph this fails, naming the package, rather than vanish from the list.
if(NOT TARGET weir_overlay_objects)
  add_test(NAME overlay COMMAND sh -c "echo 'apt-get install libgraphviz-dev'; exit 1")
  return()
endif()
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
