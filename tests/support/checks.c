#include "support/checks.h"

#include <dirent.h>
#include <ftw.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void check_equal(const char *file, int line, const char *what, int64_t got, int64_t expected)
{
    if (got != expected)
        harness_fail(file, line, "%s is %" PRId64 ", not %" PRId64, what, got, expected);
}

void check_at_most(const char *file, int line, const char *what, double got, double limit)
{
    if (!(got <= limit))
        harness_fail(file, line, "%s is %.10g, which is over %.10g", what, got, limit);
}

void check_text(const char *file, int line, const char *what, const char *got, const char *expected)
{
    if (!got || strcmp(got, expected) != 0)
        harness_fail(file, line, "%s is \"%.200s\", not \"%.200s\"", what, got ? got : "(NULL)",
                     expected);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void pause_or_give_up(const char *file, int line, const char *condition, double since)
{
    if (seconds_now() - since > 30)
        harness_fail(file, line, "%s never became true", condition);
    usleep(2000);
}

int run_chosen_tests(const struct CMUnitTest *tests, size_t count)
{
    cmocka_set_test_filter(getenv("WEIR_TEST_FILTER"));
    return _cmocka_run_group_tests("tests", tests, count, NULL, NULL);
}

void enter_subfolder(void)
{
    char name[] = "round-XXXXXX";
    REQUIRE(mkdtemp(name) && chdir(name) == 0);
}

int entries_in(const char *folder)
{
    DIR *listing = opendir(folder);
    REQUIRE(listing);
    int count = -2;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static uint64_t bytes_seen;

static int add_size(const char *path, const struct stat *info, int kind)
{
    (void)path;
    bytes_seen += kind == FTW_F ? (uint64_t)info->st_size : 0;
    return 0;
}

uint64_t bytes_under(const char *path)
{
    bytes_seen = 0;
    REQUIRE(ftw(path, add_size, 16) == 0);
    return bytes_seen;
}

void enter_network(int network)
{
    REQUIRE(setns(network, CLONE_NEWNET) == 0);
    /* A container may forbid this, which only the tests on ucx then notice. */
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("sysfs", "/sys", "sysfs", MS_RDONLY, NULL);
}

bool memory_is_measurable(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return false;
#else
    return true;
#endif
}
