add_executable(tier-io io.c)
