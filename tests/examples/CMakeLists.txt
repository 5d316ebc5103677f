weir_pytests(examples)
