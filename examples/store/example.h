/* What the store's examples share. Each forks its own ranks, and checks its result against a serial
 * one:
 *
 *   weir serve --pool /demo &
 *   NAME /demo */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weir/weir.h>

#define WAIT 30.0

enum { RANKS = 4 };

static const char *pool_path;
static char bucket[32]; /* of this run, so that runs do not meet */

static inline void check(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", weir_last_error());
        exit(1);
    }
}

static inline void compare(const char *what, double result, double serial)
{
    printf("%s: %.10g, serial %.10g\n", what, result, serial);
    if (!(fabs(result - serial) <= 1e-9 * fmax(1, fabs(serial))))
        exit(1);
}

static inline void begin(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s /POOL\n", argv[0]);
        exit(2);
    }
    pool_path = argv[1];
    snprintf(bucket, sizeof bucket, "example-%d", (int)getpid());
}

static inline weir_pool_t *open_pool(void)
{
    weir_pool_t *pool;
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.bucket = bucket;
    options.wait = WAIT;
    check(weir_pool_open(&pool, pool_path, &options));
    return pool;
}

/* A handle does not survive a fork, so start the ranks before opening one. */
static inline void start_ranks(int ranks, void (*run)(weir_pool_t *pool, int rank))
{
    for (int rank = 0; rank < ranks; rank++) {
        if (fork() != 0)
            continue;
        weir_pool_t *pool = open_pool();
        run(pool, rank);
        weir_pool_close(pool);
        exit(0);
    }
}

/* Gives the exit status. A rank that was killed is no failure in itself. */
static inline int join_ranks(void)
{
    int failed = 0;
    for (int status; wait(&status) > 0;)
        failed |= WIFEXITED(status) && WEXITSTATUS(status) != 0;
    return failed;
}

typedef struct name {
    char s[32];
} name_t;

/* The zeros make the byte order of names their numeric order. */
static inline name_t numbered(const char *stem, int number)
{
    name_t name;
    snprintf(name.s, sizeof name.s, "%s%04d", stem, number);
    return name;
}

#endif
