/* Events: to the program's callback, or through the queue, whose buffers it borrows. */
#include <stdlib.h>

#include "net/connection.h"

typedef struct queued_event {
    weir_event_t event;
    list_t node;
    _Alignas(16) unsigned char bytes[];
} queued_event_t;

static bool has_queue(const weir_endpoint_t *endpoint)
{
    return !endpoint->options.on_event && endpoint->options.event_buffers > 0;
}

size_t events_largest_message(const weir_endpoint_t *endpoint)
{
    return has_queue(endpoint) ? endpoint->options.event_buffer_size
                               : endpoint->options.message_limit;
}

/* One sender may fill half the buffers, which leaves the rest for the others. */
static unsigned share_of_buffers(const weir_endpoint_t *endpoint)
{
    return (endpoint->options.event_buffers + 1) / 2;
}

static bool is_full(const weir_endpoint_t *endpoint)
{
    return endpoint->events.buffers_used == endpoint->options.event_buffers;
}

static bool has_its_share(const weir_connection_t *connection)
{
    return connection->events_lent == share_of_buffers(connection->endpoint);
}

static void enqueue(queued_event_t *queued, const weir_event_t *event)
{
    queued->event = *event;
    queued->event.data.data = queued->bytes;
    if (event->data.size > 0)
        memcpy(queued->bytes, event->data.data, event->data.size);
    event->connection->references++;
    list_append(&event->connection->endpoint->events.waiting, &queued->node);
}

static inline weir_status_t enqueue_message(weir_endpoint_t *endpoint, const weir_event_t *event)
{
    event_queue_t *queue = &endpoint->events;
    if (event->data.size > endpoint->options.event_buffer_size)
        return fail_protocol("a message larger than event_buffer_size");
    if (is_full(endpoint) || has_its_share(event->connection))
        return WEIR_BUSY;
    list_t *spare = list_pop(&queue->spare);
    queued_event_t *queued = spare ? CONTAINER_OF(spare, queued_event_t, node)
                                   : malloc(sizeof *queued + endpoint->options.event_buffer_size);
    if (!queued)
        return fail_memory();
    queue->buffers_used++;
    event->connection->events_lent++;
    enqueue(queued, event);
    return WEIR_OK;
}

static inline weir_status_t offer(weir_connection_t *connection, weir_bytes_t message)
{
    weir_endpoint_t *endpoint = connection->endpoint;
    weir_event_t event = {WEIR_EVENT_MESSAGE, connection, message, WEIR_OK, ""};
    if (has_queue(endpoint))
        return enqueue_message(endpoint, &event);
    if (endpoint->options.on_event)
        endpoint->options.on_event(&event, endpoint->options.context);
    return WEIR_OK;
}

/* A datagram cannot stand in the line, so it may pass that for every second buffer released. */
weir_status_t events_offer(weir_connection_t *connection, weir_bytes_t message)
{
    event_queue_t *queue = &connection->endpoint->events;
    if (list_empty(&queue->line))
        return offer(connection, message);
    weir_status_t status =
        queue->passed < queue->released / 2 ? offer(connection, message) : WEIR_BUSY;
    queue->passed += status == WEIR_OK;
    return status;
}

static weir_status_t receive_message(weir_connection_t *connection, weir_bytes_t message,
                                     void *context)
{
    event_queue_t *queue = &((weir_endpoint_t *)context)->events;
    bool may_go = list_empty(&queue->line) || connection == queue->turn;
    weir_status_t status = may_go ? offer(connection, message) : WEIR_BUSY;
    if (status == WEIR_BUSY)
        inbox_stall(connection, has_its_share(connection) ? &queue->sated : &queue->line);
    return status;
}

/* Ends with the line empty or the buffers full, so a release is to come for whoever still waits. */
static void resume_senders(void *context)
{
    weir_endpoint_t *endpoint = context;
    event_queue_t *queue = &endpoint->events;
    LIST_EACH (node, &queue->sated) {
        if (!has_its_share(CONTAINER_OF(node, weir_connection_t, stalled))) {
            list_remove(node);
            list_append(&queue->line, node);
        }
    }
    for (list_t *node; !is_full(endpoint) && (node = list_pop(&queue->line));) {
        weir_connection_t *connection = CONTAINER_OF(node, weir_connection_t, stalled);
        queue->turn = connection;
        inbox_resume(connection);
    }
    queue->turn = NULL;
}

void event_announce(weir_connection_t *connection, weir_event_kind_t kind, weir_bytes_t data)
{
    weir_endpoint_t *endpoint = connection->endpoint;
    if (connection->given_up)
        return;
    weir_event_t event = {kind, connection, data, WEIR_OK, ""};
    if (kind == WEIR_EVENT_CLOSED || kind == WEIR_EVENT_LOST) {
        event.status = connection->status;
        event.reason = connection_reason(connection);
    }
    if (endpoint->options.on_event)
        endpoint->options.on_event(&event, endpoint->options.context);
    if (!has_queue(endpoint))
        return;
    queued_event_t *queued = malloc(sizeof *queued + data.size);
    if (queued)
        enqueue(queued, &event);
    else
        log_warning("out of memory: an event about %s is lost", connection->peer.name.s);
}

static void free_events(void *context)
{
    event_queue_t *queue = &((weir_endpoint_t *)context)->events;
    list_t *lists[] = {&queue->waiting, &queue->lent, &queue->spare};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (list_t *node; (node = list_pop(lists[i]));)
            free(CONTAINER_OF(node, queued_event_t, node));
}

weir_status_t events_open(weir_endpoint_t *endpoint)
{
    static const weir_channel_t table = {sizeof table, receive_message, free_events};
    list_init(&endpoint->events.waiting);
    list_init(&endpoint->events.lent);
    list_init(&endpoint->events.spare);
    list_init(&endpoint->events.line);
    list_init(&endpoint->events.sated);
    TRY(timer_init(&endpoint->events.resume, endpoint, resume_senders, endpoint));
    return weir_channel_open(endpoint, WEIR_CHANNEL_EVENTS, &table, endpoint);
}

/* Resuming costs system calls, so it waits until there is room for a batch or nothing else to do.
 */
static inline void resume_senders_if_due(weir_endpoint_t *endpoint)
{
    event_queue_t *queue = &endpoint->events;
    if (queue->released == 0 ||
        (queue->released < share_of_buffers(endpoint) && !list_empty(&queue->waiting)))
        return;
    queue->released = queue->passed = 0;
    if (!timer_is_running(&queue->resume))
        timer_start(&queue->resume, 0);
}

void weir_event_release(const weir_event_t *event)
{
    if (!event)
        return;
    weir_connection_t *connection = event->connection;
    weir_endpoint_t *endpoint = connection->endpoint;
    if (!has_queue(endpoint))
        return;
    LOCKED(endpoint);
    queued_event_t *queued = CONTAINER_OF(event, queued_event_t, event);
    list_remove(&queued->node);
    if (event->kind == WEIR_EVENT_MESSAGE) {
        list_append(endpoint->events.spare.next, &queued->node); /* first, while it is cached */
        connection->events_lent--;
        endpoint->events.buffers_used--;
        if (!list_empty(&endpoint->events.line) || !list_empty(&endpoint->events.sated))
            endpoint->events.released++;
    } else {
        free(queued);
    }
    resume_senders_if_due(endpoint);
    weir_connection_release(connection);
}

static bool has_event(void *context)
{
    weir_endpoint_t *endpoint = context;
    LIST_EACH (node, &endpoint->events.waiting) {
        const weir_event_t *event = &CONTAINER_OF(node, queued_event_t, node)->event;
        if (!event->connection->given_up)
            return true;
        weir_event_release(event);
    }
    return false;
}

weir_status_t weir_event_next(weir_endpoint_t *endpoint, double timeout, const weir_event_t **event)
{
    LOCKED(endpoint);
    *event = NULL;
    if (!has_queue(endpoint))
        return fail(WEIR_INVALID, "the endpoint has no queue; set event_buffers, and no on_event");
    TRY(weir_endpoint_wait(endpoint, has_event, endpoint, timeout));
    list_t *node = list_pop(&endpoint->events.waiting);
    list_append(&endpoint->events.lent, node);
    *event = &CONTAINER_OF(node, queued_event_t, node)->event;
    resume_senders_if_due(endpoint);
    return WEIR_OK;
}
