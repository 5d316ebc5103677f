/* A back end joins a busy stream during a fault. Whoever is not told of a failure misses nothing,
 * and nobody sees a gap. */
#include "seeds.h"
#include "support/allocations.h"

enum { FRONT, LATE, PLAYERS = 4, STEPS = 24 };
enum { FIRST_DOMAIN = 1, LATER_DOMAINS = 6, ALL_DOMAINS = 7 };

typedef struct note {
    uint64_t player, serial;
} note_t;

typedef struct player {
    struct game *game;
    actor_t *actor;
    subscription_t *stream;
    uint64_t allowed, sent, heard[PLAYERS];
    uint64_t asked, answered;
    bool numbers_its_waves;
} player_t;

typedef struct game {
    world_t *world;
    actor_t *victim;
    player_t players[PLAYERS];
} game_t;

static uint64_t daemons_starved, members_starved;

static bool is_refused(void)
{
    return world_refuses_allocation();
}

static bool is_well(const player_t *player)
{
    return player->actor && player->actor->machine &&
           member_status(player->actor->member) == WEIR_OK;
}

static void hear_note(player_t *player, weir_bytes_t data)
{
    const note_t *note = data.data;
    REQUIRE(data.size == sizeof *note);
    uint64_t *heard = &player->heard[note->player];
    bool may_begin_anywhere = player == &player->game->players[LATE] && *heard == 0;
    if (note->serial != *heard && !may_begin_anywhere)
        fail_msg("%td heard %d from %d, and expected %d", player - player->game->players,
                 (int)note->serial, (int)note->player, (int)*heard);
    *heard = note->serial + 1;
}

static void hear(player_t *player, const weir_tree_message_t *message)
{
    if (message->kind == WEIR_TREE_ANSWER) {
        for (size_t i = LATE + 1; i < PLAYERS; i++) {
            const player_t *back = &player->game->players[i];
            REQUIRE(!is_well(back) || weir_tree_set_has(message->from, back->actor->member->id) ||
                    back->actor->member->lonely_since < INFINITY);
        }
        player->answered++;
    } else if (message->kind == WEIR_TREE_WAVE) {
        weir_tree_part_t part;
        for (weir_bytes_t rest = message->data; weir_tree_next_part(&rest, &part);)
            hear_note(player, part.data);
    } else {
        hear_note(player, message->data);
    }
    while (message->kind == WEIR_TREE_QUESTION && is_well(player) &&
           back_reply(player->stream, message, &message->data) == WEIR_NO_MEMORY)
        continue;
}

static void speak(player_t *player)
{
    note_t note = {(uint64_t)(player - player->game->players), player->sent};
    uint64_t wave = 2 + note.serial;
    casting_t casting = {{0, {&note, sizeof note}},
                         .is_question = note.player == FRONT && note.serial % 3 == 0};
    weir_status_t status =
        note.player == FRONT
            ? front_cast(player->stream, &casting)
            : back_send(player->stream, player->numbers_its_waves ? &wave : NULL, casting.buffer);
    REQUIRE(status == WEIR_OK || status == WEIR_BUSY || status == WEIR_NO_MEMORY ||
            status == WEIR_PEER_LOST);
    player->sent += status == WEIR_OK;
    player->asked += status == WEIR_OK && casting.is_question;
}

static void act(actor_t *actor)
{
    player_t *player = actor->program;
    if (!player->stream)
        return;
    for (const weir_tree_message_t *message;
         subscription_receive(player->stream, &message) == WEIR_OK;) {
        hear(player, message);
        weir_tree_release(message);
    }
    if (player->sent < player->allowed)
        speak(player);
}

/* `domains` has a bit for each. */
static actor_t *daemon_among(world_t *world, unsigned domains)
{
    for (;;) {
        actor_t *daemon = world->actors.items[random_below(&world->seed, world->daemon_count)];
        if (daemon->machine && domains >> daemon->node->settings.self.domain & 1)
            return daemon;
    }
}

static void enlist(game_t *game, size_t index, unsigned domains)
{
    player_t *player = &game->players[index];
    player->game = game;
    player->actor = world_attach(game->world, daemon_among(game->world, domains),
                                 index == FRONT ? WEIR_TREE_FRONT : WEIR_TREE_BACK, act, player);
    REQUIRE_OK(member_subscribe(player->actor->member, "notes", &player->stream));
}

static void plant(world_t *world)
{
    for (size_t domain = 0; domain < 3; domain++)
        world_plant(world, 2 + random_below(&world->seed, 2), (uint32_t[]){2, 0});
    world_run(world, 0.2);
}

static void begin(game_t *game, unsigned domains)
{
    world_t *world = game->world;
    plant(world);
    for (size_t i = 0; i < PLAYERS; i++)
        if (i != LATE)
            enlist(game, i, domains);
    propose_graph(game->players[FRONT].stream, "SYNC_WAVE -> DATA_GATHER ->", UPSTREAM,
                  PLAYERS - 2);
    RUN_UNTIL(world, game->players[FRONT].stream->view.open);
}

static void strike(game_t *game)
{
    world_t *world = game->world;
    game->victim = world->actors.items[random_below(&world->seed, world->actors.count)];
    if (game->victim->node && random_below(&world->seed, 4) == 0) {
        world_kill(game->victim);
        return;
    }
    game->victim->to_grant = random_below(&world->seed, 40);
    game->victim->to_refuse = (uint64_t[]){1, 1, 3, 20}[random_below(&world->seed, 4)];
}

/* A real daemon too goes on for a little while, until its program looks. */
static void step(game_t *game, uint64_t more)
{
    world_t *world = game->world;
    for (size_t i = 0; i < PLAYERS; i++) {
        game->players[i].allowed = game->players[i].sent + more;
        if (game->players[i].actor)
            world_prod(game->players[i].actor);
    }
    world_run(world, 1e-4 * (double)random_below(&world->seed, 20));
    actor_t *victim = game->victim;
    if (victim && victim->node && victim->machine && victim->machine->starved &&
        random_below(&world->seed, 4) == 0) {
        daemons_starved++;
        world_dismiss(victim);
    }
}

/* Each back end leaves once its buffers have been taken, or the longest would never be whole. */
static bool winds_down(game_t *game)
{
    step(game, 0);
    player_t *front = &game->players[FRONT];
    if (!is_well(front))
        return true;
    if (subscription_flush(front->stream) != WEIR_OK || front->answered < front->asked)
        return false;
    bool is_over = true;
    for (player_t *back = front + 1; back < front + PLAYERS; back++) {
        if (is_well(back) && subscription_flush(back->stream) == WEIR_OK) {
            REQUIRE(front->heard[back - front] == back->sent);
            REQUIRE(back->heard[FRONT] == front->sent || back == &game->players[LATE]);
            world_dismiss(back->actor);
        }
        is_over &= !is_well(back);
    }
    return is_over;
}

static void join_during_a_strike(world_t *world)
{
    game_t game = {.world = world};
    begin(&game, ALL_DOMAINS);
    uint64_t joins = random_below(&world->seed, STEPS / 2);
    uint64_t strikes = random_below(&world->seed, STEPS / 2);
    for (uint64_t i = 0; i < STEPS; i++) {
        if (i == joins)
            enlist(&game, LATE, ALL_DOMAINS);
        if (i == strikes)
            strike(&game);
        step(&game, 2);
    }
    RUN_UNTIL(world, winds_down(&game));
    if (game.victim->member && game.victim->machine && game.victim->machine->starved) {
        members_starved++;
        REQUIRE(subscription_flush(((player_t *)game.victim->program)->stream) == WEIR_NO_MEMORY);
    }
    world_free(world);
}

static void nothing_is_lost_to_a_kill_or_a_lack_of_memory(void **state)
{
    (void)state;
    for_each_seed(1500, join_during_a_strike);
    REQUIRE(getenv("SEED") || (daemons_starved > 100 && members_starved > 100));
}

/* The root admits the newcomer before it notices the cut. The others, who have not heard of that
 * and miss nobody, go on with the same waves under a root of their own. */
static void join_across_a_cut(game_t *game)
{
    world_t *world = game->world;
    begin(game, LATER_DOMAINS);
    step(game, 2);
    for (size_t i = 0; i < world->daemon_count; i++) {
        actor_t *daemon = world->actors.items[i];
        daemon->is_cut_off = daemon->node->settings.self.domain == 0;
    }
    world_cut(world);
    enlist(game, LATE, FIRST_DOMAIN);
    for (double end = world->now + 2 * TIMEOUT; world->now < end; world_run(world, 0.1))
        step(game, 2);
    step(game, 0);
    REQUIRE(game->players[LATE].sent > 0 && game->players[FRONT].heard[LATE + 1] > 40);
    /* As when the root is slow to admit it again, and the waves go on meanwhile. */
    player_t *late = &game->players[LATE];
    record_t done = {.kind = RECORD_DONE, .stream = late->stream->key, .number = 20};
    if (random_below(&world->seed, 2))
        REQUIRE(late->actor->machine->receive(late->actor->machine,
                                              late->actor->member->seeker.parent, &done));
    for (size_t i = 0; i < world->actors.count; i++)
        world->actors.items[i]->is_cut_off = false;
    world_run(world, 4 * TIMEOUT);
    REQUIRE(is_well(&game->players[FRONT]) && is_well(&game->players[LATE]));
}

static void send_across_a_cut(world_t *world)
{
    game_t game = {.world = world};
    join_across_a_cut(&game);
    RUN_UNTIL(world, winds_down(&game));
    world_free(world);
}

static void contribute_across_a_cut(world_t *world)
{
    game_t game = {.world = world, .players[LATE].numbers_its_waves = true};
    join_across_a_cut(&game);
    REQUIRE(game.players[FRONT].heard[LATE] < game.players[LATE].sent);
    REQUIRE(subscription_own_up(game.players[LATE].stream) == WEIR_CANCELLED);
    world_free(world);
}

static void a_newcomer_that_no_front_end_knew_of_loses_nothing(void **state)
{
    (void)state;
    for_each_seed(20, send_across_a_cut);
}

static void a_newcomer_is_told_if_waves_that_it_numbered_have_gone(void **state)
{
    (void)state;
    for_each_seed(5, contribute_across_a_cut);
}

/* The back end's first try to attach elsewhere meets silence, so the front end is there first. */
static void cast_as_the_root_dies(world_t *world)
{
    game_t game = {.world = world};
    player_t *front = &game.players[FRONT], *back = &game.players[LATE + 1];
    plant(world);
    back->game = &game;
    back->actor = world_attach(world, world->actors.items[0], WEIR_TREE_BACK, act, back);
    REQUIRE_OK(member_subscribe(back->actor->member, "notes", &back->stream));
    world_run(world, 0.2);
    world_kill(world->actors.items[0]);
    back->actor->is_cut_off = true;
    world_run(world, 0.02);
    back->actor->is_cut_off = false;
    enlist(&game, FRONT, LATER_DOMAINS);
    subscription_propose(front->stream, NULL);
    front->allowed = 1;
    RUN_UNTIL(world, front->answered == 1);
    REQUIRE(back->heard[FRONT] == 1);
    world_free(world);
}

static void a_new_root_waits_for_those_of_a_stream_that_it_never_knew(void **state)
{
    (void)state;
    for_each_seed(20, cast_as_the_root_dies);
}

int main(void)
{
    setenv("WEIR_LOG", "off", 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_lost_to_a_kill_or_a_lack_of_memory),
        cmocka_unit_test(a_newcomer_that_no_front_end_knew_of_loses_nothing),
        cmocka_unit_test(a_newcomer_is_told_if_waves_that_it_numbered_have_gone),
        cmocka_unit_test(a_new_root_waits_for_those_of_a_stream_that_it_never_knew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
