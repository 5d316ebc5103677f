/* Seeded kills and partitions. */
#include "faults.h"
#include "seeds.h"

static void plant_small_domains(world_t *world, summing_t *summing)
{
    for (uint64_t left = 1 + random_below(&world->seed, 4); left > 0; left--)
        world_plant(world, 16 + random_below(&world->seed, 20),
                    (uint32_t[]){2 + (uint32_t)random_below(&world->seed, 4), 0});
    summing_start(summing, world,
                  world->actors.items[random_below(&world->seed, world->daemon_count)]);
}

static void kill_in_small_domains(world_t *world)
{
    summing_t summing;
    plant_small_domains(world, &summing);
    survive_kills(&summing, 4, 6);
    summing_free(&summing);
}

static void survivors_of_kills_are_counted_once(void **state)
{
    (void)state;
    for_each_seed(40, kill_in_small_domains);
}

static void partition_small_domains(world_t *world)
{
    summing_t summing;
    plant_small_domains(world, &summing);
    survive_partitions(&summing, 3, 6);
    summing_free(&summing);
}

static void sums_stay_right_through_partitions(void **state)
{
    (void)state;
    for_each_seed(40, partition_small_domains);
}

static void abuse_1024_daemons(world_t *world)
{
    world_plant(world, 1024, (uint32_t[]){16, 32, 0});
    summing_t summing;
    summing_start(&summing, world, world->actors.items[0]);
    REQUIRE(summing.back_count == 495 + 17);
    survive_kills(&summing, 4, 2);
    survive_partitions(&summing, 2, 2);
    summing_free(&summing);
}

static void a_tree_of_1_16_512_495_survives_both(void **state)
{
    (void)state;
    for_each_seed(2, abuse_1024_daemons);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(survivors_of_kills_are_counted_once),
        cmocka_unit_test(sums_stay_right_through_partitions),
        cmocka_unit_test(a_tree_of_1_16_512_495_survives_both),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
