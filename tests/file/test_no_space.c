/* A full disk or quota fails the commit with the cause, and costs nothing else. */
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "series.h"

/* Gives this process alone a disk of 1 MiB as its working folder. */
static bool enter_small_disk(void)
{
    char users[64];
    char groups[64];
    snprintf(users, sizeof users, "0 %d 1", (int)getuid());
    snprintf(groups, sizeof groups, "0 %d 1", (int)getgid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0)
        return false;
    write_text_file("/proc/self/setgroups", "deny");
    write_text_file("/proc/self/uid_map", users);
    write_text_file("/proc/self/gid_map", groups);
    return mkdir("disk", 0777) == 0 && mount("disk", "disk", "tmpfs", 0, "size=1m") == 0 &&
           chdir("disk") == 0;
}

static void fill_disk(void)
{
    FILE *file = fopen("ballast", "ae");
    REQUIRE(file);
    while (fputc('x', file) != EOF)
        continue;
    fclose(file);
}

static weir_status_t commit_step(weir_writer_t *writer, const series_t *series, uint64_t step)
{
    series_put(writer, series, step);
    return weir_commit(writer);
}

static void write_on_small_disk(void *argument)
{
    (void)argument;
    bool entered = enter_small_disk();
    tell_parent(entered ? "entered" : "refused");
    if (!entered)
        return;
    series_t series = {"run.weir", 'a', .end = 2, .columns = 2000};
    weir_writer_t *writer = series_begin(&series);
    fill_disk();
    REQUIRE_ERROR(commit_step(writer, &series, 2), WEIR_FULL, "No space left on device");
    REQUIRE_TEXT(history("run.weir", false), "aa~");

    REQUIRE(remove("ballast") == 0);
    series = (series_t){"run.weir", 'b', .columns = 100000};
    REQUIRE_STATUS(commit_step(writer, &series, 2), WEIR_FULL);
    series.columns = 2000; /* fits only if the failed step gave its space back */
    REQUIRE_OK(commit_step(writer, &series, 2));
    fill_disk();
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_TEXT(history("run.weir", false), "aab.");

    fill_disk(); /* closing freed the old head */
    REQUIRE_STATUS(weir_writer_open(&writer, "run.weir", NULL), WEIR_FULL);
    REQUIRE_TEXT(history("run.weir", false), "aab.");
    REQUIRE_EQUAL(entries_in("run.weir"), 3);
}

static void a_full_disk_fails_the_commit_and_the_writer_goes_on(void **state)
{
    (void)state;
    child_t writer = spawn(write_on_small_disk, NULL);
    const char *line = next_line(&writer);
    if (line && strcmp(line, "refused") == 0)
        skip_without("user namespaces, to mount a small disk");
    join_child(&writer);
}

static void limit_files_to(rlim_t bytes)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

/* Each rank in turn runs out, in the first step of a file that replaces another and in the next. */
static void write_within_limits(weir_group_t group, int rank, int ranks, void *argument)
{
    (void)argument;
    series_t series = {"run.weir", 'b', 0, 0, 1000, group, rank, ranks};
    weir_writer_t *writer = series_open(&series);
    for (uint64_t step = 0; step < 2; step++) {
        for (int unlucky = 0; unlucky < ranks; unlucky++) {
            limit_files_to(rank == unlucky ? 5000 : RLIM_INFINITY);
            series.run = 'x';
            REQUIRE_ERROR(commit_step(writer, &series, step), WEIR_FULL, "File too large");
            limit_files_to(RLIM_INFINITY);
            if (rank == 0)
                REQUIRE_TEXT(history("run.weir", false), step ? "b~" : "aaa.");
        }
        series.run = 'b';
        REQUIRE_OK(commit_step(writer, &series, step));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_limit_on_one_rank_fails_the_step_on_all(void **state)
{
    (void)state;
    child_t writers[3];
    write_series("run.weir", 'a', 0, 3);
    spawn_ranks(writers, 3, write_within_limits, NULL);
    join_children(writers, 3);
    REQUIRE_TEXT(history("run.weir", false), "bb.");
}

static void a_failed_step_gives_back_the_space_allotted_to_it(void **state)
{
    (void)state;
    series_t series = {"run.weir", 'a', .end = 1};
    weir_writer_t *writer = series_begin(&series);
    series.columns = 200000;
    limit_files_to(size_of("run.weir/data-000001-0") + 100);
    weir_status_t status = commit_step(writer, &series, 1);
    limit_files_to(RLIM_INFINITY);
    REQUIRE_STATUS(status, WEIR_FULL);
    struct stat info;
    REQUIRE(stat("run.weir/data-000001-0", &info) == 0);
    REQUIRE_AT_MOST(info.st_blocks * S_BLKSIZE, 1 << 20);
    REQUIRE_OK(weir_writer_close(writer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_full_disk_fails_the_commit_and_the_writer_goes_on),
        TEST(a_limit_on_one_rank_fails_the_step_on_all),
        TEST(a_failed_step_gives_back_the_space_allotted_to_it),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
