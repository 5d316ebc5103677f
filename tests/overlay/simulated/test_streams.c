/* Rules of the protocol that are easier to see with the clock in hand. */
#include <stdlib.h>

#include "faults.h"

static actor_t *daemon_at(const world_t *world, uint32_t domain, uint32_t order)
{
    for (size_t i = 0; i < world->daemon_count; i++) {
        const acquaintance_t *its = &world->actors.items[i]->node->settings.self;
        if (its->domain == domain && its->order == order)
            return world->actors.items[i];
    }
    fail_msg("there is no daemon %u in domain %u", order, domain);
}

static actor_t *attach(world_t *world, uint32_t domain, uint32_t order, weir_tree_role_t role)
{
    actor_t *actor = world_attach(world, daemon_at(world, domain, order), role, NULL, NULL);
    RUN_UNTIL(world, subscription_confirm(actor->member->own) == WEIR_OK);
    return actor;
}

static subscription_t *subscribe(actor_t *actor, const char *name, const char *filters)
{
    subscription_t *stream;
    REQUIRE_OK(member_subscribe(actor->member, name, &stream));
    if (filters)
        propose_graph(stream, filters, UPSTREAM, 0);
    RUN_UNTIL(actor->world, subscription_confirm(stream) == WEIR_OK);
    return stream;
}

static void letters_take_the_shortest_way_round_the_ring(void **state)
{
    (void)state;
    enum { DOMAINS = 6 };
    world_t world = {.seed = 1};
    for (int i = 0; i < DOMAINS; i++)
        world_plant(&world, 7, (uint32_t[]){2, 0});
    world_run(&world, 2);
    actor_t *at_leaf[DOMAINS];
    for (int i = 0; i < DOMAINS; i++)
        at_leaf[i] = attach(&world, i, 3, WEIR_TREE_BACK);
    actor_t *sibling = attach(&world, 2, 4, WEIR_TREE_FRONT);
    world_run(&world, 1);

    const weir_tree_message_t *letter;
    for (int from = 0; from < DOMAINS; from++) {
        for (int to = 0; to < DOMAINS; to++) {
            REQUIRE_OK(
                letter_send(at_leaf[from]->member, at_leaf[to]->member->id, (outgoing_t){0}));
            world_prod(at_leaf[from]);
            RUN_UNTIL(&world, letter_receive(at_leaf[to]->member, &letter) == WEIR_OK);
            int apart = MIN(abs(from - to), DOMAINS - abs(from - to));
            assert_int_equal(letter->hops, apart == 0 ? 1 : 2 + apart + 1 + 2);
            weir_tree_release(letter);
        }
    }
    REQUIRE_OK(letter_send(at_leaf[2]->member, sibling->member->id, (outgoing_t){0}));
    RUN_UNTIL(&world, letter_receive(sibling->member, &letter) == WEIR_OK);
    assert_int_equal(letter->hops, 3);
    weir_tree_release(letter);
    world_free(&world);
}

typedef struct pen_pal {
    weir_tree_id_t other;
    uint64_t sent, heard, wanted;
} pen_pal_t;

static void correspond(actor_t *actor)
{
    pen_pal_t *pal = actor->program;
    for (const weir_tree_message_t *letter; letter_receive(actor->member, &letter) == WEIR_OK;) {
        REQUIRE(*(const uint64_t *)letter->data.data == pal->heard++);
        weir_tree_release(letter);
    }
    while (pal->sent < pal->wanted &&
           letter_send(actor->member, pal->other, (outgoing_t){0, {&pal->sent, 8}}) == WEIR_OK)
        pal->sent++;
}

static void letters_arrive_once_and_in_order_while_their_way_is_killed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 10; seed++) {
        world_t world = {.seed = seed};
        for (int i = 0; i < 4; i++)
            world_plant(&world, 15, (uint32_t[]){2, 0});
        world_run(&world, 1);
        actor_t *ends[] = {attach(&world, 0, 14, WEIR_TREE_BACK),
                           attach(&world, 1 + seed % 3, 9, WEIR_TREE_FRONT)};
        pen_pal_t pals[] = {{ends[1]->member->id, 0, 0, 3000}, {ends[0]->member->id, 0, 0, 3000}};
        for (int i = 0; i < 2; i++) {
            ends[i]->act = correspond;
            ends[i]->program = &pals[i];
            world_prod(ends[i]);
        }
        const uint32_t orders[] = {0, 1, 2, 4, 6, 9, 14};
        for (int kills = 0; kills < 8; kills++) {
            world_run(&world, 0.004);
            uint32_t domain = (uint32_t)random_below(&world.seed, 4);
            world_kill(daemon_at(&world, domain, orders[random_below(&world.seed, 7)]));
        }
        RUN_UNTIL(&world, pals[0].heard == 3000 && pals[1].heard == 3000);
        world_free(&world);
    }
}

static void a_manager_that_was_cut_off_is_fenced_until_its_successor_yields(void **state)
{
    (void)state;
    world_t world = {.seed = 2};
    world_plant(&world, 7, (uint32_t[]){2, 0});
    world_plant(&world, 7, (uint32_t[]){2, 0});
    world_run(&world, 1);
    actor_t *first = daemon_at(&world, 0, 0), *old = daemon_at(&world, 1, 0);
    actor_t *heir = daemon_at(&world, 1, 1);
    old->is_cut_off = true;
    world_cut(&world);
    world_run(&world, 3 * TIMEOUT);
    assert_true(old->node->is_manager && old->node->is_root && heir->node->is_manager);
    assert_int_equal(roster_tenure(&first->node->roster, 1).epoch, 2);

    /* The old one can reach the ring again, and its successor does not look for it. */
    old->is_cut_off = false;
    uint64_t heard_before = first->records;
    seeker_t *looking = &heir->node->seeker;
    while (looking->attempts.count > 0) {
        link_t *attempt = looking->attempts.items[0].link;
        attempt->close(attempt);
        seeker_lose(looking, attempt);
    }
    looking->due = world.now + 5 * TIMEOUT;
    for (size_t i = 7; i < world.daemon_count; i++)
        if (world.actors.items[i] != old)
            world.actors.items[i]->node->seeker.due = looking->due;
    world_run(&world, 4 * TIMEOUT);
    assert_true(old->node->is_root && heir->node->seeker.parent);
    assert_true(first->records > heard_before + 4);

    machine_wake(heir->machine, looking->due);
    world_prod(heir);
    world_run(&world, 4 * TIMEOUT);
    require_one_tree(&world);
    assert_true(old->node->is_manager);
    assert_int_equal(roster_tenure(&first->node->roster, 1).epoch, 3);
    world_free(&world);
}

static void the_last_domain_alone_goes_on_serving(void **state)
{
    (void)state;
    world_t world = {.seed = 3};
    for (int i = 0; i < 3; i++)
        world_plant(&world, 7, (uint32_t[]){2, 0});
    summing_t summing;
    summing_start(&summing, &world, daemon_at(&world, 2, 5));
    summing_allow(&summing, 20, 20);
    world_run(&world, 0.003);
    for (size_t i = 0; i < 14; i++)
        world_kill(world.actors.items[i]);
    world_kill(daemon_at(&world, 2, 0));
    summing_allow(&summing, 20, 20);
    RUN_UNTIL(&world, summing_is_done(&summing));
    assert_int_equal(summing.waves, 40);
    assert_int_equal(summing.last_count, 4);
    summing_free(&summing);
}

static uint64_t send_until_held(actor_t *actor, subscription_t *stream, size_t size)
{
    static const char block[64 << 10];
    uint64_t sent = 0;
    for (int idle = 0; idle < 20; idle++) {
        for (; back_send(stream, NULL, (outgoing_t){0, {block, size}}) == WEIR_OK; idle = 0)
            REQUIRE(++sent < 100000);
        world_prod(actor);
        world_run(actor->world, 0.01);
    }
    return sent;
}

static uint64_t receive_all(actor_t *actor, subscription_t *stream)
{
    uint64_t weight = 0;
    for (int idle = 0; idle < 20; idle++) {
        for (const weir_tree_message_t *message;
             subscription_receive(stream, &message) == WEIR_OK;) {
            weight += message->weight;
            weir_tree_release(message);
            idle = 0;
        }
        world_prod(actor);
        world_run(actor->world, 0.01);
    }
    return weight;
}

static void a_front_end_that_does_not_receive_holds_back_its_own_stream_only(void **state)
{
    (void)state;
    world_t world = {.seed = 4};
    world_plant(&world, 7, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 6, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 3, WEIR_TREE_BACK);
    const char *names[] = {"plain", "batches", "waves"};
    const char *filters[] = {"", "\"SYNC_BATCH(4,1)\" -> DATA_CONCAT ->", "SYNC_WAVE ->"};
    subscription_t *fronts[3];
    uint64_t sent[3];
    for (int i = 0; i < 3; i++) {
        fronts[i] = subscribe(front, names[i], filters[i]);
        sent[i] = send_until_held(back, subscribe(back, names[i], NULL), 64 * KIB);
        /* Each of the six links takes a window, and a daemon keeps about another. */
        assert_in_range(sent[i] * 64 * KIB, 2 * MIB, 16 * MIB);
    }
    for (int i = 0; i < 3; i++)
        assert_int_equal(receive_all(front, fronts[i]), sent[i]);
    world_free(&world);
}

static void send_number(actor_t *actor, subscription_t *stream, uint32_t tag, double number)
{
    REQUIRE_OK(back_send(stream, NULL, (outgoing_t){tag, {&number, sizeof number}}));
    world_prod(actor);
}

static void expect_wave(actor_t *front, subscription_t *stream, uint32_t tag, double number,
                        uint64_t missing)
{
    const weir_tree_message_t *wave;
    RUN_UNTIL(front->world, subscription_receive(stream, &wave) == WEIR_OK);
    assert_int_equal(wave->tag, tag);
    assert_true(*(const double *)wave->data.data == number);
    assert_int_equal(weir_tree_set_size(wave->missing), missing);
    weir_tree_release(wave);
    world_prod(front);
}

static void back_ends_come_and_go_between_the_waves_of_each_tag(void **state)
{
    (void)state;
    world_t world = {.seed = 5};
    world_plant(&world, 7, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 0, WEIR_TREE_FRONT);
    actor_t *a = attach(&world, 0, 3, WEIR_TREE_BACK), *b = attach(&world, 0, 6, WEIR_TREE_BACK);
    subscription_t *sums = subscribe(front, "s", "SYNC_TAG_WAVE -> DATA_SUM ->");
    subscription_t *from_a = subscribe(a, "s", NULL);
    send_number(a, from_a, 7, 1);
    send_number(a, from_a, 7, 2);
    world_run(&world, 1);

    /* The newcomer starts at the first wave that has not left the root. */
    subscription_t *from_b = subscribe(b, "s", NULL);
    send_number(a, from_a, 7, 3);
    send_number(a, from_a, 9, 4);
    send_number(b, from_b, 9, 40);
    expect_wave(front, sums, 7, 1, 0);
    expect_wave(front, sums, 7, 2, 0);
    expect_wave(front, sums, 9, 44, 0);
    send_number(b, from_b, 7, 30);
    expect_wave(front, sums, 7, 33, 0);

    world_kill(b);
    send_number(a, from_a, 7, 5);
    expect_wave(front, sums, 7, 5, 1);
    b = attach(&world, 0, 6, WEIR_TREE_BACK);
    from_b = subscribe(b, "s", NULL);
    send_number(a, from_a, 7, 6);
    send_number(b, from_b, 7, 60);
    expect_wave(front, sums, 7, 66, 0);
    world_dismiss(b);
    send_number(a, from_a, 7, 7);
    expect_wave(front, sums, 7, 7, 0);

    world_dismiss(a);
    world_dismiss(front);
    world_run(&world, 1);
    for (size_t i = 0; i < world.daemon_count; i++)
        assert_int_equal(world.actors.items[i]->node->streams.count, 0);
    world_run(&world, 60);
    assert_int_equal(world.events.count, 0); /* an idle overlay sets no timer */
    world_free(&world);
}

static void the_next_front_end_gets_the_waves_that_the_last_did_not_take(void **state)
{
    (void)state;
    world_t world = {.seed = 6};
    world_plant(&world, 7, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 4, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 5, WEIR_TREE_BACK);
    subscription_t *sums = subscribe(front, "s", "SYNC_WAVE -> DATA_SUM ->");
    subscription_t *numbers = subscribe(back, "s", NULL);
    for (int i = 0; i < 3; i++)
        send_number(back, numbers, 0, i);
    expect_wave(front, sums, 0, 0, 0);
    world_run(&world, 1);
    world_kill(front);
    front = attach(&world, 0, 1, WEIR_TREE_FRONT);
    sums = subscribe(front, "s", NULL);
    expect_wave(front, sums, 0, 1, 0);
    expect_wave(front, sums, 0, 2, 0);
    world_free(&world);
}

static void a_join_lets_go_what_it_holds_when_its_graph_is_replaced(void **state)
{
    (void)state;
    for (int has_workers = 0; has_workers < 2; has_workers++) {
        world_t world = {.seed = 14, .has_workers = has_workers};
        world_plant(&world, 3, (uint32_t[]){2, 0});
        actor_t *front = attach(&world, 0, 1, WEIR_TREE_FRONT);
        actor_t *back = attach(&world, 0, 2, WEIR_TREE_BACK);
        subscription_t *results =
            subscribe(front, "s", "{DATA_SUM \"SYNC_BATCH(4)\"} -> SYNC_WAVE ->");
        send_number(back, subscribe(back, "s", NULL), 0, 1);
        assert_int_equal(receive_all(front, results), 0);
        propose_graph(results, "", UPSTREAM, 0);
        assert_int_equal(receive_all(front, results), 2);
        world_free(&world);
    }
}

/* A daemon that is cut off is the root of its own members until the cut heals. */
static void heal_while_holding(const char *filters, bool has_workers, uint64_t weight)
{
    world_t world = {.seed = 13, .has_workers = has_workers};
    world_plant(&world, 3, (uint32_t[]){2, 0});
    actor_t *daemon = daemon_at(&world, 0, 2);
    actor_t *front = attach(&world, 0, 2, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 2, WEIR_TREE_BACK);
    subscription_t *results = subscribe(front, "s", filters), *numbers = subscribe(back, "s", NULL);
    daemon->is_cut_off = front->is_cut_off = back->is_cut_off = true;
    world_cut(&world);
    RUN_UNTIL(&world, daemon->node->is_root);
    world_run(&world, 2 * TIMEOUT);
    send_number(back, numbers, 0, 1);
    assert_int_equal(receive_all(front, results), 0);

    daemon->is_cut_off = front->is_cut_off = back->is_cut_off = false;
    world_cut(&world);
    RUN_UNTIL(&world, !daemon->node->is_root);
    world_run(&world, 2 * TIMEOUT);
    world_dismiss(back);
    assert_int_equal(receive_all(front, results), weight);
    world_free(&world);
}

static void a_root_that_finds_a_parent_loses_nothing_that_its_graph_held(void **state)
{
    (void)state;
    for (int has_workers = 0; has_workers < 2; has_workers++) {
        heal_while_holding("\"SYNC_BATCH(4)\" -> DATA_SUM ->", has_workers, 1);
        heal_while_holding("{DATA_SUM \"SYNC_BATCH(4,600000)\"} -> SYNC_WAVE ->", has_workers, 2);
    }
}

static void set_cut(actor_t *daemon, actor_t *member, bool is_cut_off)
{
    daemon->is_cut_off = member->is_cut_off = is_cut_off;
    world_cut(daemon->world);
    RUN_UNTIL(daemon->world, daemon->node->is_root == is_cut_off);
    world_run(daemon->world, 2 * TIMEOUT);
}

/* The front end is beyond the cut, and two daemons that must not filter again lie on the way. */
static void heal_without_a_front_end(const char *filters, bool has_workers, uint64_t count,
                                     uint64_t weight)
{
    world_t world = {.seed = 13, .has_workers = has_workers};
    world_plant(&world, 7, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 3, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 6, WEIR_TREE_BACK);
    subscription_t *results = subscribe(front, "s", filters), *numbers = subscribe(back, "s", NULL);
    set_cut(daemon_at(&world, 0, 6), back, true);
    for (uint64_t i = 0; i < count; i++) {
        send_number(back, numbers, 0, 1);
        world_run(&world, 0.001);
    }
    assert_int_equal(receive_all(front, results), 0);
    set_cut(daemon_at(&world, 0, 6), back, false);
    assert_int_equal(receive_all(front, results), weight);
    world_dismiss(back);
    assert_int_equal(receive_all(front, results), 0);
    world_free(&world);
}

static void a_root_without_a_front_end_hands_its_results_to_the_parent_that_it_finds(void **state)
{
    (void)state;
    for (int has_workers = 0; has_workers < 2; has_workers++) {
        heal_without_a_front_end("\"SYNC_BATCH(4)\" -> DATA_SUM ->", has_workers, 1, 1);
        heal_without_a_front_end("\"SYNC_BATCH(4)\" -> DATA_SUM ->", has_workers, 9, 9);
        heal_without_a_front_end("{DATA_SUM \"SYNC_BATCH(4,600000)\"} -> SYNC_WAVE ->", has_workers,
                                 1, 2);
        heal_without_a_front_end("", has_workers, 3, 3);
    }
}

/* A daemon has results for a front end that does not receive, which then goes. */
static void results_that_came_from_above_do_not_go_up_again(void **state)
{
    (void)state;
    enum { COUNT = 3 };
    static const char large[CREDIT_WINDOW * 2 / 3];
    world_t world = {.seed = 15};
    world_plant(&world, 3, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 1, WEIR_TREE_FRONT);
    actor_t *idler = attach(&world, 0, 2, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 1, WEIR_TREE_BACK);
    subscription_t *results = subscribe(front, "s", ""), *buffers = subscribe(back, "s", NULL);
    subscribe(idler, "s", NULL);
    subscribe(attach(&world, 0, 2, WEIR_TREE_BACK), "s", NULL);
    for (int i = 0; i < COUNT; i++) {
        REQUIRE_OK(back_send(buffers, NULL, (outgoing_t){0, {large, sizeof large}}));
        world_prod(back);
        assert_int_equal(receive_all(front, results), 1);
    }
    world_dismiss(idler);
    assert_int_equal(receive_all(front, results), 0);
    world_free(&world);
}

static void a_large_cast_stays_whole_when_a_downstream_graph_comes(void **state)
{
    (void)state;
    enum { SIZE = 12 << 20 }; /* more than may be under way */
    world_t world = {.seed = 7};
    world_plant(&world, 3, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 1, WEIR_TREE_FRONT);
    subscription_t *to = subscribe(attach(&world, 0, 2, WEIR_TREE_BACK), "s", NULL);
    subscription_t *from = subscribe(front, "s", "");
    unsigned char *data = malloc(SIZE);
    REQUIRE(data);
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (unsigned char)(i % 251);
    REQUIRE_OK(front_cast(from, &(casting_t){.buffer = {0, {data, SIZE}}}));

    propose_graph(from, "DATA_GATHER ->", DOWNSTREAM, 0);
    const weir_tree_message_t *cast;
    RUN_UNTIL(&world, subscription_receive(to, &cast) == WEIR_OK);
    assert_true(bytes_equal(cast->data, (weir_bytes_t){data, SIZE}));
    weir_tree_release(cast);
    free(data);
    world_free(&world);
}

static void a_large_letter_is_not_repeated_for_each_newcomer(void **state)
{
    (void)state;
    static const char block[1 << 20];
    world_t world = {.seed = 8};
    world_plant(&world, 1, (uint32_t[]){2, 0});
    actor_t *from = attach(&world, 0, 0, WEIR_TREE_FRONT);
    actor_t *to = attach(&world, 0, 0, WEIR_TREE_BACK);
    world_run(&world, 1);
    machine_t *stopped = to->machine;
    to->machine = NULL;
    REQUIRE_OK(letter_send(from->member, to->member->id, (outgoing_t){0, {block, sizeof block}}));
    for (int i = 0; i < 20; i++)
        attach(&world, 0, 0, WEIR_TREE_BACK);
    assert_in_range(world.actors.items[0]->bytes, sizeof block, 3 * sizeof block);
    to->machine = stopped;
    world_free(&world);
}

static void a_reply_is_let_go_when_its_asker_leaves_and_returns_at_once(void **state)
{
    (void)state;
    world_t world = {.seed = 9};
    world_plant(&world, 1, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 0, WEIR_TREE_FRONT);
    subscription_t *to = subscribe(attach(&world, 0, 0, WEIR_TREE_BACK), "s", NULL);
    subscription_t *from = subscribe(front, "s", "");
    REQUIRE_OK(front_cast(from, &(casting_t){.is_question = true}));
    const weir_tree_message_t *message;
    RUN_UNTIL(&world, subscription_receive(to, &message) == WEIR_OK);
    REQUIRE_OK(back_reply(to, message, &(weir_bytes_t){"x", 1}));
    weir_tree_release(message);
    RUN_UNTIL(&world, from->inbox.count > 0);
    subscription_leave(from);
    REQUIRE_OK(member_subscribe(front->member, "s", &from));
    actor_t *daemon = world.actors.items[0];
    daemon->alarm = -1; /* so that it hears both before it next counts */
    world_run(&world, 0.1);
    daemon->alarm = INFINITY;
    world_prod(daemon);
    RUN_UNTIL(&world, subscription_flush(to) == WEIR_OK);
    world_free(&world);
}

static void a_run_of_questions_needs_no_probe_until_it_ends(void **state)
{
    (void)state;
    enum { COUNT = 100 };
    world_t world = {.seed = 11};
    world_plant(&world, 1, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 0, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 0, WEIR_TREE_BACK);
    subscription_t *to = subscribe(back, "s", NULL), *from = subscribe(front, "s", "");
    world_run(&world, 1);
    uint64_t before = back->records;
    for (int i = 0; i < COUNT; i++) {
        const weir_tree_message_t *message;
        REQUIRE_OK(front_cast(from, &(casting_t){.is_question = true}));
        RUN_UNTIL(&world, subscription_receive(to, &message) == WEIR_OK);
        REQUIRE_OK(back_reply(to, message, &(weir_bytes_t){"x", 1}));
        weir_tree_release(message);
        RUN_UNTIL(&world, subscription_receive(from, &message) == WEIR_OK);
        weir_tree_release(message);
    }
    assert_int_equal(back->records - before, COUNT);
    RUN_UNTIL(&world, subscription_flush(to) == WEIR_OK);
    world_free(&world);
}

static void a_lone_links_small_waves_are_filtered_by_the_parent(void **state)
{
    (void)state;
    enum { COUNT = 10 };
    world_t world = {.seed = 12, .has_workers = true};
    world_plant(&world, 2, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 0, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 1, WEIR_TREE_BACK);
    subscription_t *sums = subscribe(front, "s", "SYNC_WAVE -> DATA_SUM ->");
    subscription_t *numbers = subscribe(back, "s", NULL);
    for (int i = 0; i < COUNT; i++) {
        send_number(back, numbers, 0, i);
        expect_wave(front, sums, 0, i, 0);
    }
    assert_int_equal(daemon_at(&world, 0, 0)->jobs, COUNT);
    assert_int_equal(daemon_at(&world, 0, 1)->jobs, 0);
    world_free(&world);
}

static void filter_threads_skip_the_waves_of_a_past_generation(void **state)
{
    (void)state;
    enum { COUNT = 1000 };
    world_t world = {.seed = 10, .has_workers = true};
    world_plant(&world, 1, (uint32_t[]){2, 0});
    actor_t *front = attach(&world, 0, 0, WEIR_TREE_FRONT);
    actor_t *back = attach(&world, 0, 0, WEIR_TREE_BACK);
    actor_t *newcomer = attach(&world, 0, 0, WEIR_TREE_FRONT);
    subscription_t *sums = subscribe(front, "s", "SYNC_WAVE -> DATA_SUM ->");
    subscription_t *numbers = subscribe(back, "s", NULL);
    for (int i = 0; i < COUNT; i++)
        send_number(back, numbers, 0, i);
    world_run(&world, 0.005);
    subscription_leave(subscribe(newcomer, "s", NULL));
    for (int i = 0; i < COUNT; i++)
        expect_wave(front, sums, 0, i, 0);
    assert_in_range(world.actors.items[0]->jobs, COUNT, COUNT * 3 / 2);
    world_free(&world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_take_the_shortest_way_round_the_ring),
        cmocka_unit_test(letters_arrive_once_and_in_order_while_their_way_is_killed),
        cmocka_unit_test(a_manager_that_was_cut_off_is_fenced_until_its_successor_yields),
        cmocka_unit_test(the_last_domain_alone_goes_on_serving),
        cmocka_unit_test(a_front_end_that_does_not_receive_holds_back_its_own_stream_only),
        cmocka_unit_test(back_ends_come_and_go_between_the_waves_of_each_tag),
        cmocka_unit_test(the_next_front_end_gets_the_waves_that_the_last_did_not_take),
        cmocka_unit_test(a_join_lets_go_what_it_holds_when_its_graph_is_replaced),
        cmocka_unit_test(a_root_that_finds_a_parent_loses_nothing_that_its_graph_held),
        cmocka_unit_test(a_root_without_a_front_end_hands_its_results_to_the_parent_that_it_finds),
        cmocka_unit_test(results_that_came_from_above_do_not_go_up_again),
        cmocka_unit_test(a_large_cast_stays_whole_when_a_downstream_graph_comes),
        cmocka_unit_test(a_large_letter_is_not_repeated_for_each_newcomer),
        cmocka_unit_test(a_reply_is_let_go_when_its_asker_leaves_and_returns_at_once),
        cmocka_unit_test(a_run_of_questions_needs_no_probe_until_it_ends),
        cmocka_unit_test(a_lone_links_small_waves_are_filtered_by_the_parent),
        cmocka_unit_test(filter_threads_skip_the_waves_of_a_past_generation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
