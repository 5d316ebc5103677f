/* tier-io WORK PATH TIMES: plain POSIX I/O, of so many times the usual size. Prints the seconds
 * that it took. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 1 << 20, BLOCKS = 512, FILES = 2000, CALLS = 50000 };

static uint64_t block[BLOCK / 8], back[BLOCK / 8];
static int syncs, times;

static void need(int holds, const char *path)
{
    if (!holds)
        err(1, "%s", path);
}

/* Writes, or checks, so many numbered blocks. */
static void pass(const char *path, int writes, int count, size_t size)
{
    int fd = open(path, writes ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY, 0644);
    need(fd >= 0, path);
    for (int i = 0; i < count; i++) {
        block[0] = (uint64_t)i;
        ssize_t done = writes ? write(fd, block, size) : read(fd, back, size);
        need(done == (ssize_t)size && (writes || memcmp(block, back, size) == 0), path);
    }
    need((!syncs || fsync(fd) == 0) && close(fd) == 0, path);
}

static void cycle(const char *path, int count, size_t size)
{
    struct stat info;
    pass(path, 1, count, size);
    need(stat(path, &info) == 0 && info.st_size == (off_t)size * count, path);
    pass(path, 0, count, size);
    need(unlink(path) == 0, path);
}

static void scatter(const char *folder, int writes)
{
    for (int i = 0; i < times * FILES; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%d", folder, i);
        block[1] = (uint64_t)i;
        pass(path, writes, 1, 4096);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "expected checkpoint|verify|files|small|scatter|scatter-sync|gather PATH TIMES");
    for (size_t i = 0; i < BLOCK / 8; i++)
        block[i] = i * 0x9E3779B97F4A7C15;
    times = (int)strtol(argv[3], NULL, 10);
    syncs = strcmp(argv[1], "scatter-sync") == 0;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    if (strcmp(argv[1], "files") == 0)
        for (int i = 0; i < times * FILES; i++)
            cycle(argv[2], 1, 4096);
    else if (strcmp(argv[1], "small") == 0)
        cycle(argv[2], times * CALLS, 512);
    else if (syncs || strcmp(argv[1], "scatter") == 0 || strcmp(argv[1], "gather") == 0)
        scatter(argv[2], *argv[1] == 's');
    else
        pass(argv[2], strcmp(argv[1], "checkpoint") == 0, times * BLOCKS, BLOCK);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.9f\n",
           (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9);
    return 0;
}
