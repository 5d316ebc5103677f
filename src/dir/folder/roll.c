/* Removes members whose leases have run out, or whose processes have died on this node.
 *
 * A broken connection proves nothing: the member may live on, trusting its lease. So the host dials
 * the member's witness, and takes only "that endpoint is gone" as proof. */
#include <math.h>

#include "dir/folder/host.h"

#define ROLL_PAUSE 0.02
#define RETRY_PAUSE 0.5

static void roll_by(dir_host_t *host, double deadline)
{
    deadline = fmax(deadline, clock_deadline(ROLL_PAUSE));
    if (host->roll_due > 0 && host->roll_due <= deadline)
        return;
    host->roll_due = deadline;
    weir_timer_set(host->roll, clock_left(deadline));
}

/* Dials the witness, unless it is connected or on another node. */
static bool is_dead(dir_host_t *host, seat_t *seat)
{
    weir_status_t status = seat->witness ? weir_connection_status(seat->witness) : WEIR_PEER_LOST;
    if (status == WEIR_OK || seat->unreachable)
        return false;
    weir_connection_abort(seat->witness);
    seat->witness = NULL;
    const weir_contact_t *contact = &seat->joined.witness;
    if (status == WEIR_PEER_LOST || status == WEIR_END)
        status = weir_connect(host->endpoint, contact->address, &contact->secret,
                              WEIR_CONNECT(.data = seat), &seat->witness, NULL);
    seat->unreachable = status != WEIR_OK && status != WEIR_NOT_FOUND;
    return status == WEIR_NOT_FOUND;
}

void roll_renew(dir_host_t *host, seat_t *seat)
{
    seat->deadline = clock_deadline(seat->joined.request.seconds);
    seat->excused = false;
    roll_by(host, seat->witness || seat->unreachable ? seat->deadline : 0);
}

void roll_on_event(const weir_event_t *event, void *context)
{
    bool ended = event->kind == WEIR_EVENT_CLOSED || event->kind == WEIR_EVENT_LOST;
    if (ended && weir_connection_data(event->connection))
        roll_by(context, 0);
}

/* If the host was itself held up, for `delay`, a renewal may be waiting to be read. */
static bool has_expired(seat_t *seat, double delay)
{
    if (clock_now() < seat->deadline)
        return false;
    if (seat->excused)
        return true;
    seat->excused = true;
    seat->deadline = clock_deadline(fmin(delay, seat->joined.request.seconds));
    return false;
}

static void call_seat(dir_host_t *host, const listing_t *listing, seat_t *seat, double delay)
{
    if (!is_dead(host, seat) && !has_expired(seat, delay)) {
        roll_by(host, seat->deadline);
        return;
    }
    petition_t leave = {.request = {WEIR_KEEPER_LEAVE, listing->path, seat->joined.request.name,
                                    .number = seat->incarnation}};
    log_info("member '%s' of '%s' is gone", leave.request.name, listing->path);
    if (dir_host_commit(host, &leave) != WEIR_OK)
        roll_by(host, clock_deadline(RETRY_PAUSE));
}

void roll_call(void *context)
{
    dir_host_t *host = context;
    double delay = fmax(clock_now() - host->roll_due, 0);
    host->roll_due = 0;
    for (size_t i = 0; i < host->ledger.listings.count; i++) {
        const listing_t *listing = host->ledger.listings.items[i];
        for (size_t j = listing->seats.count; j-- && !host->over;)
            call_seat(host, listing, listing->seats.items[j], delay);
    }
}
