#include "array/engine/stream/sender.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "array/engine/stream/claim.h"

/* How long last words have to leave. */
#define FLUSH_SECONDS 1.0

static void tell_visitors(void *context, const char *message, weir_region_key_t key)
{
    const sender_t *sender = context;
    for (size_t i = 0; i < sender->visitors.count; i++)
        if (weir_connection_can_map(sender->visitors.items[i].connection))
            notify_number(sender->visitors.items[i].connection, message, key);
}

static weir_status_t on_hello(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    sender_t *sender = context;
    visitor_t visitor = {.connection = weir_call_connection(call)};
    TRY(number_of(arguments, &visitor.member));
    if (weir_connection_data(visitor.connection))
        return WEIR_OK;
    if (!ARRAY_PUSH(sender->visitors, visitor))
        return fail_memory();
    weir_connection_set_data(visitor.connection, sender);
    weir_connection_retain(visitor.connection);
    for (int payload = 0; payload < PAYLOAD_KINDS; payload++) {
        const arena_t *arena = &sender->depot.arenas[payload];
        for (size_t i = 0; i < arena->slabs.count && weir_connection_can_map(visitor.connection);
             i++)
            notify_number(visitor.connection, MESSAGE_REGION, arena->slabs.items[i]->key);
    }
    return WEIR_OK;
}

static weir_status_t on_intact(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    const sender_t *sender = context;
    uint64_t step;
    TRY(number_of(arguments, &step));
    return depot_is_intact(&sender->depot, step)
               ? WEIR_OK
               : fail(WEIR_NOT_FOUND, "the writer has reused the memory of step %" PRIu64, step);
}

/* Also those that this side aborted, which brings no event. */
static void forget_departed_visitors(sender_t *sender)
{
    size_t kept = 0;
    for (size_t i = 0; i < sender->visitors.count; i++) {
        visitor_t visitor = sender->visitors.items[i];
        if (weir_connection_status(visitor.connection) == WEIR_OK)
            sender->visitors.items[kept++] = visitor;
        else
            weir_connection_release(visitor.connection);
    }
    sender->visitors.count = kept;
}

static void note_departure(sender_t *sender, const weir_event_t *event)
{
    audience_connection_ended(&sender->audience, event);
    for (size_t i = 0; event->kind == WEIR_EVENT_LOST && i < sender->visitors.count; i++)
        if (sender->visitors.items[i].connection == event->connection)
            audience_rank_lost(&sender->audience, sender->visitors.items[i].member, event->reason);
}

static void on_event(const weir_event_t *event, void *context)
{
    sender_t *sender = context;
    if (event->kind != WEIR_EVENT_CLOSED && event->kind != WEIR_EVENT_LOST)
        return;
    bool is_broken = relay_link_ended(&sender->relay, event);
    if (sender->group.rank == 0 && is_broken)
        audience_cut_off(&sender->audience);
    else if (sender->group.rank == 0)
        note_departure(sender, event);
    forget_departed_visitors(sender);
}

static weir_status_t find_paths(sender_t *sender, const char *name)
{
    /* A path in the directory is not a file's, so such a stream's folder is the working one. */
    bool is_local = sender->settings->meet == MEET_FILE;
    TRY(stream_contact_path(is_local ? name : "stream", &sender->contact_path));
    sender->folder = sender->settings->spill ? realpath(sender->settings->spill, NULL)
                                             : strdup(sender->contact_path);
    if (!sender->folder)
        return sender->settings->spill ? fail_errno("spill=%s", sender->settings->spill)
                                       : fail_memory();
    const char *folder = sender->settings->spill ? sender->folder : dirname(sender->folder);
    sender->depot.spill.folder = sender->audience.backlog.file.folder = folder;
    return WEIR_OK;
}

static weir_status_t open_rank(sender_t *sender, const char *name, const weir_secret_t *secret)
{
    static const handler_row_t handlers[] = {
        {MESSAGE_HELLO, on_hello}, {MESSAGE_INTACT, on_intact}, {0}};
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.secret = secret;
    options.on_event = on_event;
    options.context = sender;
    sender->relay.notice.awaited = sender->settings->readers;
    sender->depot.settings = sender->settings;
    sender->depot.relay = sender->audience.relay = sender->gate.relay = &sender->relay;
    sender->audience.name = sender->gate.name = name;
    TRY(find_paths(sender, name));
    TRY(stream_open_endpoint(sender->settings, options, &sender->endpoint));

    sender->relay.endpoint = sender->depot.endpoint = sender->endpoint;
    for (int payload = 0; payload < PAYLOAD_KINDS; payload++)
        sender->depot.arenas[payload] =
            (arena_t){.endpoint = sender->endpoint, .announce = tell_visitors, .context = sender};
    TRY(depot_open(&sender->depot));
    weir_endpoint_lock(sender->endpoint);
    weir_status_t status = gate_serve(&sender->gate);
    weir_endpoint_unlock(sender->endpoint);
    TRY(status);
    return stream_serve(sender->endpoint, handlers, sender);
}

static weir_status_t open_to_readers(sender_t *sender, const weir_bytes_t *addresses)
{
    weir_endpoint_lock(sender->endpoint);
    weir_status_t status = audience_open(&sender->audience, addresses, sender->group.ranks);
    weir_endpoint_unlock(sender->endpoint);
    TRY(status);
    TRY(weir_rpc_register(sender->endpoint, MESSAGE_STATUS, sender_on_status, sender));
    TRY(meeting_open(&sender->meeting, sender->audience.name, sender->settings));
    return sender->meeting ? meeting_claim(sender->meeting, sender->endpoint)
                           : stream_claim(sender->endpoint, sender->contact_path);
}

static weir_status_t open_ranks(sender_t *sender, const char *name, gathered_t *addresses)
{
    const group_t *group = &sender->group;
    weir_secret_t secret = {{0}};
    TRY(group_agree(group, group->rank == 0 ? io_random(&secret, sizeof secret) : WEIR_OK));
    TRY(group_broadcast(group, &secret, sizeof secret));
    TRY(group_agree(group, open_rank(sender, name, &secret)));

    const char *address = weir_endpoint_address(sender->endpoint);
    TRY(group_gather(group, (weir_bytes_t){address, strlen(address) + 1}, addresses));
    TRY(relay_open(&sender->relay, group, addresses->parts));
    return group->rank == 0 ? open_to_readers(sender, addresses->parts) : WEIR_OK;
}

static void free_sender(sender_t *sender)
{
    meeting_close(sender->meeting);
    weir_endpoint_close(sender->endpoint, FLUSH_SECONDS);
    audience_free(&sender->audience);
    depot_free(&sender->depot);
    gate_free(&sender->gate);
    free(sender->relay.children.items);
    free(sender->visitors.items);
    weir_buffer_free(&sender->placement);
    weir_buffer_free(&sender->placements);
    free(sender->contact_path);
    free(sender->folder);
    free(sender);
}

static weir_status_t sender_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    group_t group = {opening->group, opening->rank, opening->ranks};
    sender_t *sender = calloc(1, sizeof *sender);
    weir_status_t status = group_agree(&group, sender ? WEIR_OK : fail_memory());
    if (status != WEIR_OK || !sender) {
        free(sender);
        return status;
    }
    sender->settings = opening->settings;
    sender->depot.opening = opening;
    sender->group = group;
    resumption->statistics = sender->settings->stats;

    gathered_t addresses = {0};
    failure_t failure = {0};
    failure_keep(&failure, open_ranks(sender, opening->path, &addresses));
    gathered_free(&addresses);
    if (failure.status == WEIR_OK)
        *self = sender;
    else
        free_sender(sender);
    return failure_raise(&failure);
}

static weir_status_t sender_put(void *self, const weir_variable_t *variable,
                                const weir_block_t *block, const void *data, weir_tally_t *tally)
{
    void *memory;
    return depot_store(&((sender_t *)self)->depot,
                       variable->constant ? PAYLOAD_CONSTANT : PAYLOAD_STEP, block, data, tally,
                       &memory);
}

static weir_status_t sender_reserve(void *self, const weir_block_t *block, void **data)
{
    return depot_store(&((sender_t *)self)->depot, PAYLOAD_STEP, block, NULL, NULL, data);
}

/* A rank's placement begins with a byte that says whether it spilled, which only rank 0 reads. */
static weir_status_t sender_seal(void *self, weir_share_t *share)
{
    sender_t *sender = self;
    weir_buffer_clear(&sender->placement);
    weir_buffer_u8(&sender->placement, 0);
    TRY(weir_buffer_status(&sender->placement));
    TRY(depot_seal(&sender->depot, share->signpost, &sender->placement));
    sender->placement.data[0] = sender->depot.is_spilled;
    /* Readers may ask for these blocks before this rank settles the step. Passing through the lock,
     * as rank 0 does to publish, hands them over to the thread that serves them. */
    if (sender->group.rank != 0) {
        weir_endpoint_lock(sender->endpoint);
        weir_endpoint_unlock(sender->endpoint);
    }
    share->placement = buffer_contents(&sender->placement);
    share->drop = sender->depot.is_dropped;
    share->blocked = sender->depot.blocked;
    return WEIR_OK;
}

static weir_status_t sender_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    sender_t *sender = self;
    bool spilled = false;
    weir_buffer_clear(&sender->placements);
    for (int rank = 0; rank < sender->group.ranks; rank++) {
        const unsigned char *placement = placements[rank].data;
        spilled |= placement[0];
        weir_buffer_bytes(&sender->placements, placement + 1, placements[rank].size - 1);
    }
    TRY(weir_buffer_status(&sender->placements));
    weir_record_t announced = *record;
    announced.directions = buffer_contents(&sender->placements);

    weir_endpoint_lock(sender->endpoint);
    weir_status_t status = failure_raise(&sender->relay.broken);
    if (status == WEIR_OK)
        status = audience_publish(&sender->audience, &announced);
    sender->spilled += status == WEIR_OK && spilled;
    counters->spilled = sender->spilled;
    counters->discarded = sender->audience.discarded;
    weir_endpoint_unlock(sender->endpoint);
    return status;
}

static void sender_settle(void *self, bool published, uint64_t next_step)
{
    sender_t *sender = self;
    if (!published && next_step > sender->step) {
        weir_endpoint_lock(sender->endpoint);
        sender->dropped++;
        weir_endpoint_unlock(sender->endpoint);
    }
    depot_settle(&sender->depot, published, sender->step);
    sender->step = next_step;
}

static weir_status_t sender_close(void *self, bool finished)
{
    sender_t *sender = self;
    failure_t failure = {0};
    if (sender->group.rank == 0) {
        if (finished)
            failure_keep(&failure, sender_drain(sender));
        if (!sender->meeting)
            weir_contact_withdraw(sender->endpoint, sender->contact_path);
        meeting_close(sender->meeting);
        sender->meeting = NULL;
    }
    /* The other ranks go on serving their blocks until rank 0 has finished. */
    if (finished)
        failure_keep(&failure, group_agree(&sender->group, WEIR_OK));
    free_sender(sender);
    return failure_raise(&failure);
}

static weir_status_t sender_adjust(void *self, const void *settings)
{
    sender_t *sender = self;
    weir_endpoint_lock(sender->endpoint);
    sender->settings = sender->depot.settings = settings;
    weir_status_t status = depot_open(&sender->depot);
    weir_endpoint_unlock(sender->endpoint);
    return status;
}

static void sender_hint(void *self, bool computing)
{
    sender_t *sender = self;
    sender->depot.is_scheduled = sender->settings->defer != 0;
    weir_endpoint_lock(sender->endpoint);
    gate_shut(&sender->gate, computing ? 0 : sender->settings->defer);
    weir_endpoint_unlock(sender->endpoint);
}

const weir_engine_writer_t stream_writer = {
    .open = sender_open,
    .put = sender_put,
    .reserve = sender_reserve,
    .seal = sender_seal,
    .publish = sender_publish,
    .settle = sender_settle,
    .close = sender_close,
    .adjust = sender_adjust,
    .hint = sender_hint,
};
