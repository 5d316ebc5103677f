#include "faults.h"

#include <stdlib.h>

/* As often near the top as among the many. A domain keeps its last heir. */
static actor_t *pick_daemon(world_t *world)
{
    for (;;) {
        actor_t *actor = world->actors.items[random_below(&world->seed, world->daemon_count)];
        const node_t *node = actor->node;
        uint64_t odds = actor->is_leaf ? world->daemon_count / 4 + 1 : 1;
        if (!actor->machine || node->settings.self.order == 7 ||
            random_below(&world->seed, odds) > 0)
            continue;
        uint32_t domain, order;
        for (uint64_t steps = random_below(&world->seed, 4);
             steps > 0 && node_parent(actor->node, &domain, &order) && order != 7; steps--) {
            for (size_t i = 0; i < world->daemon_count; i++) {
                const acquaintance_t *its = &world->actors.items[i]->node->settings.self;
                if (its->domain == domain && its->order == order && world->actors.items[i]->machine)
                    actor = world->actors.items[i];
            }
        }
        return actor;
    }
}

static void pause_a_little(world_t *world)
{
    world_run(world, 1e-4 * (double)random_below(&world->seed, 100));
}

void require_one_tree(const world_t *world)
{
    size_t roots = 0, managers = 0;
    for (size_t i = 0; i < world->daemon_count; i++) {
        const actor_t *actor = world->actors.items[i];
        roots += actor->machine && !actor->node->seeker.parent;
        managers += actor->machine && actor->node->is_manager;
    }
    REQUIRE(roots == 1 && managers == world->domain_count);
}

void survive_kills(summing_t *summing, int rounds, uint64_t burst)
{
    world_t *world = summing->world;
    for (int round = 0; round < rounds; round++) {
        summing_allow(summing, burst, burst);
        for (uint64_t kills = 1 + random_below(&world->seed, 2); kills > 0; kills--) {
            pause_a_little(world);
            world_kill(pick_daemon(world));
        }
        if (random_below(&world->seed, 2))
            world_kill(
                summing->backs[1 + random_below(&world->seed, summing->back_count - 1)].actor);
        summing_allow(summing, burst, burst);
        if (round % 2 == 0)
            world_run(world, 0.05);
        else
            RUN_UNTIL(world, summing_is_done(summing));
    }
    RUN_UNTIL(world, summing_is_done(summing));
    world_run(world, 2);
    REQUIRE(summing->waves == summing->waves_wanted && summing->short_answers == 0);
    for (size_t i = 0; i < summing->back_count; i++) {
        const summer_t *back = &summing->backs[i];
        REQUIRE(!back->actor->machine ||
                (is_alive(back) && back->last_missed == 0 && !back->has_skipped_a_cast &&
                 back->next_cast == summing->casts_wanted));
    }
    require_one_tree(world);
}

static void cut_off(summing_t *summing)
{
    world_t *world = summing->world;
    size_t first = strtoul(pick_daemon(world)->address, NULL, 10);
    size_t count =
        1 + random_below(&world->seed, random_below(&world->seed, 2) ? 3 : world->daemon_count / 2);
    for (size_t i = first; i < MIN(first + count, world->daemon_count); i++)
        world->actors.items[i]->is_cut_off = true;
    /* A member is on its first daemon's host. */
    for (size_t i = world->daemon_count; i < world->actors.count; i++) {
        actor_t *actor = world->actors.items[i];
        if (actor->machine)
            actor->is_cut_off =
                world->actors.items[strtoul(actor->member->refuges.items[0], NULL, 10)]->is_cut_off;
    }
    world_cut(world);
}

void survive_partitions(summing_t *summing, int rounds, uint64_t burst)
{
    world_t *world = summing->world;
    for (int round = 0; round < rounds; round++) {
        summing_allow(summing, burst, burst);
        pause_a_little(world);
        cut_off(summing);
        summing_allow(summing, burst, burst);
        world_run(world, TIMEOUT * (double)random_below(&world->seed, 40) / 10);
        for (size_t i = 0; i < world->actors.count; i++)
            world->actors.items[i]->is_cut_off = false;
        world_run(world, TIMEOUT * (double)random_below(&world->seed, 20) / 10);
    }
    world_run(world, 4 * TIMEOUT);
    require_one_tree(world);
    if (!is_alive(&summing->front))
        return;
    summing_allow(summing, 1, 2);
    RUN_UNTIL(world, summing_is_done(summing));
    size_t survivors = 0;
    for (size_t i = 0; i < summing->back_count; i++)
        survivors += is_alive(&summing->backs[i]);
    REQUIRE(summing->last_count == survivors);
}
