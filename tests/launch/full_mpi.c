/* Ending ranks takes mpirun seconds, and so is tested here, with each MPI. */
#include <signal.h>
#include <unistd.h>

#include "programs.h"

static void check_ending(const char *mpirun)
{
    if (access(mpirun, X_OK) != 0)
        skip_without(mpirun);
    weir_launch_options_t way = {.launcher = "mpi", .launcher_command = WORDS(mpirun)};
    check_text_stays_text(way);
    check_ranks_run_beside_others(way, 3);
    check_freeing_kills_the_group(way);

    weir_process_t *process = start(way, SHELL("trap '' TERM; echo $$; exec sleep 100"));
    pid_t rank = await_pid(process);
    weir_process_signal(process, SIGINT);
    weir_process_signal(process, SIGTERM);
    weir_process_signal(process, SIGKILL);
    weir_exit_t exit = end_of(process);
    REQUIRE(exit.code != 0 || exit.signal != 0);
    AWAIT(!is_running(rank));

    way.host = "localhost";
    way.ranks = 2;
    finish(start(way, WORDS("echo", "here")), 0, "here\nhere\n");
}

static void open_mpi_ends_its_ranks(void **state)
{
    (void)state;
    check_ending("/usr/bin/mpirun.openmpi");
}

static void mpich_ends_its_ranks(void **state)
{
    (void)state;
    check_ending("/usr/bin/mpirun.mpich");
}

int main(void)
{
    confine_mpi();
    const struct CMUnitTest tests[] = {
        TEST(open_mpi_ends_its_ranks),
        TEST(mpich_ends_its_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
