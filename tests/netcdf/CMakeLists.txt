weir_tests(netcdf)
weir_pytests(netcdf)
