weir_tests(launch weir_launch_objects)
target_compile_definitions(launch_remote PRIVATE PYTHON="${WEIR_PYTHON}")
target_compile_definitions(launch_full_slurm PRIVATE PYTHON="${WEIR_PYTHON}")
