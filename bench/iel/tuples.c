/* Two modules that hand over 64 MiB, again and again, in the way that their argument names. The
 * time runs from the start of the giving until the taker has it all in newly allocated memory.
 * The giver prints GB/s. Small tuples are the signals in every way. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <IEL_exec_info.h>

enum { BYTES = 64 << 20, WORDS = BYTES / sizeof(uint64_t), WARM_UP = 2, ROUNDS = 8 };
enum { DATA, WRITTEN, TAKEN, CHECKED };
static const char path[] = "handed.bin";

IEL_API IEL_module_fn giver, taker;

static void check(bool fine, const char *what)
{
    if (!fine) {
        fprintf(stderr, "%s failed\n", what);
        IEL_exit(1);
    }
}

static void signal_other(int tag)
{
    check(IEL_tput(0, tag, 0, NULL) == IEL_SUCCESS, "a signal");
}

static void await_other(int tag)
{
    size_t size;
    void *data;
    check(IEL_tget(&size, tag, 0, 1, &data) == IEL_SUCCESS, "a wait");
    free(data);
}

static void *allocate_huge(void)
{
    void *data = aligned_alloc(2 << 20, BYTES);
    madvise(data, BYTES, MADV_HUGEPAGE);
    return data;
}

/* "file" is as programs do it. "tuned" writes over the same pages, and reads into huge ones. */
static void give(const char *way, const void *data)
{
    if (strcmp(way, "tput") == 0) {
        check(IEL_tput(BYTES, DATA, 0, data) == IEL_SUCCESS, way);
    } else if (strcmp(way, "dist") == 0) {
        check(IEL_dist_tput(BYTES, "data", data) == IEL_SUCCESS, way);
    } else {
        int file = open(path, O_WRONLY | O_CREAT, 0666);
        check(write(file, data, BYTES) == BYTES && close(file) == 0, "writing");
        signal_other(WRITTEN);
    }
}

static void *take(const char *way)
{
    size_t size = 0;
    void *data = NULL;
    if (strcmp(way, "tput") == 0) {
        IEL_tget(&size, DATA, 0, 1, &data);
    } else if (strcmp(way, "dist") == 0) {
        IEL_dist_tget(&size, "data", 1, &data);
    } else {
        await_other(WRITTEN);
        int file = open(path, O_RDONLY);
        data = strcmp(way, "tuned") == 0 ? allocate_huge() : malloc(BYTES);
        size = (size_t)read(file, data, BYTES);
        close(file);
        if (strcmp(way, "file") == 0)
            unlink(path);
    }
    check(size == BYTES, "taking");
    return data;
}

int giver(IEL_exec_info_t *info)
{
    uint64_t *words = allocate_huge();
    double spent = 0;
    for (uint64_t round = 0; round < WARM_UP + ROUNDS; round++) {
        for (size_t i = 0; i < WORDS; i++)
            words[i] = i + round;
        double began = MPI_Wtime();
        give(IEL_ARGV(info)[0], words);
        await_other(TAKEN);
        spent += round < WARM_UP ? 0 : MPI_Wtime() - began;
        await_other(CHECKED);
    }
    free(words);
    unlink(path);
    printf("%g\n", ROUNDS * (double)BYTES / spent / 1e9);
    return IEL_SUCCESS;
}

int taker(IEL_exec_info_t *info)
{
    for (uint64_t round = 0; round < WARM_UP + ROUNDS; round++) {
        uint64_t *words = take(IEL_ARGV(info)[0]), wrong = 0;
        signal_other(TAKEN);
        for (size_t i = 0; i < WORDS; i++)
            wrong |= words[i] ^ (i + round);
        free(words);
        check(!wrong, "checking");
        signal_other(CHECKED);
    }
    return IEL_SUCCESS;
}
