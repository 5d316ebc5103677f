file(GLOB sources CONFIGURE_DEPENDS *.c)
weir_layer(launch DESCRIPTION "Starts programs here, by ssh or by srun" SOURCES ${sources})
