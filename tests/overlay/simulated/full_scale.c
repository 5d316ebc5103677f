/* 100,000 leaves, simulated. It prints what the root has to bear. */
#include <stdlib.h>

#include "faults.h"
#include "overlay/node/inside.h"

enum { FANOUT = 32, WAVES_COUNTED = 3 };

/* Of ids, which is all that a daemon keeps about those below it. */
static size_t count_ranges(const node_t *node)
{
    size_t ranges = 0;
    FOR_EACH_VALUE (const stream_t, stream, node->streams) {
        ranges += stream->view.backs.ranges.count + stream->view.lost.ranges.count +
                  stream->census.backs.ranges.count;
        FOR_EACH_VALUE (const share_t, share, stream->shares)
            ranges += share->backs.ranges.count + share->fronts.ranges.count;
    }
    return ranges;
}

static void the_root_bears_only_its_fanout(void **state)
{
    (void)state;
    world_t world = {.seed = 7};
    world_plant(&world, 1 + 32 + 1024 + 32768 + 100000, (uint32_t[]){FANOUT, 0});
    const actor_t *root = world.actors.items[0];
    summing_t summing;
    summing_start(&summing, &world, root);
    REQUIRE(summing.back_count == 100000);
    uint64_t at_start = root->records;
    summing_allow(&summing, WAVES_COUNTED, 0);
    RUN_UNTIL(&world, summing_is_done(&summing));
    REQUIRE(summing.last_count == 100000);
    uint64_t for_a_wave = (root->records - at_start) / WAVES_COUNTED;
    printf("the root has %zu links and %zu ranges of ids; it got %llu records at the start, and "
           "%llu for each wave\n",
           root->node->peers.count, count_ranges(root->node), (unsigned long long)at_start,
           (unsigned long long)for_a_wave);
    REQUIRE(root->node->peers.count <= FANOUT + 1 && count_ranges(root->node) <= 4 * FANOUT);
    REQUIRE(at_start <= 32 * FANOUT && for_a_wave <= FANOUT + 1);

    survive_kills(&summing, 1, 1);
    survive_partitions(&summing, 1, 1);
    summing_free(&summing);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_root_bears_only_its_fanout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
