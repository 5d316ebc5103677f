/* Sending through a ring that the peer has leased to this side.
 *
 * Nobody ever waits for room in a ring. A message that does not fit leaves a PAUSE in it and goes
 * by socket, as do those after it, until a RING_START on the socket says that the ring is next. */
#include <unistd.h>

#include "net/connection.h"

static void ring_doorbell_if_wanted(weir_connection_t *connection)
{
    if (!ring_take_doorbell(&connection->ring))
        return;
    ring_end_batch(&connection->ring);
    outbox_frame(connection, FRAME_DOORBELL, NULL, 0);
    outbox_flush(connection);
}

static bool try_to_start(weir_connection_t *connection)
{
    if (!outbox_is_empty(&connection->outbox) || !ring_is_half_empty(&connection->ring))
        return false;
    connection->ring_active = true;
    outbox_frame(connection, FRAME_RING_START, NULL, 0);
    outbox_flush(connection);
    return true;
}

bool tenant_send(weir_connection_t *connection, unsigned channel, const weir_bytes_t *parts,
                 size_t count, size_t size)
{
    bool fits = size <= RING_MESSAGE_MAX;
    if (!connection->ring_active && !(fits && try_to_start(connection)))
        return false;
    /* The first message since the last settling leaves at once, and the others by the next. */
    bool batched = connection->ring_written;
    if (!fits || !(batched ? ring_write_batched : ring_write)(&connection->ring, channel, parts,
                                                              count, size)) {
        ring_write_pause(&connection->ring);
        connection->ring_active = false;
        return false;
    }
    /* This look has no fence, and so can miss a consumer that is just falling asleep. The one in
     * tenant_settle() cannot, and serves for all the messages since the last. */
    ring_doorbell_if_wanted(connection);
    connection->ring_written = true;
    connection_touch(connection);
    return true;
}

void tenant_settle(weir_connection_t *connection)
{
    if (!connection->ring_written)
        return;
    connection->ring_written = false;
    ring_end_batch(&connection->ring);
    __sync_synchronize();
    ring_doorbell_if_wanted(connection);
}

static void give_back(weir_connection_t *connection)
{
    ring_end_batch(&connection->ring);
    ring_detach(&connection->ring);
    connection->ring_active = connection->ring_written = false;
    outbox_frame(connection, FRAME_RING_RETURN, NULL, 0);
}

weir_status_t tenant_offered(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)frame;
    if (connection->ring.memory || !connection->transport->shares_memory)
        return fail_protocol("a ring out of turn");
    int fd = inbox_take_descriptor(&connection->inbox);
    if (connection->tap) {
        give_back(connection); /* what is in a ring would go past the tap */
    } else if (ring_attach(&connection->ring, fd) != WEIR_OK) {
        log_info("messages to %s stay on its socket: %s", connection->peer.name.s,
                 weir_last_error());
        give_back(connection);
    }
    if (fd >= 0)
        close(fd);
    return WEIR_OK;
}

weir_status_t tenant_recalled(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)frame;
    if (connection->ring.memory)
        give_back(connection);
    return WEIR_OK;
}
