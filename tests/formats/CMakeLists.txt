weir_pytests(formats)
