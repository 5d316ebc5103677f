/* Members subscribe and unsubscribe, and graphs are replaced, while every buffer is accounted for.
 * The first front end and the first back end stay throughout. */
#include "faults.h"
#include "seeds.h"

enum { FRONTS = 3, PLAYERS = 8, TAGS = 2, STEPS = 400 };

typedef struct note {
    uint64_t player, serial;
} note_t;

typedef struct player {
    actor_t *actor;
    subscription_t *stream; /* NULL while it is away */
    bool is_leaving;
    uint64_t sent[TAGS], heard[PLAYERS][TAGS];
    uint64_t asked, answered, visits;
} player_t;

typedef struct game {
    world_t *world;
    const char *const *graphs; /* two that it goes between */
    bool has_waves, has_kills, is_over;
    player_t players[PLAYERS];
} game_t;

static bool one_in(game_t *game, uint64_t odds)
{
    return random_below(&game->world->seed, odds) == 0;
}

static void hear_note(game_t *game, size_t hearer, uint32_t tag, weir_bytes_t data)
{
    const note_t *note = data.data;
    REQUIRE(data.size == sizeof *note);
    uint64_t *heard = &game->players[hearer].heard[note->player][tag];
    bool stays = hearer == 0 || hearer == FRONTS;
    if (hearer < FRONTS && !game->has_waves)
        (*heard)++; /* batches of two graphs may pass each other */
    else if (stays ? note->serial == *heard : note->serial >= *heard)
        *heard = note->serial + 1;
    else
        fail_msg("%zu heard %d from %d, and expected %d", hearer, (int)note->serial,
                 (int)note->player, (int)*heard);
}

static void hear(game_t *game, size_t index, const weir_tree_message_t *message)
{
    player_t *player = &game->players[index];
    if (message->kind == WEIR_TREE_QUESTION)
        REQUIRE_OK(back_reply(player->stream, message, &message->data));
    if (message->kind == WEIR_TREE_ANSWER) {
        REQUIRE(!weir_tree_set_has(message->missing, game->players[FRONTS].actor->member->id));
        player->answered += !message->more;
    } else if (index >= FRONTS) {
        hear_note(game, index, 0, message->data);
    } else {
        weir_tree_part_t part;
        for (weir_bytes_t rest = message->data; weir_tree_next_part(&rest, &part);)
            hear_note(game, index, message->tag, part.data);
    }
}

static void speak(game_t *game, size_t index)
{
    player_t *player = &game->players[index];
    uint32_t tag = index >= FRONTS && game->has_waves && one_in(game, 2);
    note_t note = {index, player->sent[tag]};
    casting_t casting = {{tag, {&note, sizeof note}},
                         .is_question = index < FRONTS && one_in(game, 2)};
    weir_status_t status = index < FRONTS ? front_cast(player->stream, &casting)
                                          : back_send(player->stream, NULL, casting.buffer);
    if (status == WEIR_BUSY)
        return;
    REQUIRE_OK(status);
    player->sent[tag]++;
    player->asked += casting.is_question;
}

static void propose(game_t *game, subscription_t *stream)
{
    char filters[200];
    snprintf(filters, sizeof filters, "%s ->", game->graphs[one_in(game, 2)]);
    propose_graph(stream, filters, UPSTREAM, 0);
}

static void come_back(player_t *player)
{
    memset(player->heard, 0, sizeof player->heard);
    REQUIRE_OK(member_subscribe(player->actor->member, "s", &player->stream));
}

static void take_turn(game_t *game, size_t index)
{
    player_t *player = &game->players[index];
    if (!player->stream && !game->is_over && one_in(game, 3))
        come_back(player);
    if (!player->stream)
        return;
    bool listens = !player->is_leaving || index < FRONTS;
    for (const weir_tree_message_t *message;
         listens && subscription_receive(player->stream, &message) == WEIR_OK;) {
        hear(game, index, message);
        weir_tree_release(message);
    }
    if (!player->is_leaving && !(game->is_over && index < FRONTS))
        speak(game, index);
    if (index == 0 && !game->is_over && subscription_confirm(player->stream) == WEIR_OK &&
        one_in(game, 10))
        propose(game, player->stream);
    if (player->is_leaving && player->answered == player->asked &&
        subscription_flush(player->stream) == WEIR_OK) {
        subscription_leave(player->stream);
        player->stream = NULL;
        player->is_leaving = false;
    }
}

static void step(game_t *game)
{
    for (size_t i = 0; i < PLAYERS; i++) {
        take_turn(game, i);
        world_prod(game->players[i].actor);
    }
    world_run(game->world, 1e-4 * (double)random_below(&game->world->seed, 40));
}

#define PLAY_UNTIL(game, condition)                                                                \
    for (double limit = (game)->world->now + 10; !(condition); step(game))                         \
    REQUIRE((game)->world->now < limit)

static void see_off(game_t *game, size_t index)
{
    player_t *player = &game->players[index];
    player->is_leaving = player->stream;
    PLAY_UNTIL(game, !player->is_leaving);
}

static bool has_heard_all(const game_t *game, size_t hearer, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (memcmp(game->players[hearer].heard[i], game->players[i].sent,
                   sizeof game->players[i].sent) != 0)
            return false;
    return true;
}

static actor_t *any_daemon(world_t *world)
{
    return world->actors.items[random_below(&world->seed, world->daemon_count)];
}

static void gather_players(game_t *game)
{
    world_t *world = game->world;
    for (uint64_t left = 1 + random_below(&world->seed, 3); left > 0; left--)
        world_plant(world, 12, (uint32_t[]){2, 0});
    world_run(world, 0.5);
    for (size_t i = 0; i < PLAYERS; i++)
        game->players[i].actor = world_attach(
            world, any_daemon(world), i < FRONTS ? WEIR_TREE_FRONT : WEIR_TREE_BACK, NULL, NULL);
    world_run(world, 0.5);
    come_back(&game->players[0]);
    come_back(&game->players[FRONTS]);
    propose(game, game->players[0].stream);
    world_run(world, 0.5);
}

static void play(game_t *game)
{
    gather_players(game);
    for (int i = 0; i < STEPS; i++) {
        step(game);
        size_t index = random_below(&game->world->seed, PLAYERS);
        actor_t *daemon = any_daemon(game->world);
        if (game->has_kills && one_in(game, 80) && daemon->node->settings.self.order != 7)
            world_kill(daemon);
        if (index != 0 && index != FRONTS && one_in(game, 40))
            see_off(game, index);
    }
    game->is_over = true;
    for (size_t i = PLAYERS - 1; i > 0; i--)
        if (i != FRONTS)
            see_off(game, i);
    const player_t *first = game->players;
    PLAY_UNTIL(game, has_heard_all(game, FRONTS, 0, FRONTS) && first->answered == first->asked);
    see_off(game, FRONTS);
    PLAY_UNTIL(game, has_heard_all(game, 0, FRONTS, PLAYERS));
    world_free(game->world);
}

static void play_with_waves(world_t *world)
{
    const char *graphs[] = {"SYNC_TAG_WAVE -> DATA_GATHER", "SYNC_TAG_WAVE -> DATA_GROUP"};
    play(&(game_t){world, graphs, .has_waves = true, .has_kills = world->seed % 2});
}

static void each_wave_and_cast_comes_once_through_churn_and_kills(void **state)
{
    (void)state;
    for_each_seed(6, play_with_waves);
}

static void play_with_batches(world_t *world)
{
    const char *graphs[] = {"\"SYNC_BATCH(5,3)\" -> DATA_GATHER",
                            "\"SYNC_BATCH(3)\" -> DATA_GATHER"};
    play(&(game_t){world, .graphs = graphs});
}

static void batches_lose_nothing_through_churn(void **state)
{
    (void)state;
    for_each_seed(6, play_with_batches);
}

/* All but the two who stay come, and leave again as soon as they have been counted. */
static void churn(game_t *game)
{
    for (size_t i = 0; i < PLAYERS; i++) {
        player_t *player = &game->players[i];
        if (i != 0 && i != FRONTS && !player->stream && one_in(game, 4)) {
            come_back(player);
        } else if (i != 0 && i != FRONTS && player->stream &&
                   subscription_confirm(player->stream) == WEIR_OK) {
            subscription_leave(player->stream);
            player->stream = NULL;
            player->visits++;
        }
        world_prod(player->actor);
    }
    world_run(game->world, 0.005);
}

static const weir_tree_message_t *receive_through_churn(game_t *game, size_t index)
{
    const weir_tree_message_t *message;
    double limit = game->world->now + 20;
    while (subscription_receive(game->players[index].stream, &message) != WEIR_OK) {
        REQUIRE(game->world->now < limit);
        churn(game);
    }
    return message;
}

static void send_large_buffers(world_t *world)
{
    static const char large[2 << 20];
    const char *graphs[] = {"SYNC_WAVE -> DATA_CONCAT", "SYNC_WAVE -> DATA_CONCAT"};
    game_t game = {world, .graphs = graphs};
    gather_players(&game);
    world->bandwidth = 40e6;
    subscription_t *front = game.players[0].stream, *back = game.players[FRONTS].stream;
    outgoing_t buffer = {0, {large, sizeof large}};

    REQUIRE_OK(front_cast(front, &(casting_t){buffer, .is_question = true}));
    const weir_tree_message_t *message = receive_through_churn(&game, FRONTS);
    REQUIRE_OK(back_reply(back, message, &message->data));
    weir_tree_release(message);
    for (int i = 0; i < 2; i++) { /* the answer, and then a wave */
        message = receive_through_churn(&game, 0);
        REQUIRE(message->data.size == sizeof large);
        weir_tree_release(message);
        if (i == 0)
            REQUIRE_OK(back_send(back, NULL, buffer));
    }
    /* Nor are the newcomers starved. */
    uint64_t visits = game.players[1].visits;
    for (double limit = world->now + 2 * TIMEOUT; game.players[1].visits < visits + 5; churn(&game))
        REQUIRE(world->now < limit);
    world_free(world);
}

static void steady_churn_starves_no_large_buffer(void **state)
{
    (void)state;
    for_each_seed(3, send_large_buffers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wave_and_cast_comes_once_through_churn_and_kills),
        cmocka_unit_test(steady_churn_starves_no_large_buffer),
        cmocka_unit_test(batches_lose_nothing_through_churn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
