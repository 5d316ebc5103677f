if(NOT TARGET weir-overlay)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(monitor DESCRIPTION "The load on Lustre and on hosts, and the jobs that cause it"
           SOURCES ${sources} ON overlay launch)
weir_unit(weir-collect@.service)
weir_unit(weir-monitor@.service)
