/* A stream's reader on one rank. */
#include <stdlib.h>

#include "array/engine/stream/fetch.h"
#include "array/engine/stream/subscription.h"
#include "array/record.h"

#define FLUSH_SECONDS 1.0

/* Up to this many ranks each connect to writer rank 0, so that it can ask them to secure a step. */
enum { MOST_SECURING_RANKS = 256 };

typedef struct receiver {
    int rank, ranks;
    weir_endpoint_t *endpoint;
    sources_t sources;
    fetch_t fetch;

    /* Rank 0's. With other ranks, a step's directions begin with the roster, until they have it. */
    subscription_t subscription;
    uint64_t step;
    bool has_shared_roster;
    weir_buffer_t directions;
    failure_t broken; /* a step was lost, so no later one and no end may be given */
} receiver_t;

static void on_event(const weir_event_t *event, void *context)
{
    if (event->kind == WEIR_EVENT_CLOSED || event->kind == WEIR_EVENT_LOST)
        subscription_connection_ended(&((receiver_t *)context)->subscription, event);
}

static weir_status_t on_attached(void *context, weir_connection_t *connection, weir_bytes_t roster)
{
    return sources_meet(&((receiver_t *)context)->sources, roster, connection);
}

static void receiver_close(void *self)
{
    receiver_t *receiver = self;
    weir_endpoint_close(receiver->endpoint, FLUSH_SECONDS);
    subscription_free(&receiver->subscription);
    sources_free(&receiver->sources);
    fetch_free(&receiver->fetch);
    weir_buffer_free(&receiver->directions);
    free(receiver);
}

static weir_status_t start_receiver(receiver_t *receiver, const weir_opening_t *opening)
{
    const stream_settings_t *settings = opening->settings;
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = false;
    options.on_event = on_event;
    options.context = receiver;
    TRY(stream_open_endpoint(settings, options, &receiver->endpoint));

    weir_endpoint_lock(receiver->endpoint);
    receiver->sources.endpoint = receiver->endpoint;
    receiver->fetch = (fetch_t){.sources = &receiver->sources, .observer = settings->observe};
    receiver->subscription = (subscription_t){.endpoint = receiver->endpoint,
                                              .ranks = opening->ranks,
                                              .observer = settings->observe,
                                              .on_attached = on_attached,
                                              .context = receiver};
    weir_status_t status = sources_open(&receiver->sources);
    weir_endpoint_unlock(receiver->endpoint);
    if (status != WEIR_OK || opening->rank != 0)
        return status;

    TRY(meeting_open(&receiver->subscription.meeting, opening->path, settings));
    weir_endpoint_lock(receiver->endpoint);
    status = subscription_open(&receiver->subscription, opening->path);
    weir_endpoint_unlock(receiver->endpoint);
    return status;
}

static weir_status_t receiver_open(const weir_opening_t *opening, void **self)
{
    receiver_t *receiver = calloc(1, sizeof *receiver);
    if (!receiver)
        return fail_memory();
    receiver->rank = opening->rank;
    receiver->ranks = opening->ranks;
    failure_t failure = {0};
    if (failure_keep(&failure, start_receiver(receiver, opening)) == WEIR_OK)
        *self = receiver;
    else
        receiver_close(receiver);
    return failure_raise(&failure);
}

/* Steps that were announced before the writer went are given only if they can be read whole. */
static weir_status_t check_readable(receiver_t *receiver, const weir_record_t *record)
{
    const failure_t *ended = &receiver->subscription.ended;
    if (ended->status == WEIR_OK)
        return WEIR_OK;
    if (receiver->subscription.observer && receiver->subscription.is_closing)
        return fail(WEIR_END, "the writer has closed the stream");
    bool is_whole =
        receiver->ranks == 1 && !receiver->subscription.observer &&
        sources_enter(&receiver->sources, record->step, record->directions) == WEIR_OK &&
        sources_have_step(&receiver->sources);
    sources_leave(&receiver->sources);
    return is_whole ? WEIR_OK : failure_raise(ended);
}

static weir_status_t add_roster(receiver_t *receiver, weir_record_t *record)
{
    const weir_buffer_t *roster = &receiver->subscription.roster;
    weir_buffer_t *directions = &receiver->directions;
    weir_buffer_clear(directions);
    weir_buffer_bytes(directions, roster->data, receiver->has_shared_roster ? 0 : roster->size);
    weir_buffer_raw(directions, record->directions.data, record->directions.size);
    record->directions = buffer_contents(directions);
    return weir_buffer_status(directions);
}

static weir_status_t open_announcement(receiver_t *receiver, weir_record_t *record)
{
    TRY(record_decode(receiver->subscription.current, record));
    receiver->step = record->step;
    TRY(check_readable(receiver, record));
    return receiver->ranks > 1 ? add_roster(receiver, record) : WEIR_OK;
}

static weir_status_t receiver_next(void *self, double timeout, weir_record_t *record)
{
    receiver_t *receiver = self;
    TRY(failure_raise(&receiver->broken));
    weir_endpoint_lock(receiver->endpoint);
    weir_status_t status = subscription_next(&receiver->subscription, timeout);
    if (status == WEIR_OK)
        status = failure_keep(&receiver->broken, open_announcement(receiver, record));
    weir_endpoint_unlock(receiver->endpoint);
    return status;
}

static weir_status_t take_roster(receiver_t *receiver, weir_bytes_t *directions)
{
    weir_cursor_t in = weir_cursor(directions->data, directions->size);
    weir_bytes_t roster = weir_cursor_bytes(&in);
    *directions = (weir_bytes_t){in.next, in.left};
    receiver->has_shared_roster = true;
    if (receiver->rank == 0 || roster.size == 0)
        return WEIR_OK;
    TRY(sources_meet(&receiver->sources, roster, NULL));
    source_t *first;
    if (receiver->ranks <= MOST_SECURING_RANKS)
        (void)sources_get(&receiver->sources, 0,
                          &first); /* a read that needs it reports any failure */
    return WEIR_OK;
}

static weir_status_t receiver_enter(void *self, const weir_step_t *step, weir_bytes_t directions)
{
    receiver_t *receiver = self;
    weir_endpoint_lock(receiver->endpoint);
    weir_status_t status = receiver->ranks > 1 ? take_roster(receiver, &directions) : WEIR_OK;
    if (status == WEIR_OK)
        status = sources_enter(&receiver->sources, step->index, directions);
    weir_endpoint_unlock(receiver->endpoint);
    return status;
}

static weir_status_t receiver_read(void *self, const weir_transfer_t *transfer)
{
    return fetch_read(&((receiver_t *)self)->fetch, transfer, 1);
}

static weir_status_t receiver_read_batch(void *self, const weir_transfer_t *transfers, size_t count)
{
    return fetch_read(&((receiver_t *)self)->fetch, transfers, count);
}

static weir_status_t receiver_lend(void *self, const weir_variable_t *variable,
                                   const weir_block_t *block, const void **data)
{
    return fetch_lend(&((receiver_t *)self)->fetch, variable, block, data);
}

static void receiver_leave(void *self)
{
    receiver_t *receiver = self;
    weir_endpoint_lock(receiver->endpoint);
    sources_leave(&receiver->sources);
    if (receiver->rank == 0)
        subscription_release(&receiver->subscription, receiver->step);
    weir_endpoint_unlock(receiver->endpoint);
}

const weir_engine_reader_t stream_reader = {
    .open = receiver_open,
    .next = receiver_next,
    .enter = receiver_enter,
    .read = receiver_read,
    .read_batch = receiver_read_batch,
    .lend = receiver_lend,
    .leave = receiver_leave,
    .close = receiver_close,
    .find_writer = stream_find_writer,
};
