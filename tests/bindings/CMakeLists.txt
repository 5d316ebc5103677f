weir_pytests(bindings)
