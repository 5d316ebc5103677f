/* The layout as the directory stores it, and the placement that all versions must agree on. */
#include "store/layout.h"

#include "support/checks.h"

static const unsigned char VERSION_1[] = {
    'P', 'O', 'O', 'L', 1,                      /* magic and version */
    9,   0,   0,   0,   0, 0, 0, 0,             /* identity */
    5,   0,   0,   0,   2, 0, 0, 0, 3,          /* epoch, replicas and members */
    11,  0,   0,   0,   0, 0, 0, 0, 0,    3,    /* seat 0: settled and wanted */
    13,  0,   0,   0,   0, 0, 0, 0, 1,    5,    /* seat 1: settled and dead */
    15,  0,   0,   0,   0, 0, 0, 0, 0xe8, 7, 2, /* seat 1000: wanted */
};

static layout_t layout;

static void version_1_is_read_and_written(void **state)
{
    (void)state;
    REQUIRE_OK(pool_layout_decode(&layout, (weir_bytes_t){VERSION_1, sizeof VERSION_1}));
    REQUIRE(layout.epoch == 5 && layout.replicas == 2 && layout.members[2].seat == 1000);
    REQUIRE(layout_find(&layout, 13) < 0 && layout_find(&layout, 15) == 2);
    REQUIRE(layout_is_moving(&layout));
    for (size_t size = 5; size < sizeof VERSION_1; size++)
        REQUIRE_STATUS(pool_layout_decode(&layout, (weir_bytes_t){VERSION_1, size}), WEIR_CORRUPT);

    REQUIRE_OK(pool_layout_decode(&layout, (weir_bytes_t){VERSION_1, sizeof VERSION_1}));
    weir_buffer_t written = {0};
    pool_layout_encode(&layout, &written);
    static layout_t again;
    REQUIRE_OK(pool_layout_decode(&again, buffer_contents(&written)));
    REQUIRE(again.count == 3 && again.members[1].dead && !again.members[2].settled);
    written.data[4] = 2;
    REQUIRE_ERROR(pool_layout_decode(&again, buffer_contents(&written)), WEIR_UNSUPPORTED, "later");
    weir_buffer_free(&written);
}

static void shards_spread_evenly_and_move_only_to_a_newcomer(void **state)
{
    (void)state;
    static applicant_t applicants[24];
    static uint16_t primaries[HASHED_SHARDS];
    layout = (layout_t){0};
    for (size_t count = 1; count <= COUNT_OF(applicants); count++) {
        applicants[count - 1] = (applicant_t){.id = count, .seat = WEIR_ANY_SEAT, .replicas = 2};
        REQUIRE(layout_admit(&layout, applicants, count, 1));
        layout_settle(&layout);
        size_t moved = 0;
        for (unsigned shard = 0; shard < HASHED_SHARDS; shard++) {
            uint16_t holders[WEIR_SEATS];
            bool orphaned;
            REQUIRE_EQUAL(layout_holders(&layout, shard, holders, &orphaned), MIN(count, 2));
            REQUIRE(holders[0] == primaries[shard] || holders[0] == count - 1);
            moved += holders[0] == count - 1;
            primaries[shard] = holders[0];
        }
        REQUIRE_AT_MOST(moved * count, 1.25 * HASHED_SHARDS);
        REQUIRE_AT_MOST(0.75 * HASHED_SHARDS, moved * count);
    }
}

/* Seats are few, so that members often stand beside their successors. */
static void make_at_random(uint64_t *seed)
{
    static const uint32_t replicas[] = {1, 2, 3, WEIR_EVERY_MEMBER};
    layout.replicas = replicas[random_below(seed, COUNT_OF(replicas))];
    layout.count = 1 + random_below(seed, 12);
    for (size_t i = 0; i < layout.count; i++) {
        bool dead = random_below(seed, 3) == 0;
        layout.members[i] = (placed_t){i + 1, (uint16_t)random_below(seed, 10), .dead = dead};
        layout.members[i].settled = dead || random_below(seed, 3);
        layout.members[i].wanted = !dead && random_below(seed, 3);
    }
}

static void a_members_own_view_agrees_with_the_whole_placement(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        make_at_random(&seed);
        unsigned shard = (unsigned)random_below(&seed, HASHED_SHARDS);
        shard = round % 4 ? shard : HASHED_SHARDS + shard % 10;
        uint16_t placed[2 * WEIR_SEATS];
        bool orphaned;
        size_t count = layout_holders(&layout, shard, placed, &orphaned);
        REQUIRE(layout_primary(&layout, shard) == (count ? placed[0] : -1));
        count += layout_heirs(&layout, shard, placed + count);
        unsigned involved = 0;
        for (size_t i = 0; i < count; i++)
            involved |= 1u << placed[i];
        for (size_t i = 0; i < layout.count; i++)
            REQUIRE_EQUAL(layout_involves(&layout, shard, i), involved >> i & 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(version_1_is_read_and_written),
        TEST(shards_spread_evenly_and_move_only_to_a_newcomer),
        TEST(a_members_own_view_agrees_with_the_whole_placement),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
