#include "programs.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define AWKWARD "it's \"a\" $HOME `id` $(id) \\ * ~ !x; a|b&\n#\xff"

weir_process_t *start(weir_launch_options_t way, const char *const *command)
{
    weir_process_t *process;
    way.size = sizeof way;
    way.command = command;
    way.output = way.errors = WEIR_OUTLET_KEEP;
    REQUIRE_OK(weir_launch(&process, &way));
    return process;
}

void finish(weir_process_t *process, int code, const char *output)
{
    weir_exit_t exit;
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    if (exit.signal != 0 || exit.code != code)
        fail_msg("exit %d, signal %d: %s", exit.code, exit.signal,
                 (const char *)weir_process_errors(process).data);
    REQUIRE_TEXT(weir_process_output(process).data, output);
    weir_process_free(process);
}

weir_exit_t end_of(weir_process_t *process)
{
    weir_exit_t exit;
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    weir_process_free(process);
    return exit;
}

void confine_mpi(void)
{
    static char settings[][40] = {MPI_SETTINGS};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        putenv(settings[i]);
}

pid_t await_pid(weir_process_t *process)
{
    while (!strchr(weir_process_output(process).data, '\n')) {
        struct pollfd ready = {.fd = weir_process_descriptor(process), .events = POLLIN};
        REQUIRE_EQUAL(poll(&ready, 1, PATIENCE * 1000), 1);
        REQUIRE_STATUS(weir_process_wait(process, 0, NULL), WEIR_TIMEOUT);
    }
    pid_t pid = (pid_t)strtol(weir_process_output(process).data, NULL, 10);
    REQUIRE(pid > 1);
    return pid;
}

bool is_running(pid_t pid)
{
    char path[64], state = 'Z';
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool running = fscanf(file, "%*s %*s %c", &state) == 1 && state != 'Z';
    fclose(file);
    return running;
}

void check_text_stays_text(weir_launch_options_t way)
{
    char here[PATH_MAX], folder[2 * PATH_MAX], expected[3 * PATH_MAX];
    REQUIRE(getcwd(here, sizeof here) && mkdir(AWKWARD, 0700) == 0);
    snprintf(folder, sizeof folder, "%s/%s", here, AWKWARD);
    snprintf(expected, sizeof expected, "<%s><%s><><:><-n><%s>", folder, AWKWARD, AWKWARD);
    way.folder = folder;
    way.environment = WORDS("WORD=first", "WORD=" AWKWARD);
    const char *show = "printf '<%s>' \"$PWD\" \"$WORD\" \"$@\"", *awkward = AWKWARD;
    finish(start(way, WORDS("sh", "-c", show, "sh", "", ":", "-n", awkward)), 0, expected);
}

void check_streams_and_exit_code(weir_launch_options_t way)
{
    enum { SIZE = 3 << 20 };
    unsigned char *data = malloc(SIZE);
    REQUIRE(data);
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (unsigned char)random_next(&seed);
    way.input = (weir_bytes_t){data, SIZE};
    weir_process_t *process = start(way, SHELL("cat; echo trouble >&2; exit 7"));
    weir_exit_t exit;
    REQUIRE_OK(weir_process_wait(process, PATIENCE, &exit));
    REQUIRE_EQUAL(exit.code, 7);
    REQUIRE_TEXT(weir_process_errors(process).data, "trouble\n");
    REQUIRE_EQUAL(weir_process_output(process).size, SIZE);
    REQUIRE(memcmp(weir_process_output(process).data, data, SIZE) == 0);
    weir_process_free(process);

    finish(start(way, WORDS("echo", "unread")), 0, "unread\n");
    free(data);
}

void check_freeing_kills_the_group(weir_launch_options_t way)
{
    weir_process_t *process = start(way, SHELL("trap '' TERM HUP; sleep 100 & echo $!; wait"));
    pid_t grandchild = await_pid(process);
    REQUIRE(is_running(grandchild));
    weir_process_free(process);
    AWAIT(!is_running(grandchild));
}

/* No rank ends before all of both launches have started, and each may use every core. */
void check_ranks_run_beside_others(weir_launch_options_t way, int ranks)
{
    char here[PATH_MAX], all[32], expected[256] = "", *end = expected;
    REQUIRE(getcwd(here, sizeof here));
    snprintf(all, sizeof all, "ALL=%d", 2 * ranks);
    way.folder = here;
    way.ranks = ranks;
    way.environment = WORDS(all, MPI_SETTINGS);
    weir_process_t *count = start((weir_launch_options_t){0}, WORDS("nproc"));
    REQUIRE_OK(weir_process_wait(count, PATIENCE, NULL));
    for (int i = 0; i < ranks; i++)
        end = stpcpy(end, weir_process_output(count).data);
    weir_process_free(count);

    const char *meet =
        "touch rank.$$; until [ $(ls rank.* | wc -l) = $ALL ]; do sleep 0.1; done; nproc";
    weir_process_t *first = start(way, SHELL(meet)), *second = start(way, SHELL(meet));
    finish(first, 0, expected);
    finish(second, 0, expected);
}

void check_detached_outlives_the_handle(weir_launch_options_t way)
{
    char here[PATH_MAX];
    REQUIRE(getcwd(here, sizeof here) && mkfifo("go", 0600) == 0);
    way.folder = here;
    way.detach = true;
    way.input = (weir_bytes_t){"charter", 7};
    weir_process_t *process = start(way, SHELL("echo $$; read word <go; cat >got"));
    pid_t pid = await_pid(process);
    weir_process_free(process);
    REQUIRE(is_running(pid));
    write_text_file("go", "\n");
    AWAIT(kill(pid, 0) != 0); /* and so it is no zombie either */
    char *got = read_whole_file("got", NULL);
    REQUIRE_TEXT(got, "charter");
    free(got);
}
