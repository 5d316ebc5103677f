pkg_check_modules(netcdf QUIET IMPORTED_TARGET netcdf)
weir_feature("NetCDF plugin" "${netcdf_FOUND}" libnetcdf-dev)
if(netcdf_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  weir_plugin(engine-netcdf ${sources})
  target_link_libraries(weir-engine-netcdf PRIVATE engine_kit PkgConfig::netcdf)
  # A cluster's libnetcdf is seldom on the default search path.
  set_target_properties(weir-engine-netcdf PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
