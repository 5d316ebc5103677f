/* What the tests of every launcher share. `way` holds the options that choose the launcher. */
#ifndef WEIR_TESTS_LAUNCH_PROGRAMS_H
#define WEIR_TESTS_LAUNCH_PROGRAMS_H

#include <weir/launch.h>

#include "support/checks.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SHELL(script) WORDS("sh", "-c", script)
#define PATIENCE 60

/* Starts the command, and keeps its output and errors. */
weir_process_t *start(weir_launch_options_t way, const char *const *command);
/* Waits for the end, and requires this exit code and output. Frees the process. */
void finish(weir_process_t *process, int code, const char *output);
/* Waits for the end, and frees the process. */
weir_exit_t end_of(weir_process_t *process);
/* Waits for the output's first line, which is a process id. */
pid_t await_pid(weir_process_t *process);
bool is_running(pid_t pid);

/* Lets Open MPI run as root, and keeps it to loopback. confine_mpi() sets them for this process. */
#define MPI_SETTINGS                                                                               \
    "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_oob_tcp_if_include=lo"
void confine_mpi(void);

/* The promises that every launcher keeps. */
void check_text_stays_text(weir_launch_options_t way);
void check_streams_and_exit_code(weir_launch_options_t way);
void check_freeing_kills_the_group(weir_launch_options_t way);
void check_ranks_run_beside_others(weir_launch_options_t way, int ranks);
void check_detached_outlives_the_handle(weir_launch_options_t way);

#endif
