#include "array/engine/stream/audience.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "array/record.h"

/* The writer names a reader that has held it back for this long, and then at most once a minute. */
#define BLAME_AFTER 2.0
#define BLAME_EVERY 60.0

static member_t *member_of(const audience_t *audience, const weir_connection_t *connection)
{
    for (size_t i = 0; i < audience->members.count; i++)
        if (audience->members.items[i]->connection == connection)
            return audience->members.items[i];
    return NULL;
}

member_t *audience_find(const audience_t *audience, uint64_t id)
{
    for (size_t i = 0; i < audience->members.count; i++)
        if (audience->members.items[i]->id == id)
            return audience->members.items[i];
    return NULL;
}

static uint64_t after_newest(const audience_t *audience)
{
    return audience->published ? audience->relay->notice.newest + 1 : 0;
}

/* Works out what may be let go, now that a step was published or released, or a reader went. */
static void take_stock(audience_t *audience)
{
    notice_t *notice = &audience->relay->notice;
    uint64_t horizon = after_newest(audience);
    uint64_t position = backlog_end(&audience->backlog);
    size_t pins = 0;
    bool has_reader = false;
    for (size_t i = 0; i < audience->members.count; i++) {
        const member_t *member = audience->members.items[i];
        if (member->pin && pins < MOST_PINS)
            notice->pins[pins++] = member->pin;
        if (member->observer)
            continue;
        has_reader = true;
        horizon = MIN(horizon, member->horizon);
        position = MIN(position, member->position);
    }
    while (pins < MOST_PINS)
        notice->pins[pins++] = 0;
    if (notice->awaited == 0) {
        notice->horizon = horizon;
        backlog_trim(&audience->backlog, position);
    }
    if (notice->awaited == 0 && !has_reader) {
        audience->discarded += audience->published - audience->accounted;
        audience->accounted = audience->published;
    }
    relay_spread(audience->relay);
}

/* A reader that goes without a word may still have its steps mapped. Call take_stock() after. */
static void remove_member(audience_t *audience, member_t *member, const char *loss)
{
    if (loss && !member->observer) {
        log_warning("stream:%s: lost the reader %s, and goes on without it: %s", audience->name,
                    weir_connection_peer(member->connection), loss);
        audience->relay->notice.losses++;
    }
    size_t kept = 0;
    for (size_t i = 0; i < audience->members.count; i++)
        if (audience->members.items[i] != member)
            audience->members.items[kept++] = audience->members.items[i];
    audience->members.count = kept;
    audience->progress++;
    weir_connection_abort(member->connection);
    free(member);
}

static weir_status_t announce(member_t *member, weir_bytes_t announcement)
{
    member->in_window += announcement.size;
    return weir_rpc_notify(member->connection, MESSAGE_STEP, announcement.data, announcement.size);
}

static weir_status_t send_backlog(audience_t *audience, member_t *member)
{
    while (member->position < backlog_end(&audience->backlog) &&
           member->in_window < ANNOUNCEMENT_WINDOW) {
        weir_bytes_t announcement;
        TRY(backlog_read(&audience->backlog, &member->position, &announcement));
        TRY(announce(member, announcement));
    }
    return WEIR_OK;
}

/* A connection that has ended is dealt with by its last event, which says how. */
static void check_sent(audience_t *audience, member_t *member, weir_status_t status)
{
    failure_t failure;
    if (status == WEIR_OK)
        return;
    failure.status = WEIR_OK;
    failure_keep(&failure, status);
    if (weir_connection_status(member->connection) == WEIR_OK)
        remove_member(audience, member, failure.text);
}

/* Puts the newest step in `scratch`, with every section. */
static weir_status_t restate_newest(audience_t *audience)
{
    weir_record_t record;
    TRY(record_decode(buffer_contents(&audience->announcement), &record));
    record.changed = ALL_SECTIONS;
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        record.sections[section] = buffer_contents(&audience->sections[section]);
    weir_buffer_clear(&audience->scratch);
    record_encode(&record, &audience->scratch);
    return weir_buffer_status(&audience->scratch);
}

static weir_status_t send_newest(audience_t *audience, member_t *member)
{
    if (member->observer) {
        if (member->wants_nudge)
            notify_number(member->connection, MESSAGE_NUDGE, 0);
        member->wants_nudge = false;
        return WEIR_OK;
    }
    if (!member->is_late)
        return send_backlog(audience, member);
    member->is_late = false;
    member->position = backlog_end(&audience->backlog);
    TRY(restate_newest(audience));
    return announce(member, buffer_contents(&audience->scratch));
}

/* Nothing changes unless it all succeeds. */
static weir_status_t remember(audience_t *audience, const weir_record_t *record)
{
    weir_buffer_t encoded = audience->scratch;
    weir_buffer_clear(&encoded);
    record_encode(record, &encoded);
    audience->scratch = encoded;
    TRY(weir_buffer_status(&encoded));
    if (encoded.size > GIB - KIB)
        return fail(WEIR_FULL,
                    "the step's names, blocks and attributes take %s; the limit is 1 GiB",
                    size_text(encoded.size).s);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        weir_buffer_t *kept = &audience->sections[section];
        if (!array_reserve(&kept->data, &kept->capacity, record->sections[section].size, 1))
            return fail_memory();
    }
    TRY(backlog_append(&audience->backlog, buffer_contents(&encoded)));

    audience->scratch = audience->announcement;
    audience->announcement = encoded;
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        if (!(record->changed & 1U << section))
            continue;
        weir_buffer_clear(&audience->sections[section]);
        weir_buffer_raw(&audience->sections[section], record->sections[section].data,
                        record->sections[section].size);
    }
    return WEIR_OK;
}

weir_status_t audience_publish(audience_t *audience, const weir_record_t *record)
{
    TRY(remember(audience, record));
    audience->published++;
    audience->relay->notice.newest = record->step;
    for (size_t i = audience->members.count; i-- > 0;)
        check_sent(audience, audience->members.items[i],
                   send_newest(audience, audience->members.items[i]));
    take_stock(audience);
    return WEIR_OK;
}

static void send_closing(const audience_t *audience, const member_t *member)
{
    notify_number(member->connection, MESSAGE_CLOSING, audience->published - member->first);
}

/* The token is the same in each of a reader's tries to attach. */
static weir_status_t decode_member(const audience_t *audience, weir_call_t *call,
                                   weir_bytes_t arguments, member_t *member, uint64_t *token)
{
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    uint64_t version = weir_cursor_u64(&in);
    uint64_t ranks = weir_cursor_u64(&in);
    *member = (member_t){.connection = weir_call_connection(call),
                         .ranks = (int)ranks,
                         .observer = weir_cursor_u64(&in)};
    *token = weir_cursor_u64(&in);
    if (version != STREAM_VERSION)
        return fail(WEIR_UNSUPPORTED,
                    "the writer speaks version %d of the stream protocol, and the "
                    "reader version %" PRIu64 "; use one release of Weir for both",
                    STREAM_VERSION, version);
    if (in.failed || ranks == 0 || ranks > INT_MAX || member_of(audience, member->connection))
        return fail(WEIR_CORRUPT, "a request to attach is malformed");
    return failure_raise(&audience->relay->broken);
}

static bool was_counted(const audience_t *audience, uint64_t token)
{
    for (size_t i = 0; i < audience->counted.count; i++)
        if (audience->counted.items[i] == token)
            return true;
    return false;
}

/* A reader that had no answer tries again, and must not become a late one unawares. */
static weir_status_t on_attach(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    audience_t *audience = context;
    notice_t *notice = &audience->relay->notice;
    member_t decoded;
    uint64_t token;
    TRY(decode_member(audience, call, arguments, &decoded, &token));
    bool is_back = was_counted(audience, token);
    if (is_back && notice->awaited == 0 && audience->published > 0)
        return fail(WEIR_CANCELLED, "the connection failed while this reader attached, and the "
                                    "writer has let its first steps go");
    bool counts = notice->awaited > 0 && !decoded.observer && !is_back;
    if (counts && !ARRAY_RESERVE(audience->counted, audience->counted.count + 1))
        return fail_memory();
    decoded.id = ++audience->next_id;
    if (notice->awaited == 0 && !decoded.observer) {
        decoded.is_late = true;
        decoded.position = backlog_end(&audience->backlog);
        decoded.first = decoded.taken = decoded.released = audience->published;
        decoded.horizon = after_newest(audience);
    }
    weir_buffer_t *roster = &audience->scratch;
    weir_buffer_clear(roster);
    weir_buffer_u64(roster, decoded.id);
    weir_buffer_raw(roster, audience->addresses.data, audience->addresses.size);
    member_t *member = malloc(sizeof *member);
    if (!member || roster->failed || !ARRAY_PUSH(audience->members, member)) {
        free(member);
        return fail_memory();
    }
    *member = decoded;
    if (counts)
        audience->counted.items[audience->counted.count++] = token;
    notice->awaited -= counts;
    audience->progress += !member->observer;
    if (!member->observer)
        weir_timer_set(audience->blame_timer, BLAME_AFTER); /* the writer may be waiting already */
    log_info("stream:%s: %s attached", audience->name, weir_connection_peer(member->connection));

    weir_status_t status = weir_reply(call, roster->data, roster->size);
    if (audience->is_closing)
        send_closing(audience, member);
    if (status == WEIR_OK && !member->observer)
        status = send_backlog(audience, member);
    check_sent(audience, member, status);
    take_stock(audience);
    return WEIR_OK;
}

static weir_status_t sender_of(const audience_t *audience, weir_call_t *call, member_t **member)
{
    *member = member_of(audience, weir_call_connection(call));
    return *member ? WEIR_OK : fail(WEIR_INVALID, "the reader is not attached");
}

static weir_status_t on_release(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    audience_t *audience = context;
    member_t *member;
    TRY(sender_of(audience, call, &member));
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    uint64_t step = weir_cursor_u64(&in);
    uint64_t size = weir_cursor_u64(&in);
    member->pin = 0;
    if (!member->observer) {
        if (in.failed || step < member->horizon || step >= after_newest(audience) ||
            size > member->in_window || member->released == audience->published)
            return fail(WEIR_CORRUPT, "a reader released a step that it does not hold");
        member->horizon = step + 1;
        member->in_window -= size;
        member->released++;
        member->taken = MAX(member->taken, member->released);
        audience->accounted = MAX(audience->accounted, member->released);
        audience->progress++;
        check_sent(audience, member, send_backlog(audience, member));
    }
    take_stock(audience);
    return WEIR_OK;
}

static weir_status_t on_took(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    audience_t *audience = context;
    member_t *member;
    uint64_t count;
    TRY(sender_of(audience, call, &member));
    TRY(number_of(arguments, &count));
    member->taken = member->first + MIN(count, audience->published - member->first);
    audience->progress++;
    return WEIR_OK;
}

static weir_status_t on_secured(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    audience_t *audience = context;
    uint64_t id;
    TRY(number_of(arguments, &id));
    member_t *member = audience_find(audience, id);
    if (member && member->secured_ranks < member->ranks)
        member->secured_ranks++;
    audience->progress++;
    return WEIR_OK;
}

static weir_status_t on_newest(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    audience_t *audience = context;
    member_t *member;
    uint64_t wanted;
    TRY(sender_of(audience, call, &member));
    TRY(number_of(arguments, &wanted));
    member->wants_nudge = wanted >= after_newest(audience);
    if (member->wants_nudge)
        return WEIR_OK;
    TRY(restate_newest(audience));
    member->pin = after_newest(audience);
    take_stock(audience);
    return weir_reply(call, audience->scratch.data, audience->scratch.size);
}

static bool is_stalled(const audience_t *audience)
{
    return audience->relay->stalled_at == audience->relay->notice.horizon + 1;
}

bool audience_is_held_by(const audience_t *audience, const member_t *member)
{
    const relay_t *relay = audience->relay;
    if (member->observer)
        return false;
    if (audience->is_closing)
        return member->taken < audience->published;
    return is_stalled(audience) && relay->notice.awaited == 0 &&
           member->horizon == relay->notice.horizon;
}

static void blame(void *context)
{
    audience_t *audience = context;
    const relay_t *relay = audience->relay;
    double now = clock_now();
    if (relay->notice.awaited > 0 && (is_stalled(audience) || audience->is_closing))
        log_warning("stream:%s: waiting for %" PRIu64 " reader(s) to attach", audience->name,
                    relay->notice.awaited);
    for (size_t i = 0; i < audience->members.count; i++) {
        member_t *member = audience->members.items[i];
        if (!audience_is_held_by(audience, member) ||
            (member->blamed_at > 0 && now - member->blamed_at < BLAME_EVERY))
            continue;
        member->blamed_at = now;
        log_warning("stream:%s: waiting for the reader %s, which is %" PRIu64 " step(s) behind",
                    audience->name, weir_connection_peer(member->connection),
                    audience->published - member->released);
    }
}

static void on_stall(void *context)
{
    weir_timer_set(((audience_t *)context)->blame_timer, BLAME_AFTER);
}

weir_status_t audience_open(audience_t *audience, const weir_bytes_t *addresses, int ranks)
{
    static const handler_row_t handlers[] = {
        {MESSAGE_ATTACH, on_attach},   {MESSAGE_RELEASE, on_release}, {MESSAGE_TOOK, on_took},
        {MESSAGE_SECURED, on_secured}, {MESSAGE_NEWEST, on_newest},   {0}};
    relay_t *relay = audience->relay;
    weir_buffer_varint(&audience->addresses, (uint64_t)ranks);
    for (int rank = 0; rank < ranks; rank++)
        weir_buffer_bytes(&audience->addresses, addresses[rank].data, addresses[rank].size);
    TRY(weir_buffer_status(&audience->addresses));
    TRY(weir_timer_create(relay->endpoint, blame, audience, &audience->blame_timer));
    relay->on_stall = on_stall;
    relay->context = audience;
    return stream_serve(relay->endpoint, handlers, audience);
}

void audience_connection_ended(audience_t *audience, const weir_event_t *event)
{
    member_t *member = member_of(audience, event->connection);
    if (!member)
        return;
    remove_member(audience, member, event->kind == WEIR_EVENT_LOST ? event->reason : NULL);
    take_stock(audience);
}

void audience_rank_lost(audience_t *audience, uint64_t id, const char *reason)
{
    member_t *member = audience_find(audience, id);
    if (!member)
        return;
    remove_member(audience, member, reason);
    take_stock(audience);
}

void audience_cut_off(audience_t *audience)
{
    audience->relay->notice.losses++;
    while (audience->members.count > 0)
        remove_member(audience, audience->members.items[0], NULL);
}

void audience_begin_closing(audience_t *audience)
{
    audience->is_closing = true;
    for (size_t i = 0; i < audience->members.count; i++)
        send_closing(audience, audience->members.items[i]);
    on_stall(audience);
}

uint64_t audience_undelivered(const audience_t *audience)
{
    uint64_t taken = audience->relay->notice.awaited > 0 ? 0 : audience->published;
    for (size_t i = 0; i < audience->members.count; i++)
        if (!audience->members.items[i]->observer)
            taken = MIN(taken, audience->members.items[i]->taken);
    return audience->published - taken;
}

void audience_free(audience_t *audience)
{
    for (size_t i = 0; i < audience->members.count; i++)
        free(audience->members.items[i]);
    free(audience->members.items);
    free(audience->counted.items);
    weir_buffer_free(&audience->addresses);
    backlog_free(&audience->backlog);
    weir_buffer_free(&audience->announcement);
    weir_buffer_free(&audience->scratch);
    for (int section = 0; section < WEIR_SECTION_COUNT; section++)
        weir_buffer_free(&audience->sections[section]);
}
