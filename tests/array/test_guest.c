/* The library is a good guest in the program that calls it. */
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

enum { DESCRIPTORS = 256, LARGE = 4 << 20 };

typedef struct pair {
    weir_writer_t *writer;
    weir_reader_t *reader;
} pair_t;

/* Both ends in one process, left open after a step has gone from one to the other. */
static pair_t open_and_use(void)
{
    pair_t pair;
    char *bytes = random_bytes(1, LARGE);
    REQUIRE_OK(weir_writer_open(&pair.writer, self.medium->to, NULL));
    REQUIRE_OK(weir_reader_open(&pair.reader, self.medium->from, NULL));
    REQUIRE_OK(weir_write(pair.writer, "a", WEIR_U8, LINE(LARGE, 0, LARGE), bytes));
    REQUIRE_OK(weir_commit(pair.writer));
    enter_step(pair.reader, 0);
    REQUIRE_VALUES(pair.reader, "a", WEIR_U8, NULL, bytes, LARGE);
    free(bytes);
    return pair;
}

static void close_both(pair_t pair)
{
    REQUIRE_OK(weir_writer_close(pair.writer));
    REQUIRE_OK(weir_reader_close(pair.reader));
}

static int shared_mappings(void)
{
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "re");
    REQUIRE(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "-s ") != NULL;
    fclose(maps);
    return count;
}

static void leave_nothing_behind(void)
{
    int descriptors = open_descriptor_count();
    int mappings = shared_mappings();
    /* ThreadSanitizer starts one more thread of its own along with the first. */
    int threads = entries_in("/proc/self/task") + !memory_is_measurable();
    close_both(open_and_use());
    AWAIT(entries_in("/proc/self/task") <= threads);
    REQUIRE_EQUAL(open_descriptor_count(), descriptors);
    REQUIRE_EQUAL(shared_mappings(), mappings);
}

static void close_on_exec(void)
{
    bool inherited[DESCRIPTORS];
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        inherited[descriptor] = fcntl(descriptor, F_GETFD) == 0;
    pair_t pair = open_and_use();
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        REQUIRE(inherited[descriptor] || fcntl(descriptor, F_GETFD) != 0);
    close_both(pair);
}

static void print_nothing(void)
{
    REQUIRE(setenv("WEIR_LOG", "debug", 1) == 0 && freopen("out", "we", stdout));
    close_both(open_and_use());
    REQUIRE(fflush(stdout) == 0);
    REQUIRE_EQUAL(bytes_under("out"), 0);
}

static void leave_signals_alone(void)
{
    struct sigaction before[NSIG] = {0};
    struct sigaction after = {0};
    for (int number = 1; number < SIGRTMIN - 2; number++)
        REQUIRE(sigaction(number, NULL, &before[number]) == 0);
    pair_t pair = open_and_use();
    for (int number = 1; number < SIGRTMIN - 2; number++)
        REQUIRE(sigaction(number, NULL, &after) == 0 &&
                after.sa_handler == before[number].sa_handler);

    /* A thread of the library that did not block this signal would take it, and end the process. */
    sigset_t wanted;
    sigset_t blocked;
    int got = 0;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &wanted, &blocked) == 0 && !sigismember(&blocked, SIGTERM));
    REQUIRE(kill(getpid(), SIGTERM) == 0 && sigwait(&wanted, &got) == 0);
    close_both(pair);
}

static double processor_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void sleep_while_waiting(void)
{
    const double wait = 0.4;
    pair_t pair = open_and_use();
    REQUIRE_OK(weir_release_step(pair.reader));
    double before = processor_seconds();
    REQUIRE_STATUS(weir_next_step(pair.reader, wait), WEIR_TIMEOUT);
    REQUIRE_AT_MOST(processor_seconds() - before, wait / 8);
    close_both(pair);
}

static void on_every_medium(void **state)
{
    for (const medium_t *const *medium = usual_media; *medium; medium++) {
        enter_subfolder();
        run_program(1, *medium, *(void (**)(void)) * state);
    }
}

#define GUEST(program)                                                                             \
    {                                                                                              \
#program, on_every_medium, harness_enter, harness_leave, &(void (*)(void))                 \
        {                                                                                          \
            program                                                                                \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        GUEST(leave_nothing_behind), GUEST(close_on_exec),       GUEST(print_nothing),
        GUEST(leave_signals_alone),  GUEST(sleep_while_waiting),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
