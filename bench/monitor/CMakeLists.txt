if(TARGET weir-monitor)
  add_executable(monitor-probe probe.c)
  target_link_libraries(monitor-probe PRIVATE weir_monitor_objects weir_objects PkgConfig::cgraph)
endif()
