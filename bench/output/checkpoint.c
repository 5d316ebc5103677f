/* checkpoint-CONTENDER write|same|changed cached|synced PATH SETTINGS
 *
 * Writes a checkpoint in slabs of the first dimension, or reads it in those or in slabs of the
 * second, and prints the GB/s. A synced read starts with the file out of the page cache. */
#include "checkpoint.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef DEPTH
#define DEPTH 128
#endif

enum { SIDE = 256, OPEN_FOLDERS = 4 };

const char *const variable_names[VARIABLES] = {"rho", "u", "v", "w", "p", "bx", "by", "bz"};

static int rank, ranks;

/* Sleeps where MPI_Barrier() would spin, since there may be more ranks than cores. */
static void meet(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

static double row_value(const job_t *job, int variable, size_t row)
{
    size_t i = job->start[0] + row / job->count[1];
    size_t j = job->start[1] + row % job->count[1];
    return (double)((((size_t)variable * SIDE + i) * SIDE + j) * DEPTH);
}

static void fill(const job_t *job)
{
    for (int variable = 0; variable < VARIABLES; variable++)
        for (size_t row = 0; row < job->length / DEPTH; row++)
            for (int k = 0; k < DEPTH; k++)
                job->values[variable][row * DEPTH + (size_t)k] = row_value(job, variable, row) + k;
}

static void verify(const job_t *job)
{
    int wrong = 0;
    for (int variable = 0; variable < VARIABLES; variable++) {
        for (size_t row = 0; row < job->length / DEPTH; row++) {
            double first = row_value(job, variable, row);
            for (int k = 0; k < DEPTH; k++)
                wrong |= job->values[variable][row * DEPTH + (size_t)k] != first + k;
        }
    }
    if (wrong)
        errx(1, "%s gave wrong values", job->path);
}

static int flush_one(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 || fsync(fd) != 0 || close(fd) != 0;
}

static int evict_one(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 || posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) != 0 || close(fd) != 0;
}

static int remove_one(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static void for_each_file(const job_t *job, __nftw_func_t visit)
{
    meet();
    if (rank == 0 && nftw(job->path, visit, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
        err(1, "%s", job->path);
    meet();
}

static void clear(const job_t *job)
{
    for (int variable = 0; variable < VARIABLES; variable++)
        memset(job->values[variable], 0xff, job->length * sizeof(double));
}

static double timed_write(const job_t *job)
{
    fill(job);
    /* A virtual machine's idle pages are slow to use again, so a rehearsal leaves fresh ones. */
    job_t rehearsal = *job;
    rehearsal.synced = false;
    write_checkpoint(&rehearsal);
    for_each_file(job, remove_one);
    double began = MPI_Wtime();
    if (!write_checkpoint(job) && job->synced)
        for_each_file(job, flush_one);
    meet();
    double seconds = MPI_Wtime() - began;
    clear(job);
    read_checkpoint(job);
    return seconds;
}

static double timed_read(const job_t *job)
{
    read_checkpoint(job);
    clear(job);
    if (job->synced)
        for_each_file(job, evict_one);
    meet();
    double began = MPI_Wtime();
    read_checkpoint(job);
    meet();
    return MPI_Wtime() - began;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "expected write|same|changed cached|synced PATH SETTINGS");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    job_t job = {.path = argv[3],
                 .settings = argv[4],
                 .synced = strcmp(argv[2], "synced") == 0,
                 .shape = {SIDE, SIDE, DEPTH},
                 .count = {SIDE, SIDE, DEPTH},
                 .length = (size_t)(SIDE / ranks) * SIDE * DEPTH};
    int cut = strcmp(argv[1], "changed") == 0;
    job.count[cut] = (size_t)(SIDE / ranks);
    job.start[cut] = (size_t)rank * job.count[cut];
    for (int variable = 0; variable < VARIABLES; variable++)
        if (!(job.values[variable] = malloc(job.length * sizeof(double))))
            err(1, "cannot allocate the arrays");
    double seconds = strcmp(argv[1], "write") == 0 ? timed_write(&job) : timed_read(&job);
    verify(&job);
    if (rank == 0)
        printf("%g\n", 1e-9 * (double)(job.length * sizeof(double)) * VARIABLES * ranks / seconds);
    MPI_Finalize();
    return 0;
}
