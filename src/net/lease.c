/* The rings that an endpoint leases to its busiest local senders. Each lease is fresh memory, so a
 * former tenant can reach nobody else's messages. */
#include "net/connection.h"

enum { MESSAGES_FOR_A_RING = 4, RECORDS_A_POLL = 64 };

/* A ring that has been unused for this long may go to another peer. */
static const double IDLE = 10e-3;

static weir_status_t deliver_record(weir_connection_t *connection)
{
    lease_t *lease = &connection->lease;
    record_t record;
    if (!ring_peek(&lease->ring, &record))
        return fail_protocol("a record that overruns its ring");
    if (record.kind == RECORD_PAUSE)
        lease->active = false;
    else if (record.kind < RECORD_BATCH)
        TRY(channel_deliver(connection, record.kind, record.message));
    ring_consume(&lease->ring, &record);
    return WEIR_OK;
}

static weir_status_t deliver_records(weir_connection_t *connection, size_t most)
{
    lease_t *lease = &connection->lease;
    for (; most > 0 && lease->active && ring_has_record(&lease->ring); most--)
        TRY(deliver_record(connection));
    return WEIR_OK;
}

weir_status_t lease_drain(weir_connection_t *connection)
{
    return deliver_records(connection, RING_SIZE / sizeof(uint64_t));
}

static bool is_polled(const weir_connection_t *connection)
{
    return connection->lease.active && !connection_is_stalled(connection);
}

bool leases_poll(weir_endpoint_t *endpoint)
{
    bool found = false;
    for (size_t i = 0; i < endpoint->leases.count; i++) {
        weir_connection_t *connection = endpoint->leases.items[i];
        if (!is_polled(connection) || !ring_has_record(&connection->lease.ring))
            continue;
        found = true;
        weir_status_t status = deliver_records(connection, RECORDS_A_POLL);
        if (status == WEIR_BUSY)
            inbox_stall(connection, &endpoint->stalled);
        else if (status != WEIR_OK)
            connection_fail(connection, status);
    }
    return found;
}

bool leases_arm(weir_endpoint_t *endpoint)
{
    for (size_t i = 0; i < endpoint->leases.count; i++) {
        weir_connection_t *connection = endpoint->leases.items[i];
        if (is_polled(connection) && !ring_arm(&connection->lease.ring))
            return false;
    }
    return true;
}

static void offer(weir_connection_t *connection)
{
    weir_endpoint_t *endpoint = connection->endpoint;
    lease_t *lease = &connection->lease;
    int fd;
    if (!ARRAY_RESERVE(endpoint->leases, endpoint->leases.count + 1) ||
        ring_create(&lease->ring, &fd) != WEIR_OK) {
        lease->returns++; /* the socket still works, so try again much later */
        return;
    }
    endpoint->leases.items[endpoint->leases.count++] = connection;
    lease->seen_at = clock_now();
    outbox_descriptor(connection, fd);
    outbox_frame(connection, FRAME_RING_OFFER, NULL, 0);
}

static void recall_an_idle_ring(weir_endpoint_t *endpoint)
{
    double now = clock_now();
    for (size_t i = 0; i < endpoint->leases.count; i++) {
        weir_connection_t *tenant = endpoint->leases.items[i];
        lease_t *lease = &tenant->lease;
        if (lease->seen_position != lease->ring.position) {
            lease->seen_position = lease->ring.position;
            lease->seen_at = now;
        } else if (!lease->recalled && now - lease->seen_at > IDLE &&
                   tenant->state == CONNECTION_OPEN) {
            lease->recalled = true;
            outbox_frame(tenant, FRAME_RING_RECALL, NULL, 0);
            return;
        }
    }
}

void lease_consider(weir_connection_t *connection)
{
    enum { MOST_DOUBLINGS = 8 };
    weir_endpoint_t *endpoint = connection->endpoint;
    lease_t *lease = &connection->lease;
    if (!connection->transport->shares_memory || lease->ring.memory ||
        connection->state != CONNECTION_OPEN)
        return;
    /* Each lost ring raises the bar, so that peers that take turns do not trade rings forever. */
    if (++lease->socket_messages < (unsigned)MESSAGES_FOR_A_RING
                                       << MIN(lease->returns, MOST_DOUBLINGS))
        return;
    lease->socket_messages = 0;
    if (endpoint->leases.count < endpoint->options.rings)
        offer(connection);
    else
        recall_an_idle_ring(endpoint);
}

weir_status_t lease_started(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)frame;
    if (!connection->lease.ring.memory)
        return fail_protocol("the start of a ring that it does not have");
    TRY(lease_drain(connection));
    connection->lease.active = connection->state == CONNECTION_OPEN;
    return WEIR_OK;
}

weir_status_t lease_returned(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)frame;
    TRY(lease_drain(connection));
    lease_end(connection);
    return WEIR_OK;
}

void lease_end(weir_connection_t *connection)
{
    weir_endpoint_t *endpoint = connection->endpoint;
    for (size_t i = 0; i < endpoint->leases.count; i++)
        if (endpoint->leases.items[i] == connection)
            endpoint->leases.items[i] = endpoint->leases.items[--endpoint->leases.count];
    ring_detach(&connection->lease.ring);
    connection->lease = (lease_t){.returns = connection->lease.returns + 1};
}
