#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs.h"

static const weir_launch_options_t local = {0};

static void keeps_the_common_promises(void **state)
{
    (void)state;
    int descriptors = open_descriptor_count();
    check_text_stays_text(local);
    check_streams_and_exit_code(local);
    check_freeing_kills_the_group(local);
    check_detached_outlives_the_handle(local);
    REQUIRE_EQUAL(open_descriptor_count(), descriptors);
}

static void a_signal_ends_it_and_the_descriptor_falls_quiet(void **state)
{
    (void)state;
    weir_process_t *process = start(local, SHELL("echo $$; exec sleep 100 >&- 2>&-"));
    pid_t pid = await_pid(process);
    REQUIRE_EQUAL(getpgid(pid), pid);
    struct pollfd ready = {.fd = weir_process_descriptor(process), .events = POLLIN};
    AWAIT(weir_process_wait(process, 0.001, NULL) == WEIR_TIMEOUT && poll(&ready, 1, 0) == 0);
    weir_process_signal(process, SIGTERM);
    for (int again = 0; again < 2; again++) {
        weir_exit_t exit;
        REQUIRE_OK(weir_process_wait(process, WEIR_FOREVER, &exit));
        REQUIRE_EQUAL(exit.signal, SIGTERM);
        REQUIRE_EQUAL(poll(&ready, 1, 0), 0);
    }
    weir_process_free(process);
    REQUIRE(kill(pid, 0) != 0);
}

static void output_past_the_limit_is_dropped(void **state)
{
    (void)state;
    for (size_t keep = 5; keep <= 6; keep++) {
        weir_process_t *process = start((weir_launch_options_t){.keep = keep}, SHELL("echo hello"));
        REQUIRE_OK(weir_process_wait(process, PATIENCE, NULL));
        REQUIRE_EQUAL(weir_process_overflowed(process), keep == 5);
        finish(process, 0, keep == 5 ? "hello" : "hello\n");
    }
    finish(start((weir_launch_options_t){.keep = 4}, WORDS("seq", "100000")), 0, "1\n2\n");
}

static void what_it_leaves_behind_does_not_hold_up_the_wait(void **state)
{
    (void)state;
    finish(start(local, SHELL("sleep 100 & yes >&2 & echo done")), 0, "done\n");
    weir_process_t *endless = start((weir_launch_options_t){.keep = 1}, WORDS("yes"));
    REQUIRE_STATUS(weir_process_wait(endless, 0.01, NULL), WEIR_TIMEOUT);
    weir_process_free(endless);
}

static void run_in_an_odd_state(void *argument)
{
    (void)argument;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGUSR1, SIG_IGN);
    REQUIRE(dup2(STDERR_FILENO, 77) == 77);
    close(STDIN_FILENO);
    close(STDOUT_FILENO);

    weir_process_t *process = start(local, WORDS("grep", "^Sig[BI]", "/proc/self/status"));
    REQUIRE_OK(weir_process_wait(process, PATIENCE, NULL));
    const char *masks = weir_process_output(process).data, *ignored = strstr(masks, "SigIgn:");
    REQUIRE(strstr(masks, "SigBlk:\t0000000000000000\n") && ignored);
    REQUIRE_EQUAL(strtoull(ignored + 7, NULL, 16) & 0x7fffffff, 0); /* the next two are glibc's */
    weir_process_free(process);
    finish(start((weir_launch_options_t){.input = {"in", 2}}, WORDS("cat")), 0, "in");
#if __GLIBC_PREREQ(2, 34)
    finish(start(local, WORDS("ls", "/proc/self/fd")), 0, "0\n1\n2\n3\n");
#endif

    signal(SIGCHLD, SIG_IGN);
    weir_status_t status = weir_launch(&process, WEIR_LAUNCH(.command = WORDS("true")));
    REQUIRE_ERROR(status ? status : weir_process_wait(process, PATIENCE, NULL), WEIR_IO, "SIGCHLD");
    weir_process_free(process);
}

static void the_callers_signals_and_descriptors_stay_its_own(void **state)
{
    (void)state;
    child_t child = spawn(run_in_an_odd_state, NULL);
    join_child(&child);
}

static void share_and_discard(void *argument)
{
    (void)argument;
    REQUIRE(dup2(open("out", O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDOUT_FILENO) >= 0);
    for (weir_outlet_t outlet = WEIR_OUTLET_SHARE; outlet <= WEIR_OUTLET_DISCARD; outlet++) {
        weir_process_t *process;
        REQUIRE_OK(weir_launch(&process, WEIR_LAUNCH(.command = WORDS("printenv", "WORD"),
                                                     .launcher_command = WORDS("env", "WORD=once"),
                                                     .output = outlet)));
        finish(process, 0, "");
    }
}

static void output_is_shared_or_discarded(void **state)
{
    (void)state;
    child_t child = spawn(share_and_discard, NULL);
    join_child(&child);
    char *out = read_whole_file("out", NULL);
    REQUIRE_TEXT(out, "once\n");
    free(out);
}

#define REFUSED(status, text, ...)                                                                 \
    REQUIRE_ERROR(weir_launch(&process, WEIR_LAUNCH(__VA_ARGS__)), status, text)

static void refusals_name_the_cause(void **state)
{
    (void)state;
    weir_process_t *process;
    int descriptors = open_descriptor_count();
    const char *const *command = WORDS("true"), *const *absent = WORDS("./no-ssh");
    write_text_file("plain", "");
    REFUSED(WEIR_NOT_FOUND, "'no-such'", .command = WORDS("no-such"), .output = WEIR_OUTLET_KEEP);
    REFUSED(WEIR_DENIED, "'./plain'", .command = WORDS("./plain"));
    REFUSED(WEIR_NOT_FOUND, "in 'nowhere'", .command = command, .folder = "nowhere");
    REFUSED(WEIR_INVALID, "no command", .command = NULL);
    REFUSED(WEIR_INVALID, "an option", .command = WORDS("-c"));
    REFUSED(WEIR_INVALID, "'rsh' is not a launcher", .command = command, .launcher = "rsh");
    REFUSED(WEIR_INVALID, "NAME=VALUE", .command = command, .environment = WORDS("A B=1"));
    REFUSED(WEIR_INVALID, "needs a host", .command = command, .launcher = "ssh");
    REFUSED(WEIR_INVALID, "has one rank", .command = command, .ranks = 2);
    REFUSED(WEIR_INVALID, "negative", .command = command, .cores = -1);
    REFUSED(WEIR_INVALID, "is no tag", .command = command, .tag = "a,b");
    REFUSED(WEIR_INVALID, "only ssh", .command = command, .far_port = 1, .near_port = 1);
    REFUSED(WEIR_INVALID, "both", .command = command, .near_port = 1);
    REFUSED(WEIR_INVALID, "absolute", .command = command, .launcher = "ssh", .private_folder = "a");
    REFUSED(WEIR_INVALID, "no slash", .command = command, .launcher = "ssh", .private_folder = "/a",
            .private_files = WORDS("../b=c"));
    REFUSED(WEIR_NOT_FOUND, "the log 'no/log'", .command = command, .log = "no/log");
    const weir_launch_options_t *empty[] = {WEIR_LAUNCH(.ranks = 1), NULL};
    REFUSED(WEIR_INVALID, "only sbatch", .command = command, .companions = empty);
    REFUSED(WEIR_INVALID, "companion 0: there is no command", .command = command,
            .launcher = "sbatch", .companions = empty);
    REFUSED(WEIR_INVALID, "give it a log", .command = command, .launcher = "sbatch",
            .output = WEIR_OUTLET_KEEP);
    REFUSED(WEIR_NOT_FOUND, "no-ssh", .command = command, .launcher = "ssh", .host = "a",
            .launcher_command = absent);
    for (const char *const *host = WORDS("-V", "me@-V", "a b", "a,b", "./a", ""); *host; host++)
        REFUSED(WEIR_INVALID, "not a host name", .command = command, .launcher = "ssh",
                .host = *host, .launcher_command = absent);
    REQUIRE(process == NULL);
    REQUIRE_EQUAL(open_descriptor_count(), descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(keeps_the_common_promises),
        TEST(a_signal_ends_it_and_the_descriptor_falls_quiet),
        TEST(output_past_the_limit_is_dropped),
        TEST(what_it_leaves_behind_does_not_hold_up_the_wait),
        TEST(the_callers_signals_and_descriptors_stay_its_own),
        TEST(output_is_shared_or_discarded),
        TEST(refusals_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
