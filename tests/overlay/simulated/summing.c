#include "summing.h"

#include <stdlib.h>

static uint64_t value_of(weir_tree_id_t id, uint64_t turn)
{
    uint64_t state = id * 31 + turn;
    return random_next(&state);
}

bool is_alive(const summer_t *summer)
{
    return summer->actor->machine && summer->actor->member->end == WEIR_OK;
}

static void hear_cast(summer_t *back, const weir_tree_message_t *cast)
{
    uint64_t turn = *(const uint64_t *)cast->data.data;
    REQUIRE(turn >= back->next_cast && (cast->kind == WEIR_TREE_QUESTION) == turn % 2);
    back->has_skipped_a_cast |= turn > back->next_cast;
    back->next_cast = turn + 1;
    uint64_t values[] = {value_of(back->id, turn), turn};
    if (cast->kind == WEIR_TREE_QUESTION)
        REQUIRE_OK(back_reply(back->stream, cast, &(weir_bytes_t){values, sizeof values}));
}

static void act_as_back(actor_t *actor)
{
    summer_t *back = actor->program;
    if (!back->stream || actor->member->end != WEIR_OK)
        return;
    back->id = actor->member->id;
    for (const weir_tree_message_t *cast; subscription_receive(back->stream, &cast) == WEIR_OK;) {
        hear_cast(back, cast);
        weir_tree_release(cast);
    }
    for (; back->next_wave < back->summing->waves_wanted; back->next_wave++) {
        uint64_t values[] = {value_of(back->id, back->next_wave), back->next_wave};
        weir_status_t status =
            back_send(back->stream, &back->next_wave, (outgoing_t){0, {values, sizeof values}});
        if (status == WEIR_BUSY)
            break;
        REQUIRE(status == WEIR_OK || status == WEIR_CANCELLED);
    }
}

static void check_sum(summing_t *summing, const weir_tree_message_t *result)
{
    uint64_t count = weir_tree_set_size(result->from);
    REQUIRE(result->weight == count && !sets_meet(result->from, result->missing));
    REQUIRE(count + weir_tree_set_size(result->missing) == summing->back_count);
    if (count == 0)
        return;
    const uint64_t *sums = result->data.data;
    uint64_t turn = sums[1] / count, expected = 0;
    REQUIRE(result->data.size == 16 && sums[1] % count == 0 && !result->more);
    REQUIRE(result->kind == WEIR_TREE_ANSWER || turn == result->number);
    for (size_t i = 0; i < result->from.range_count; i++)
        for (uint64_t j = 0; j < result->from.ranges[i].count; j++)
            expected += value_of(result->from.ranges[i].first + j, turn);
    REQUIRE(sums[0] == expected);
}

static void hear_result(summing_t *summing, const weir_tree_message_t *result)
{
    check_sum(summing, result);
    bool lacks_a_survivor = false;
    for (size_t i = 0; i < summing->back_count && result->missing.range_count > 0; i++) {
        summer_t *back = &summing->backs[i];
        if (!weir_tree_set_has(result->missing, back->id))
            continue;
        lacks_a_survivor |= is_alive(back);
        if (result->kind == WEIR_TREE_WAVE)
            back->last_missed = result->number + 1;
    }
    if (result->kind == WEIR_TREE_ANSWER) {
        summing->answers++;
        summing->short_answers += lacks_a_survivor;
        return;
    }
    REQUIRE(result->number >= summing->front.next_wave);
    summing->front.next_wave = result->number + 1;
    summing->waves++;
    summing->last_count = result->weight;
}

static void act_as_front(actor_t *actor)
{
    summer_t *front = actor->program;
    if (!front->stream || actor->member->end != WEIR_OK)
        return;
    for (const weir_tree_message_t *result;
         subscription_receive(front->stream, &result) == WEIR_OK;) {
        hear_result(front->summing, result);
        weir_tree_release(result);
    }
    for (; front->next_cast < front->summing->casts_wanted; front->next_cast++) {
        casting_t casting = {{0, {&front->next_cast, 8}}, .is_question = front->next_cast % 2};
        weir_status_t status = front_cast(front->stream, &casting);
        if (status == WEIR_BUSY)
            break;
        REQUIRE_OK(status);
    }
}

static void enlist(summing_t *summing, summer_t *summer, const actor_t *daemon, bool is_front)
{
    *summer = (summer_t){.summing = summing};
    summer->actor =
        world_attach(summing->world, daemon, is_front ? WEIR_TREE_FRONT : WEIR_TREE_BACK,
                     is_front ? act_as_front : act_as_back, summer);
    REQUIRE_OK(member_subscribe(summer->actor->member, "sums", &summer->stream));
}

void summing_start(summing_t *summing, world_t *world, const actor_t *front_daemon)
{
    *summing = (summing_t){.world = world, .backs = calloc(world->daemon_count, sizeof(summer_t))};
    REQUIRE(summing->backs);
    world_run(world, 0.2);
    for (size_t i = 0; i < world->daemon_count; i++)
        if (world->actors.items[i]->is_leaf)
            enlist(summing, &summing->backs[summing->back_count++], world->actors.items[i], false);
    world_run(world, 0.02); /* so that no back end is the second at its daemon */
    enlist(summing, &summing->front, front_daemon, true);

    propose_graph(summing->front.stream, "SYNC_WAVE -> \"DATA_SUM(u64)\" ->", UPSTREAM,
                  summing->back_count);
    RUN_UNTIL(world, summing->front.stream->view.open);
    world_run(world, 0.2);
}

void summing_allow(summing_t *summing, uint64_t waves, uint64_t casts)
{
    summing->waves_wanted += waves;
    summing->casts_wanted += casts;
    for (size_t i = 0; i < summing->back_count; i++)
        world_prod(summing->backs[i].actor);
    world_prod(summing->front.actor);
}

bool summing_is_done(const summing_t *summing)
{
    return summing->front.next_wave == summing->waves_wanted &&
           summing->answers == summing->casts_wanted / 2;
}

void summing_free(summing_t *summing)
{
    world_free(summing->world);
    free(summing->backs);
}
