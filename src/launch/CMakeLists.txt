file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(launch DESCRIPTION "Starts programs here, or by MPI, ssh or Slurm" SOURCES ${sources})
