/* Damaged files, killed writers, and the journal that keeps their steps. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sample.h"

#define JOURNAL "run.bp.weir-journal"
#define FIXTURE SOURCE_DIR "/tests/bp/version-1/"

static void a_file_cut_short_anywhere_is_an_error(void **state)
{
    (void)state;
    size_t size;
    REQUIRE_OK(weir_writer_close(begin_sample("run.bp", 2)));
    REQUIRE_STATUS(read_blindly("run.bp"), WEIR_END);
    free(read_whole_file("run.bp", &size));
    while (size-- > 0) {
        REQUIRE(truncate("run.bp", (off_t)size) == 0);
        REQUIRE_STATUS(read_blindly("run.bp"), WEIR_CORRUPT);
    }
}

/* BP3 has no checksums, so much of this goes unseen. */
static void no_damaged_byte_crashes_a_reader(void **state)
{
    (void)state;
    size_t size, noticed = 0;
    uint64_t seed = 1;
    REQUIRE_OK(weir_writer_close(begin_sample("run.bp?codec=zlib|mesh=none", 2)));
    unsigned char *bytes = (unsigned char *)read_whole_file("run.bp", &size);
    for (size_t at = 0; at < size; at++) {
        unsigned char kept = bytes[at];
        bytes[at] ^= (unsigned char)(1 + random_below(&seed, 255));
        write_bytes("run.bp", bytes, size);
        noticed += read_blindly("run.bp?view=adios") != WEIR_END;
        bytes[at] = kept;
    }
    free(bytes);
    REQUIRE(noticed > size / 10);
}

static void a_journal_gives_whole_steps_or_an_error(void **state)
{
    (void)state;
    size_t size;
    weir_status_t ending;
    weir_writer_abort(begin_sample("run.bp", 3));
    char *bytes = read_whole_file(JOURNAL, &size);
    char *second = memmem(bytes + 1, size - 1, "WEIR-BP", 7);
    REQUIRE(second);
    char *third = memmem(second + 1, size - (size_t)(second + 1 - bytes), "WEIR-BP", 7);
    for (char *end = second; end <= bytes + size; end++) {
        write_bytes(JOURNAL, bytes, (size_t)(end - bytes));
        require_steps("run.bp", 1U + (end >= third) + (end == bytes + size), WEIR_PEER_LOST);
    }
    for (char *at = second; at < third; at++) {
        *at ^= 4;
        write_bytes(JOURNAL, bytes, size);
        check_sample("run.bp", &ending);
        REQUIRE_STATUS(ending, at == second + 7 ? WEIR_UNSUPPORTED : WEIR_CORRUPT);
        *at ^= 4;
    }
    free(bytes);
}

/* The power failed as a header was written across two sectors, and only the second was kept. */
static void a_torn_header_ends_the_journal(void **state)
{
    (void)state;
    enum { SECTOR = 512, HEADER = 32 };
    weir_writer_t *writer = begin_sample("run.bp", 1);
    size_t start, size;
    uint64_t steps = 1;
    for (;; steps++) {
        free(read_whole_file(JOURNAL, &start));
        commit_sample(writer, steps, 0, 1, 1 + steps % 5);
        if (start % SECTOR > SECTOR - HEADER + 8)
            break;
        REQUIRE(steps < 2000);
    }
    weir_writer_abort(writer);
    char *bytes = read_whole_file(JOURNAL, &size);
    memset(bytes + start, 0, SECTOR - start % SECTOR);
    write_bytes(JOURNAL, bytes, size);
    free(bytes);
    require_steps("run.bp", steps, WEIR_PEER_LOST);
}

static void copy_fixture(const char *from, const char *to)
{
    size_t size;
    char *bytes = read_whole_file(from, &size);
    write_bytes(to, bytes, size);
    free(bytes);
}

static void version_1_still_opens_and_is_carried_on(void **state)
{
    (void)state;
    copy_fixture(FIXTURE "run.bp", "run.bp");
    copy_fixture(FIXTURE JOURNAL, JOURNAL);
    require_steps("run.bp", 3, WEIR_PEER_LOST);
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, "run.bp?mode=append", NULL));
    commit_sample(writer, 3, 0, 1, 12);
    REQUIRE_OK(weir_writer_close(writer));
    require_steps("run.bp", 4, WEIR_END);

    weir_reader_t *reader;
    const weir_variable_t *variable;
    int16_t mesh[2];
    REQUIRE_OK(weir_reader_open(&reader, "run.bp", NULL));
    REQUIRE_OK(weir_seek(reader, 3));
    REQUIRE_OK(weir_read(reader, "mesh", WEIR_I16, NULL, mesh, sizeof mesh));
    REQUIRE(mesh[0] == 7 && mesh[1] == 9);
    REQUIRE_OK(weir_find_variable(reader, "T", &variable));
    REQUIRE_TEXT(variable->dimensions[1], "x");
    REQUIRE_TEXT(*(const char *const *)variable->attributes[0]->data, "K");
    REQUIRE_OK(weir_reader_close(reader));
}

typedef struct job {
    const char *location;
    uint64_t first, per_opening;
} job_t;

/* Some steps are larger than their slots, and some go straight to the file. */
static void write_without_end(weir_group_t group, int rank, int ranks, void *argument)
{
    const job_t *job = argument;
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = group;
    for (uint64_t step = job->first;;) {
        weir_writer_t *writer;
        REQUIRE_OK(weir_writer_open(&writer, job->location, &options));
        for (uint64_t i = 0; i < job->per_opening; i++) {
            commit_sample(writer, step, rank, ranks, step % 7 < 4 ? 5000 : 10);
            if (step++, rank == 0)
                tell_parent("%lu", (unsigned long)step);
        }
        REQUIRE_OK(weir_writer_close(writer));
    }
}

static void kill_and_carry_on(const char *location, uint64_t per_opening)
{
    enum { RANKS = 2, KILLS = 12 };
    uint64_t seed = per_opening;
    job_t job = {location, 0, per_opening};
    enter_subfolder();
    for (int kill = 0; kill < KILLS; kill++) {
        child_t ranks[RANKS];
        spawn_ranks(ranks, RANKS, write_without_end, &job);
        const char *line = next_line(ranks);
        REQUIRE(line);
        uint64_t committed = strtoull(line, NULL, 10);
        usleep((useconds_t)random_below(&seed, 2000));
        /* Stopped first, so that none lives to complain of another's death. */
        for (int rank = 0; rank < 2 * RANKS; rank++)
            signal_child(&ranks[rank % RANKS], rank < RANKS ? SIGSTOP : SIGKILL);
        weir_status_t ending;
        job.first = check_sample("run.bp", &ending);
        REQUIRE(job.first >= committed && (ending == WEIR_PEER_LOST || ending == WEIR_END));
    }
}

static void a_kill_loses_no_committed_step(void **state)
{
    (void)state;
    kill_and_carry_on("run.bp?mode=append", UINT64_MAX);
    kill_and_carry_on("run.bp?mode=append&subfiles=2", UINT64_MAX);
    /* As ADIOS 1 programs do, these close the file after each step. */
    kill_and_carry_on("run.bp?mode=append", 1);
    kill_and_carry_on("run.bp?mode=append&subfiles=2", 1);
    kill_and_carry_on("run.bp?mode=append&index=commit", 20);
    kill_and_carry_on("run.bp?mode=append&index=commit&subfiles=2", 20);
}

static void index_commit_lets_go_of_the_file_between_steps(void **state)
{
    (void)state;
    weir_writer_t *first = begin_sample("run.bp?index=commit", 3), *second;
    require_steps("run.bp", 3, WEIR_TIMEOUT);
    REQUIRE(access(JOURNAL, F_OK) != 0);
    REQUIRE_EQUAL(entries_in("."), 2); /* the file, and its writer's presence */

    REQUIRE_OK(weir_writer_open(&second, "run.bp?mode=append", NULL));
    REQUIRE_ERROR(weir_commit(first), WEIR_BUSY, "another writer");
    commit_sample(second, 3, 0, 1, 12);
    REQUIRE_OK(weir_writer_close(second));
    REQUIRE_OK(weir_write(first, "step", WEIR_U64, NULL, &(uint64_t){99}));
    REQUIRE_ERROR(weir_commit(first), WEIR_BUSY, "changed or removed");
    REQUIRE_OK(weir_writer_close(first));
    require_steps("run.bp", 4, WEIR_END);
    REQUIRE_EQUAL(entries_in("."), 1);
}

static void overfill(void *location)
{
    static double large[1 << 17];
    weir_writer_t *writer = begin_sample(location, 2);
    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){sizeof large / 2, sizeof large / 2}) == 0);
    weir_box_t box = {1, {COUNT_OF(large)}, {0}, {COUNT_OF(large)}};
    REQUIRE_STATUS(weir_write(writer, "large", WEIR_F64, &box, large),
                   strstr(location, "index") ? WEIR_OK : WEIR_FULL);
    REQUIRE_STATUS(weir_commit(writer), WEIR_FULL);
    commit_sample(writer, 2, 0, 1, 12);
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_step_with_no_room_harms_no_other(void **state)
{
    (void)state;
    static char *const locations[] = {"run.bp", "run.bp?index=commit"};
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        child_t child = spawn(overfill, locations[i]);
        join_child(&child);
        require_steps("run.bp", 3, WEIR_END);
    }
}

static void an_old_file_stays_until_the_first_commit(void **state)
{
    (void)state;
    REQUIRE_OK(weir_writer_close(begin_sample("run.bp?subfiles=1", 3)));
    weir_writer_t *writer = begin_sample("run.bp", 0);
    require_steps("run.bp", 3, WEIR_END);
    commit_sample(writer, 0, 0, 1, 12);
    require_steps("run.bp", 1, WEIR_TIMEOUT);
    REQUIRE_OK(weir_writer_close(writer));
    REQUIRE_EQUAL(entries_in("."), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_file_cut_short_anywhere_is_an_error),
        TEST(no_damaged_byte_crashes_a_reader),
        TEST(a_journal_gives_whole_steps_or_an_error),
        TEST(a_torn_header_ends_the_journal),
        TEST(version_1_still_opens_and_is_carried_on),
        TEST(a_kill_loses_no_committed_step),
        TEST(index_commit_lets_go_of_the_file_between_steps),
        TEST(a_step_with_no_room_harms_no_other),
        TEST(an_old_file_stays_until_the_first_commit),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
