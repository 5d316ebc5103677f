/* The collectives under a real MPI. Run alone, this program launches itself on five ranks, of which
 * three write and two read. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/mpi.h>
#include <weir/weir.h>

#include "support/checks.h"

enum { WRITERS = 3, STEPS = 20, SPOILED = 5 };

static void write_steps(weir_writer_t *writer, int rank)
{
    weir_box_t box = {1, {WRITERS}, {(uint64_t)rank}, {1}};
    for (int step = 0; step < STEPS; step++) {
        int32_t value = 10 * step + rank;
        if (step == SPOILED) {
            REQUIRE_STATUS(weir_write(writer, "a", WEIR_I32, &box, rank == 2 ? NULL : &value),
                           rank == 2 ? WEIR_INVALID : WEIR_OK);
            REQUIRE_ERROR(weir_commit(writer), WEIR_INVALID, "rank 2");
        }
        REQUIRE_OK(weir_write(writer, "a", WEIR_I32, &box, &value));
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void read_steps(weir_reader_t *reader)
{
    for (int step = 0; step < STEPS; step++) {
        int32_t values[WRITERS];
        REQUIRE_OK(weir_next_step(reader, WEIR_FOREVER));
        REQUIRE_OK(weir_read(reader, "a", WEIR_I32, NULL, values, sizeof values));
        for (int rank = 0; rank < WRITERS; rank++)
            REQUIRE_EQUAL(values[rank], 10 * step + rank);
    }
    REQUIRE_STATUS(weir_next_step(reader, WEIR_FOREVER), WEIR_END);
    REQUIRE_OK(weir_reader_close(reader));
}

static void take_part(void)
{
    int rank;
    MPI_Comm side;
    weir_writer_t *writer = NULL;
    weir_reader_t *readers[2] = {NULL};
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    REQUIRE_ERROR(weir_writer_open(&writer, "null:", &options), WEIR_INVALID, "MPI_Init");

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank < WRITERS, rank, &side);
    options.group = weir_mpi_group(side);
    if (rank < WRITERS) {
        REQUIRE_OK(weir_writer_open(&writer, "stream:live, run.weir", &options));
    } else {
        REQUIRE_OK(weir_reader_open(&readers[0], "stream:live", &options));
        REQUIRE_OK(weir_reader_open(&readers[1], "run.weir", &options));
    }
    MPI_Comm_free(&side); /* Weir has its own copy */
    if (writer)
        write_steps(writer, rank);
    for (size_t i = 0; !writer && i < COUNT_OF(readers); i++)
        read_steps(readers[i]);
    MPI_Finalize();
}

static void launch(void *unused)
{
    /* Open MPI may run as root on few cores, and keeps to loopback. Its own leaks are not ours. */
    static char *const settings[] = {
        "OMPI_ALLOW_RUN_AS_ROOT=1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
        "OMPI_MCA_rmaps_base_oversubscribe=1",
        "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
        "OMPI_MCA_btl_tcp_if_include=lo",
        "OMPI_MCA_oob_tcp_if_include=lo",
        "OMPI_MCA_pml=ob1",
        "OMPI_MCA_btl=self,tcp",
        "UCX_NET_DEVICES=lo",
        "ASAN_OPTIONS=detect_leaks=0",
    };
    (void)unused;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        REQUIRE(putenv(settings[i]) == 0);
    char folder[4096]; /* two mpiruns that share one race to make it */
    REQUIRE(getcwd(folder, sizeof folder) && setenv("OMPI_MCA_orte_tmpdir_base", folder, 1) == 0);
    execl(MPIEXEC, MPIEXEC, "-n", "5", BUILD_DIR "/tests/array_mpi", "rank", (char *)NULL);
    fail_msg("cannot run %s", MPIEXEC);
}

static void programs_that_split_one_world_are_coupled(void **state)
{
    (void)state;
    child_t launcher = spawn(launch, NULL);
    join_child(&launcher);
    REQUIRE(bytes_under("run.weir") > 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        take_part();
        return 0;
    }
    const struct CMUnitTest tests[] = {TEST(programs_that_split_one_world_are_coupled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
