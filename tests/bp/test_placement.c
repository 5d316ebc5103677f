/* Where a writer's files and bytes go, on a pretended Lustre. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sample.h"

enum { RANKS = 3, STEPS = 4, STRIPE = 5 * 65536, COLUMNS = 90000 };

/* Four stripes of 320 KiB. */
#define LAYOUT " d00bd10b0100000000000000000000000000000000000000000005000400ffff\n"
#define STRIPES "stripe_count=4&stripe_size=320KiB"

static char first_renamed[PATH_MAX];

int rename(const char *from, const char *to)
{
    if (!*first_renamed)
        snprintf(first_renamed, sizeof first_renamed, "%s", from);
    return ((__typeof__(rename) *)dlsym(RTLD_NEXT, "rename"))(from, to);
}

static void require_layout(const char *location, const char *expected)
{
    setenv("PRETENDED_LUSTRE", "layouts", 1);
    weir_writer_t *writer = begin_sample(location, 0);
    unsetenv("PRETENDED_LUSTRE");
    commit_sample(writer, strstr(location, "append") != NULL, 0, 1, 12);
    REQUIRE_OK(weir_writer_close(writer));
    char *layouts = read_whole_file("layouts", NULL);
    REQUIRE_TEXT(layouts, expected);
    free(layouts);
    REQUIRE(unlink("layouts") == 0);
}

static void a_file_or_its_subfiles_are_made_in_a_striped_folder(void **state)
{
    (void)state;
    *first_renamed = '\0';
    require_layout("run.bp?" STRIPES, "run.bp.weir-draft.dir" LAYOUT);
    REQUIRE(strstr(first_renamed, "/run.bp.weir-draft.dir/"));
    REQUIRE_EQUAL(entries_in("."), 1);
    require_steps("run.bp", 1, WEIR_END);
    require_layout("run.bp?subfiles=1&" STRIPES, "run.bp.weir-draft.dir" LAYOUT);
    require_layout("run.bp?mode=append&" STRIPES, "run.bp.dir" LAYOUT);
    require_steps("run.bp", 2, WEIR_END);
}

static void stripes_that_cannot_be_had_are_refused(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_ERROR(weir_writer_open(&writer, "run.bp?stripe_count=4", NULL), WEIR_UNSUPPORTED,
                  "needs Lustre");
    REQUIRE_ERROR(weir_writer_open(&writer, "run.bp?stripe_count=4&subfiles=1", NULL),
                  WEIR_UNSUPPORTED, "needs Lustre");
    REQUIRE_ERROR(weir_writer_open(&writer, "run.bp?stripe_count=0", NULL), WEIR_INVALID,
                  "at least 1");
    REQUIRE_ERROR(weir_writer_open(&writer, "run.bp?stripe_size=100KiB", NULL), WEIR_INVALID,
                  "multiple of 64KiB");
    REQUIRE_EQUAL(entries_in("."), 0);
}

static bool is_watching;
static int large_writes;

/* Headers aside, a write begins at the start of a stripe, or else ends with its first. */
ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    if (is_watching && size > 10000) {
        REQUIRE(offset % STRIPE == 0 ||
                (offset % STRIPE < 1000 && (offset + (off_t)size) % STRIPE == 0));
        large_writes++;
    }
    return ((__typeof__(pwrite) *)dlsym(RTLD_NEXT, "pwrite"))(fd, data, size, offset);
}

/* In the first two steps the later ranks hold their blocks, and after that they have slots. */
static void write_watched(weir_group_t group, int rank, int ranks, void *location)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    weir_writer_t *writer;
    options.group = group;
    is_watching = true;
    REQUIRE_OK(weir_writer_open(&writer, location, &options));
    for (uint64_t step = 0; step < STEPS; step++)
        commit_sample(writer, step, rank, ranks, COLUMNS);
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE(large_writes >= STEPS);
}

static void ranks_with_large_blocks_never_share_a_stripe(void **state)
{
    (void)state;
    child_t writers[RANKS];
    spawn_ranks(writers, RANKS, write_watched, "run.bp?stripe_size=320KiB");
    join_children(writers, RANKS);
    require_steps("run.bp", STEPS, WEIR_END);
}

static _Atomic bool opened_on_a_thread, refuses_subfiles;

/* Stands in for open(), which a header may define inline. */
int watched_open(const char *path, int flags, unsigned mode) __asm__("open");
int watched_open(const char *path, int flags, unsigned mode)
{
    bool is_subfile = strstr(path, ".dir/run.bp.");
    int fd =
        is_subfile && refuses_subfiles ? (errno = EACCES, -1) : openat(AT_FDCWD, path, flags, mode);
    if (is_subfile && gettid() != getpid())
        opened_on_a_thread = true;
    return fd;
}

/* Rank 1's open fails at first, which costs only the step that needed it. */
static void open_and_stay_idle(weir_group_t group, int rank, int ranks, void *location)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    weir_writer_t *writer;
    options.group = group;
    refuses_subfiles = rank == 1;
    REQUIRE_OK(weir_writer_open(&writer, location, &options));
    AWAIT(opened_on_a_thread);
    REQUIRE_ERROR(weir_commit(writer), WEIR_DENIED, "run.bp.1");
    refuses_subfiles = false;
    commit_sample(writer, 0, rank, ranks, 12);
    REQUIRE_OK(weir_writer_close(writer));
}

static void new_subfiles_are_opened_on_a_thread(void **state)
{
    (void)state;
    child_t writers[RANKS];
    spawn_ranks(writers, RANKS, open_and_stay_idle, "run.bp?subfiles=3");
    join_children(writers, RANKS);
    require_steps("run.bp", 1, WEIR_END);
}

static void subfiles_are_found_in_a_hidden_folder(void **state)
{
    (void)state;
    REQUIRE_OK(weir_writer_close(begin_sample("run.bp?subfiles=1", 2)));
    REQUIRE(rename("run.bp.dir", ".run.sub_dir") == 0);
    require_steps("run.bp", 2, WEIR_END);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_file_or_its_subfiles_are_made_in_a_striped_folder),
        TEST(stripes_that_cannot_be_had_are_refused),
        TEST(ranks_with_large_blocks_never_share_a_stripe),
        TEST(new_subfiles_are_opened_on_a_thread),
        TEST(subfiles_are_found_in_a_hidden_folder),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
