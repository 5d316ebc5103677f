/* output-targets LOCATION NODES
 *
 * A simulation of four storage targets, one of them slow: data file R is on target R modulo 4, and
 * a write returns when its target has had the time for it. The ranks pretend to be on NODES nodes.
 * Prints the MB/s from the open to the close. */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <weir/mpi.h>
#include <weir/weir.h>

enum { TARGETS = 4, STEPS = 4, BLOCKS = 24, LENGTH = 1 << 18 };

static const double bytes_a_second[TARGETS] = {200e6, 20e6, 200e6, 200e6};

static _Atomic double *busy_until; /* of each target, shared by the ranks */
static int node;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int target_of(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) <= 0)
        return -1;
    const char *name = strstr(path, "/data-");
    if (!name && !strstr(path, ".dir/run.bp."))
        return -1;
    const char *before = name ? strchr(name + strlen("/data-"), '-') : strrchr(path, '.');
    return (int)strtol(before + 1, NULL, 10) % TARGETS;
}

WEIR_API ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    int target = busy_until ? target_of(fd) : -1;
    double done = 0;
    for (double before = target < 0 ? 0 : busy_until[target]; target >= 0;) {
        done = fmax(before, now()) + (double)size / bytes_a_second[target];
        if (atomic_compare_exchange_weak(&busy_until[target], &before, done))
            break;
    }
    ssize_t wrote = ((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, data, size, offset);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){(time_t)done, (long)(1e9 * fmod(done, 1))}, NULL);
    return wrote;
}

WEIR_API int gethostname(char *name, size_t size)
{
    snprintf(name, size, node ? "node%d" : "localhost", node);
    return 0;
}

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

static void write_steps(const char *location, int rank, const double *values)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = weir_mpi_group(MPI_COMM_WORLD);
    weir_writer_t *writer;
    check(weir_writer_open(&writer, location, &options));
    for (int step = 0; step < STEPS; step++) {
        for (int block = 0; block < BLOCKS; block++)
            check(weir_write(writer, "v", WEIR_F64, &(weir_box_t){.ndim = 1, .count = {LENGTH}},
                             values + (rank * BLOCKS + block + step)));
        check(weir_commit(writer));
    }
    check(weir_writer_close(writer));
}

static void verify(const char *location, int rank, const double *values)
{
    weir_reader_t *reader;
    check(weir_reader_open(&reader, strstr(location, ".bp") ? "run.bp" : "run.weir", NULL));
    for (int step = 0; step < STEPS; step++) {
        check(weir_next_step(reader, 0));
        for (int block = rank * BLOCKS; block < (rank + 1) * BLOCKS; block++) {
            const void *data;
            check(weir_borrow_block(reader, "v", WEIR_F64, (size_t)block, &data));
            if (memcmp(data, (const void *)(values + block + step), LENGTH * sizeof(double)) != 0)
                errx(1, "block %d of step %d is wrong", block, step);
        }
    }
    check(weir_reader_close(reader));
}

int main(int argc, char **argv)
{
    static double values[2 * LENGTH];
    if (argc != 3)
        errx(2, "expected LOCATION NODES");
    int rank, ranks, unit;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Win window;
    MPI_Aint size = rank == 0 ? TARGETS * sizeof(double) : 0;
    void *shared;
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
    memset(shared, 0, (size_t)size);
    MPI_Win_shared_query(window, 0, &size, &unit, &shared);
    for (int i = 0; i < 2 * LENGTH; i++)
        values[i] = i;
    MPI_Barrier(MPI_COMM_WORLD);

    busy_until = shared;
    node = rank % (int)strtol(argv[2], NULL, 10);
    double began = now();
    write_steps(argv[1], rank, values);
    double seconds = now() - began;
    busy_until = NULL;
    verify(argv[1], rank, values);
    if (rank == 0)
        printf("%g\n", 1e-6 * STEPS * BLOCKS * LENGTH * sizeof(double) * ranks / seconds);
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
