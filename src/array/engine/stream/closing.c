/* A closing writer's wait for its readers.
 *
 * It cannot simply wait for the last step to be released: two programs that stream to each other
 * would each hold the other's last step while closing their own writer. So a reader that dwells on
 * the last step is asked to secure it, by mapping or copying it, after which the writer may go. */
#include <inttypes.h>

#include "array/engine/stream/sender.h"

/* How long a reader has to release the last step before it is put to the cost of securing it. */
#define SECURE_AFTER 0.1
/* With no step to deliver, a reader that is already polling still has time to see the end. */
#define EMPTY_GRACE 1.0

typedef struct drain {
    const sender_t *sender;
    uint64_t seen;
} drain_t;

static bool has_progressed(void *context)
{
    const drain_t *drain = context;
    return drain->sender->audience.progress != drain->seen;
}

static weir_status_t await_progress(const sender_t *sender, double timeout)
{
    drain_t drain = {sender, sender->audience.progress};
    return stream_wait(sender->endpoint, sender->depot.opening, has_progressed, &drain, timeout);
}

static bool needs_writer(const audience_t *audience, const member_t *member)
{
    return member && !member->observer && member->released < audience->published &&
           member->secured_ranks < member->ranks;
}

static bool is_needed(const audience_t *audience)
{
    bool needed = false;
    for (size_t i = 0; i < audience->members.count; i++)
        needed |= needs_writer(audience, audience->members.items[i]);
    return needed;
}

static weir_status_t report_undelivered(const sender_t *sender)
{
    const audience_t *audience = &sender->audience;
    uint64_t undelivered = audience_undelivered(audience);
    uint64_t awaited = sender->relay.notice.awaited;
    const char *holder = "";
    for (size_t i = 0; i < audience->members.count; i++)
        if (audience_is_held_by(audience, audience->members.items[i]))
            holder = weir_connection_peer(audience->members.items[i]->connection);
    if (awaited > 0)
        return fail(WEIR_TIMEOUT,
                    "%" PRIu64 " step(s) undelivered: %" PRIu64 " of %" PRIu64
                    " readers did not attach within %g s; start them, or set readers=0",
                    undelivered, awaited, sender->settings->readers, sender->settings->timeout);
    return fail(WEIR_TIMEOUT,
                "%" PRIu64 " step(s) undelivered: the reader %s took none for %g s; "
                "raise timeout= if it is only slow",
                undelivered, holder, sender->settings->timeout);
}

static weir_status_t await_taking(sender_t *sender)
{
    const audience_t *audience = &sender->audience;
    double timeout = sender->settings->timeout;
    if (audience->published == 0 && (timeout < 0 || timeout > EMPTY_GRACE))
        timeout = EMPTY_GRACE;
    while (sender->relay.notice.awaited > 0 || audience_undelivered(audience) > 0) {
        TRY(failure_raise(&sender->relay.broken));
        weir_status_t status = await_progress(sender, timeout);
        if (status == WEIR_CANCELLED)
            return status_context(status, "%" PRIu64 " step(s) undelivered",
                                  audience_undelivered(audience));
        if (status != WEIR_OK)
            return audience->published ? report_undelivered(sender) : WEIR_OK;
    }
    return failure_raise(&sender->relay.broken);
}

static visitor_t *next_to_ask(const sender_t *sender)
{
    const audience_t *audience = &sender->audience;
    for (size_t i = 0; i < sender->visitors.count; i++) {
        visitor_t *visitor = &sender->visitors.items[i];
        if (!visitor->was_asked && needs_writer(audience, audience_find(audience, visitor->member)))
            return visitor;
    }
    return NULL;
}

static bool has_news(void *context)
{
    const drain_t *drain = context;
    return has_progressed(context) || next_to_ask(drain->sender);
}

/* Every step has been taken by now, so giving up here is no failure. A rank connects in its first
 * step, which may be after the others have been asked. */
static void await_securing(sender_t *sender)
{
    const audience_t *audience = &sender->audience;
    double deadline = clock_deadline(SECURE_AFTER);
    while (is_needed(audience) && await_progress(sender, clock_left(deadline)) == WEIR_OK)
        continue;
    weir_status_t status = WEIR_OK;
    while (status == WEIR_OK && is_needed(audience)) {
        for (visitor_t *visitor; (visitor = next_to_ask(sender));) {
            visitor->was_asked = true;
            notify_number(visitor->connection, MESSAGE_SECURE, sender->relay.notice.newest);
        }
        status = stream_wait(sender->endpoint, sender->depot.opening, has_news,
                             &(drain_t){sender, audience->progress}, sender->settings->timeout);
    }
}

weir_status_t sender_drain(sender_t *sender)
{
    audience_t *audience = &sender->audience;
    weir_endpoint_lock(sender->endpoint);
    audience_begin_closing(audience);
    if (sender->depot.is_scheduled)
        relay_urge(&sender->relay, UINT64_MAX);
    weir_status_t status = await_taking(sender);
    if (status == WEIR_OK)
        await_securing(sender);
    if (sender->dropped > 0)
        log_warning("stream:%s: dropped %" PRIu64 " of %" PRIu64 " steps at the budget",
                    audience->name, sender->dropped, sender->step);
    if (audience->discarded > 0)
        (sender->settings->readers > 0 ? log_warning : log_info)(
            "stream:%s: discarded %" PRIu64 " of %" PRIu64 " steps, with no reader attached",
            audience->name, audience->discarded, sender->step);
    weir_endpoint_unlock(sender->endpoint);
    return status;
}
