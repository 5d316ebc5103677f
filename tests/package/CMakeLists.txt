weir_pytests(package)
