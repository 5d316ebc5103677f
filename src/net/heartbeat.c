/* Heartbeats, and noticing a peer's silence.
 *
 * Silence is counted in ticks of the connection's timer, not read off the clock. A process that was
 * stopped for an hour sees one tick when it wakes, and so does not blame its peers. Beats go by
 * the clock, since a loop that seldom runs has few ticks. */
#include <math.h>

#include "net/connection.h"

enum { CHECKS_A_TIMEOUT = 8, BEATS_A_TIMEOUT = 4 };

static double seconds_or_infinity(double timeout)
{
    return timeout < 0 ? INFINITY : timeout;
}

static bool is_proven(const weir_connection_t *connection)
{
    return connection->state > CONNECTION_AWAITING_PROOF;
}

static double patience(const weir_connection_t *connection)
{
    const double for_a_stranger = 60;
    double timeout = seconds_or_infinity(connection->endpoint->options.timeout);
    return is_proven(connection) || connection->dialled ? timeout : fmin(timeout, for_a_stranger);
}

static double beat_interval(const weir_connection_t *connection)
{
    return seconds_or_infinity(connection->peer.timeout) / BEATS_A_TIMEOUT;
}

static void schedule(weir_connection_t *connection, double longest)
{
    const double shortest = 1e-3;
    double period = fmin(patience(connection) / CHECKS_A_TIMEOUT, beat_interval(connection));
    period = fmax(fmin(period, longest), shortest);
    connection->heartbeat.period = period;
    timer_start(&connection->timer, isinf(period) ? WEIR_FOREVER : period);
}

void heartbeat_start(weir_connection_t *connection)
{
    connection->heartbeat = (heartbeat_t){.sent_at = clock_now()};
    schedule(connection, INFINITY);
}

/* A peer is not to blame while this side does not read, or has not told it how often to beat. A
 * stranger gets no more time for trickling bytes. */
static bool has_shown_life(const weir_connection_t *connection)
{
    const heartbeat_t *heartbeat = &connection->heartbeat;
    return (heartbeat->heard && is_proven(connection)) ||
           heartbeat->ring_position != connection->lease.ring.position ||
           connection_is_stalled(connection) || connection->state == CONNECTION_KNOCKING;
}

static void beat(weir_connection_t *connection)
{
    heartbeat_t *heartbeat = &connection->heartbeat;
    double now = clock_now();
    if (now + heartbeat->period / 2 < heartbeat->sent_at + beat_interval(connection))
        return;
    heartbeat->sent_at = now;
    if (connection_is_alive(connection) && outbox_is_empty(&connection->outbox))
        outbox_frame(connection, FRAME_HEARTBEAT, NULL, 0);
}

weir_status_t heartbeat_check(weir_connection_t *connection)
{
    heartbeat_t *heartbeat = &connection->heartbeat;
    heartbeat->silence = has_shown_life(connection) ? 0 : heartbeat->silence + heartbeat->period;
    heartbeat->heard = false;
    heartbeat->ring_position = connection->lease.ring.position;
    if (heartbeat->silence + heartbeat->period / 2 > patience(connection))
        return fail(WEIR_TIMEOUT, "it was silent for %g s; if it is only slow, raise timeout",
                    patience(connection));
    beat(connection);
    /* A closing connection looks for its acknowledgement often at first. */
    schedule(connection, connection->outbox.finished ? 2 * heartbeat->period : INFINITY);
    return WEIR_OK;
}
