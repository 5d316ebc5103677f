/* A pool with as many members as it may have, each a `weir serve` of its own. */
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "values.h"

enum { MEMBERS = WEIR_SEATS, KEYS = 20000, SIZE = 100 };

#define PATIENCE 600.0

/* These are more than the harness keeps track of. */
static pid_t members[MEMBERS];
static size_t started;

/* Each has a thousandth of the machine, so none is to be dropped or to give up for being slow. */
static void start_member(void)
{
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(BUILD_DIR "/bin/weir", "weir", "serve", "--pool", TEST_POOL, "--replicas=2",
              "--memory=4MiB", "--lease=120", "--timeout=600", started ? "--no-host" : NULL, NULL);
        _exit(127);
    }
    members[started++] = pid;
}

/* All are stopped first, or the others would set about replacing each one. */
static int kill_members(void **state)
{
    for (size_t i = 0; i < started; i++)
        kill(members[i], SIGSTOP);
    for (size_t i = 0; i < started; i++)
        kill(members[i], SIGKILL);
    while (started > 0)
        waitpid(members[--started], NULL, 0);
    return harness_leave(state);
}

/* Gives the process, other than the directory's host, that is the primary of the most values. */
static pid_t check_shares(weir_pool_t *pool)
{
    weir_pool_status_t *status;
    uint64_t values = 0, replicas = 0, most = 0;
    pid_t busiest = 0;
    REQUIRE_OK(weir_pool_status(pool, PATIENCE, &status));
    REQUIRE_EQUAL(status->member_count, MEMBERS);
    for (size_t i = 0; i < MEMBERS; i++) {
        const weir_member_t *member = &status->members[i];
        REQUIRE(member->answered && member->seat == (int)i);
        values += member->values;
        replicas += member->replica_values;
        REQUIRE_AT_MOST(member->values, 0.01 * KEYS);
        pid_t pid = (pid_t)strtol(strchr(member->name, '[') + 1, NULL, 10);
        if (member->values > most && pid != members[0]) {
            most = member->values;
            busiest = pid;
        }
    }
    REQUIRE_EQUAL(values, KEYS);
    REQUIRE_EQUAL(replicas, KEYS);
    REQUIRE(busiest > 0);
    free(status);
    return busiest;
}

static void require_one_more_to_be_refused(void)
{
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.host_directory = false;
    options.timeout = PATIENCE;
    weir_server_t *server;
    REQUIRE_OK(weir_server_open(&server, &options));
    REQUIRE_ERROR(weir_server_join(server, TEST_POOL, NULL), WEIR_BUSY, "1024 members");
    weir_server_close(server);
}

static void the_most_members_share_the_values_and_outlive_a_kill(void **state)
{
    (void)state;
    if (!memory_is_measurable())
        skip();
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    files.rlim_cur = files.rlim_max;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);
    if (files.rlim_max < 8 * (rlim_t)MEMBERS)
        skip_without("8,192 descriptors");

    start_member();
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.timeout = PATIENCE;
    weir_pool_t *pool = test_pool(&options);
    put_numbered(pool, KEYS / 2, SIZE);
    while (started < MEMBERS)
        start_member();
    REQUIRE_OK(weir_pool_wait(pool, MEMBERS, PATIENCE));

    require_numbered(pool, KEYS / 2, SIZE);
    put_numbered(pool, KEYS, SIZE);
    pid_t busiest = check_shares(pool);
    require_one_more_to_be_refused();

    REQUIRE(kill(busiest, SIGKILL) == 0);
    require_numbered(pool, KEYS, SIZE);
    weir_pool_close(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_most_members_share_the_values_and_outlive_a_kill,
                                        harness_enter, kill_members),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
