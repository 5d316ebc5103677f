/* Collectives, among real processes. */
#include <string.h>

#include "base/group.h"
#include "base/memory.h"
#include "support/harness.h"

typedef struct job {
    void (*run)(const group_t *group);
} job_t;

static void run_rank(weir_group_t callers, int rank, int ranks, void *job)
{
    group_t group;
    REQUIRE_OK(group_open(&group, callers));
    REQUIRE(group.rank == rank && group.ranks == ranks);
    ((job_t *)job)->run(&group);
    group_close(&group);
}

/* With no group at all, and then with groups of several sizes. */
static void run_everywhere(void (*run)(const group_t *group))
{
    job_t job = {run};
    run_rank((weir_group_t){0}, 0, 1, &job);
    for (int ranks = 1; ranks <= 4; ranks++) {
        child_t children[4];
        spawn_ranks(children, ranks, run_rank, &job);
        join_children(children, ranks);
    }
}

static void agree_on_each_set_of_failures(const group_t *group)
{
    REQUIRE_OK(group_agree(group, WEIR_OK));
    for (int failing = 1; failing < 1 << group->ranks; failing++) {
        weir_status_t mine = WEIR_OK;
        if (failing >> group->rank & 1)
            mine = weir_fail((weir_status_t)(WEIR_CORRUPT + group->rank), "from %d", group->rank);
        int lowest = __builtin_ctz((unsigned)failing);
        char text[32] = "from 0";
        if (lowest > 0)
            snprintf(text, sizeof text, "rank %d: from %d", lowest, lowest);
        REQUIRE_ERROR(group_agree(group, mine), (weir_status_t)(WEIR_CORRUPT + lowest), text);
    }
}

static void every_rank_gets_the_failure_of_the_lowest(void **state)
{
    (void)state;
    run_everywhere(agree_on_each_set_of_failures);
}

static void share(const group_t *group)
{
    weir_buffer_t buffer = {0};
    bool root = group->rank == 0;
    weir_buffer_text(&buffer, root ? "root" : "something longer");
    REQUIRE_OK(group_share(group, root ? WEIR_OK : WEIR_IO, &buffer));
    REQUIRE(bytes_equal(buffer_contents(&buffer), (weir_bytes_t){"\5root", 6}));
    if (root)
        weir_buffer_clear(&buffer);
    REQUIRE_OK(group_share(group, WEIR_OK, &buffer));
    REQUIRE(buffer.size == 0);
    weir_status_t status = root ? weir_fail(WEIR_BUSY, "taken") : WEIR_OK;
    REQUIRE_ERROR(group_share(group, status, &buffer), WEIR_BUSY, "taken");
    buffer.failed = root;
    REQUIRE_STATUS(group_share(group, WEIR_OK, &buffer), WEIR_NO_MEMORY);
    weir_buffer_free(&buffer);
}

static void the_root_shares_its_bytes_or_its_failure(void **state)
{
    (void)state;
    run_everywhere(share);
}

static weir_bytes_t part_of(int rank, int round)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    return (weir_bytes_t){letters + rank % 20, (size_t)(round * (rank + round) % 5)};
}

static void gather(const group_t *group)
{
    gathered_t gathered = {0};
    for (int round = 0; round < 5; round++) {
        REQUIRE_OK(group_gather(group, part_of(group->rank, round), &gathered));
        for (int rank = 0; group->rank == 0 && rank < group->ranks; rank++)
            REQUIRE(bytes_equal(gathered.parts[rank], part_of(rank, round)));
    }
    gathered_free(&gathered);
}

static void the_root_gathers_parts_of_any_size(void **state)
{
    (void)state;
    run_everywhere(gather);
    child_t children[35]; /* enough for a tree of two levels, the last of them ragged */
    spawn_ranks(children, COUNT_OF(children), run_rank, &(job_t){gather});
    join_children(children, COUNT_OF(children));
}

static void a_table_without_a_size_is_refused(void **state)
{
    (void)state;
    group_t group;
    weir_collectives_t table = {0};
    REQUIRE_ERROR(group_open(&group, (weir_group_t){&table, 0}), WEIR_INVALID, "size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_rank_gets_the_failure_of_the_lowest),
        TEST(the_root_shares_its_bytes_or_its_failure),
        TEST(the_root_gathers_parts_of_any_size),
        TEST(a_table_without_a_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
