#include "world.h"

#include <errno.h>
#include <stdlib.h>

/* One end of a link. */
struct wire {
    link_t link;
    actor_t *actor;
    wire_t *other;
    bool is_over; /* its machine has forgotten it */
    bool is_cut;
    bool is_deaf; /* what is on its way was still with a peer that has been killed */
    double latency, last_arrival;
};

typedef struct event {
    double time;
    uint64_t serial;
    enum { ARRIVAL, LOSS, ALARM, JOB } kind;
    actor_t *actor;
    void *subject; /* a wire or a job */
    loss_t loss;
    record_t *record;
} event_t;

static actor_t *running; /* whose machine or program it is, and NULL in the world's own work */

bool world_refuses_allocation(void)
{
    if (!running || running->to_refuse == 0)
        return false;
    if (running->to_grant > 0) {
        running->to_grant--;
        return false;
    }
    running->to_refuse--;
    running->was_refused = true;
    return true;
}

static actor_t *switch_to(actor_t *actor)
{
    actor_t *previous = running;
    running = actor;
    return previous;
}

static double fraction(world_t *world)
{
    return (double)random_below(&world->seed, 1000) / 1000;
}

static bool is_before(const event_t *a, const event_t *b)
{
    return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void schedule(world_t *world, event_t event)
{
    event.serial = world->serial++;
    actor_t *caller = switch_to(NULL);
    REQUIRE(ARRAY_PUSH(world->events, event));
    switch_to(caller);
    event_t *heap = world->events.items;
    size_t at = world->events.count - 1;
    for (; at > 0 && is_before(&event, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = event;
}

static event_t take_first(world_t *world)
{
    event_t *heap = world->events.items;
    event_t first = heap[0], last = heap[--world->events.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < world->events.count; at = child) {
        child += child + 1 < world->events.count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* ---- Links ---- */

static void carry(wire_t *from, event_t event)
{
    world_t *world = from->actor->world;
    from->last_arrival =
        fmax(from->last_arrival, world->now + from->latency * (1 + fraction(world)));
    if (event.record && world->bandwidth > 0)
        from->last_arrival += (double)event.record->body.size / world->bandwidth;
    event.time = from->last_arrival;
    event.actor = from->other->actor;
    event.subject = from->other;
    schedule(world, event);
}

/* There may be no memory for a goodbye either. */
static loss_t sight_of_shortage(world_t *world)
{
    return fraction(world) < 0.5 ? LOSS_BROKEN : LOSS_CLOSED;
}

static void fall_short(wire_t *wire)
{
    world_t *world = wire->actor->world;
    carry(wire, (event_t){.kind = LOSS, .loss = sight_of_shortage(world)});
    wire->is_cut = true;
    schedule(world, (event_t){.time = world->now,
                              .kind = LOSS,
                              .actor = wire->actor,
                              .subject = wire,
                              .loss = LOSS_STARVED});
}

static void wire_send(link_t *link, const record_t *record)
{
    wire_t *wire = (wire_t *)link;
    REQUIRE(!wire->is_over);
    if (wire->is_cut)
        return;
    record_t *kept = malloc(sizeof *kept);
    if (kept && record_keep(record, kept)) {
        carry(wire, (event_t){.kind = ARRIVAL, .record = kept});
        return;
    }
    free(kept);
    fall_short(wire);
}

static void hang_up(wire_t *wire, loss_t loss)
{
    wire->is_over = true;
    if (!wire->is_cut)
        carry(wire, (event_t){.kind = LOSS, .loss = loss});
}

static void wire_close(link_t *link)
{
    REQUIRE(!((wire_t *)link)->is_over);
    hang_up((wire_t *)link, LOSS_CLOSED);
}

static void silence(wire_t *wire)
{
    world_t *world = wire->actor->world;
    wire->is_cut = true;
    schedule(world, (event_t){.time = world->now + TIMEOUT * (0.75 + 0.375 * fraction(world)),
                              .kind = LOSS,
                              .actor = wire->actor,
                              .subject = wire,
                              .loss = LOSS_SILENT});
}

static wire_t *wire_make(actor_t *actor, double latency)
{
    actor_t *caller = switch_to(NULL);
    wire_t *wire = malloc(sizeof *wire);
    REQUIRE(wire && ARRAY_PUSH(actor->wires, wire));
    *wire = (wire_t){{.send = wire_send, .close = wire_close}, actor, .latency = latency};
    switch_to(caller);
    return wire;
}

static link_t *dial(driver_t *driver, const char *address, bool ring)
{
    (void)ring;
    actor_t *actor = (actor_t *)driver;
    world_t *world = actor->world;
    actor_t *called = world->actors.items[strtoul(address, NULL, 10)];
    double latency = 20e-6 + 2e-3 * fraction(world) * fraction(world);
    wire_t *near = wire_make(actor, latency), *far = wire_make(called, latency);
    near->other = far;
    far->other = near;
    if (called->is_cut_off != actor->is_cut_off) {
        far->is_over = far->is_cut = true;
        silence(near);
    } else if (!called->machine) {
        hang_up(far, LOSS_BROKEN);
    }
    return &near->link;
}

void world_cut(world_t *world)
{
    for (size_t i = 0; i < world->actors.count; i++) {
        const actor_t *actor = world->actors.items[i];
        for (size_t j = 0; j < actor->wires.count; j++) {
            wire_t *wire = actor->wires.items[j];
            if (!wire->is_cut && wire->other->actor->is_cut_off != actor->is_cut_off)
                silence(wire);
        }
    }
}

/* ---- Actors ---- */

static double now(driver_t *driver)
{
    return ((actor_t *)driver)->world->now;
}

static void work(driver_t *driver, job_t *job)
{
    actor_t *actor = (actor_t *)driver;
    actor->jobs++;
    schedule(actor->world, (event_t){.time = actor->world->now + 1e-4 * fraction(actor->world),
                                     .kind = JOB,
                                     .actor = actor,
                                     .subject = job});
}

void world_prod(actor_t *actor)
{
    actor_t *caller = switch_to(actor);
    if (actor->act && actor->machine)
        actor->act(actor);
    if (actor->member && actor->machine)
        member_settle(actor->machine);
    switch_to(caller);
    if (!actor->machine)
        return;
    REQUIRE(!actor->machine->starved || actor->was_refused);
    if (actor->machine->alarm < actor->alarm) {
        actor->alarm = actor->machine->alarm;
        schedule(
            actor->world,
            (event_t){.time = MAX(actor->alarm, actor->world->now), .kind = ALARM, .actor = actor});
    }
}

static actor_t *actor_make(world_t *world)
{
    actor_t *actor = malloc(sizeof *actor);
    REQUIRE(actor && ARRAY_PUSH(world->actors, actor));
    *actor = (actor_t){{now, dial, world->has_workers ? work : NULL}, world, .alarm = INFINITY};
    snprintf(actor->address, sizeof actor->address, "%u", (unsigned)world->actors.count - 1);
    return actor;
}

static void start_daemon(world_t *world, const place_t *place, const acquaintance_t *ancestors,
                         size_t depth)
{
    actor_t *actor = actor_make(world);
    actor->is_leaf = place->descendants == 0;
    actor->node = malloc(sizeof *actor->node);
    actor->lineage = malloc((depth + 1) * sizeof *actor->lineage);
    REQUIRE(actor->node && actor->lineage);
    for (size_t i = 0; i < depth; i++)
        actor->lineage[i] = ancestors[depth - 1 - i];
    node_settings_t settings = {
        .self = {world->domain_count, place->order, actor->address, actor->address},
        .rank = place->rank,
        .heirs = 8,
        .timeout = TIMEOUT,
        .grace = GRACE,
        .lineage = actor->lineage,
        .lineage_count = depth,
        .known = world->managers,
        .known_count = world->domain_count};
    actor->machine = &actor->node->machine;
    node_start(actor->node, &settings, &actor->driver);
    world_prod(actor);
}

void world_plant(world_t *world, size_t daemons, const uint32_t *fanouts)
{
    const char **hosts = (const char **)calloc(daemons, sizeof *hosts);
    REQUIRE(hosts);
    for (size_t i = 0; i < daemons; i++)
        hosts[i] = "simulated";
    size_t levels = 0;
    while (fanouts[levels])
        levels++;
    domain_t domain = {0};
    REQUIRE_OK(domain_plant(&domain, hosts, daemons, fanouts, levels));

    acquaintance_t ancestors[MOST_LEVELS] = {0};
    size_t ends[MOST_LEVELS], depth = 0;
    for (size_t i = 0; i < daemons; i++) {
        while (depth > 0 && ends[depth - 1] == i)
            depth--;
        start_daemon(world, &domain.places.items[i], ancestors, depth);
        ancestors[depth] = world->actors.items[world->daemon_count++]->node->settings.self;
        ends[depth++] = i + domain.places.items[i].descendants + 1;
    }
    world->managers[world->domain_count++] = ancestors[0];
    free(domain.places.items);
    free((void *)hosts);
}

actor_t *world_attach(world_t *world, const actor_t *daemon, weir_tree_role_t role,
                      void (*act)(actor_t *), void *program)
{
    actor_t *actor = actor_make(world);
    actor->member = malloc(sizeof *actor->member);
    REQUIRE(actor->member);
    actor->machine = &actor->member->machine;
    actor->act = act;
    actor->program = program;
    actor->is_cut_off = daemon->is_cut_off;
    member_start(actor->member, &(member_settings_t){"test", role, daemon->address, TIMEOUT, NULL},
                 &actor->driver);
    world_prod(actor);
    return actor;
}

void world_dismiss(actor_t *actor)
{
    if (actor->machine && actor->node)
        node_free(actor->node);
    else if (actor->machine)
        member_quit(actor->member);
    actor->machine = NULL;
}

static void say_nothing(link_t *link, const record_t *record)
{
    (void)link;
    (void)record;
}

static void do_nothing(link_t *link)
{
    (void)link;
}

void world_kill(actor_t *actor)
{
    for (size_t i = 0; actor->machine && i < actor->wires.count; i++) {
        wire_t *wire = actor->wires.items[i];
        wire->other->is_deaf = !wire->is_over && fraction(actor->world) < 0.5;
        if (!wire->is_over)
            hang_up(wire, LOSS_BROKEN);
        wire->link.send = say_nothing;
        wire->link.close = do_nothing;
    }
    world_dismiss(actor);
}

/* ---- Time ---- */

static void refuse(wire_t *wire, const record_t *record)
{
    actor_t *actor = wire->actor;
    if (errno != ENOMEM)
        fail_msg("at %g s, actor %s refused a record of kind %d", actor->world->now, actor->address,
                 record->kind);
    hang_up(wire, sight_of_shortage(actor->world));
    actor->machine->lose(actor->machine, &wire->link, LOSS_STARVED, "simulated");
}

static void happen(world_t *world, const event_t *event)
{
    machine_t *machine = event->actor->machine;
    wire_t *wire = event->subject;
    if (event->kind == JOB) {
        job_t *job = event->subject;
        job->run(job);
        job->finish(job);
    } else if (event->kind == ALARM) {
        if (event->actor->alarm > world->now)
            return;
        event->actor->alarm = machine->alarm = INFINITY;
        machine->tick(machine);
    } else if (wire->is_over || (wire->is_deaf && event->kind == ARRIVAL)) {
        return;
    } else if (event->kind == LOSS) {
        wire->is_over = true;
        machine->lose(machine, &wire->link, event->loss, "simulated");
    } else {
        event->actor->records++;
        event->actor->bytes += event->record->body.size;
        errno = 0;
        if (!machine->receive(machine, &wire->link, event->record))
            refuse(wire, event->record);
    }
    world_prod(event->actor);
}

void world_run(world_t *world, double seconds)
{
    double end = world->now + seconds;
    while (world->events.count > 0 && world->events.items->time <= end) {
        event_t event = take_first(world);
        world->now = event.time;
        switch_to(event.actor);
        if (event.actor->machine)
            happen(world, &event);
        switch_to(NULL);
        if (event.record)
            backlog_release(event.record);
    }
    world->now = end;
}

void world_free(world_t *world)
{
    for (size_t i = 0; i < world->actors.count; i++) {
        actor_t *actor = world->actors.items[i];
        for (size_t j = 0; j < actor->wires.count; j++)
            actor->wires.items[j]->is_cut = true;
        world_dismiss(actor);
    }
    for (size_t i = 0; i < world->events.count; i++)
        if (world->events.items[i].record)
            backlog_release(world->events.items[i].record);
    for (size_t i = 0; i < world->actors.count; i++) {
        actor_t *actor = world->actors.items[i];
        for (size_t j = 0; j < actor->wires.count; j++)
            free(actor->wires.items[j]);
        free((void *)actor->wires.items);
        free(actor->node);
        free(actor->member);
        free(actor->lineage);
        free(actor);
    }
    free((void *)world->actors.items);
    free(world->events.items);
}

void propose_graph(subscription_t *stream, const char *filters, way_t way, uint64_t quorum)
{
    weir_buffer_t plan = {0};
    REQUIRE_OK(
        plan_compile(path_of("digraph { SRC -> %s SNK }", filters).s, way == UPSTREAM, &plan));
    design_t design = {.quorum = quorum};
    *(way == UPSTREAM ? &design.up : &design.down) = parcel_copy(buffer_contents(&plan));
    subscription_propose(stream, &design);
    design_free(&design);
    weir_buffer_free(&plan);
}
