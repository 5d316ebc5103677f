#include "array/engine/stream/subscription.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The contact file is polled, since nothing else works on a shared file system. */
#define FIRST_POLL 0.002
#define SLOWEST_POLL 0.1
/* How long a writer that is there gets to answer, even in a call that does not wait. */
#define PROMPT_ANSWER 0.5

static void hang_up(subscription_t *subscription)
{
    weir_request_free(subscription->attaching);
    if (subscription->attaching) /* a close would still deliver the call */
        weir_connection_abort(subscription->connection);
    else
        weir_connection_close(subscription->connection);
    subscription->attaching = NULL;
    subscription->connection = NULL;
}

/* A writer that is gone is no obstacle: a new one may come. */
static void note_attempt(subscription_t *subscription, weir_status_t status)
{
    subscription->obstacle.status = WEIR_OK;
    if (status == WEIR_NOT_FOUND || status == WEIR_PEER_LOST || status == WEIR_CORRUPT)
        return;
    failure_keep(&subscription->obstacle, status);
}

static weir_status_t accept_roster(subscription_t *subscription, weir_bytes_t reply)
{
    weir_buffer_t *roster = &subscription->roster;
    weir_buffer_clear(roster);
    weir_buffer_raw(roster, &subscription->contact.secret, sizeof subscription->contact.secret);
    weir_buffer_raw(roster, reply.data, reply.size);
    TRY(weir_buffer_status(roster));
    return subscription->on_attached(subscription->context, subscription->connection,
                                     buffer_contents(roster));
}

static void on_attach_done(weir_request_t *request, weir_status_t status, void *context)
{
    subscription_t *subscription = context;
    if (status == WEIR_OK)
        status = accept_roster(subscription, weir_request_result(request));
    if (status == WEIR_CANCELLED) {
        failure_keep(&subscription->ended, WEIR_PEER_LOST);
        weir_timer_set(subscription->timer, WEIR_FOREVER);
    }
    note_attempt(subscription, status);
    if (status != WEIR_OK) {
        hang_up(subscription);
        return;
    }
    weir_request_free(request);
    subscription->attaching = NULL;
    subscription->is_attached = subscription->is_nudged = true;
    weir_timer_set(subscription->timer, WEIR_FOREVER);
}

static weir_status_t dial(subscription_t *subscription)
{
    const weir_contact_t *contact = &subscription->contact;
    uint64_t arguments[] = {STREAM_VERSION, (uint64_t)subscription->ranks, subscription->observer,
                            subscription->token};
    TRY(weir_connect(subscription->endpoint, contact->address, &contact->secret, NULL,
                     &subscription->connection, NULL));
    return weir_rpc_start(subscription->connection, MESSAGE_ATTACH, arguments, sizeof arguments,
                          WEIR_REQUEST(.done = on_attach_done, .context = subscription),
                          &subscription->attaching);
}

/* It goes on while dialling, since a stale file may name a host that never answers. */
static void look_for_writer(void *context)
{
    subscription_t *subscription = context;
    weir_contact_t contact;
    weir_timer_set(subscription->timer, subscription->poll_interval);
    subscription->poll_interval = fmin(subscription->poll_interval * 1.25, SLOWEST_POLL);
    weir_status_t status = subscription->meeting
                               ? meeting_find(subscription->meeting, &contact)
                               : weir_contact_read(subscription->contact_path, &contact);
    if (subscription->connection &&
        (status != WEIR_OK || strcmp(contact.address, subscription->contact.address) == 0))
        return;
    hang_up(subscription);
    if (status == WEIR_OK) {
        subscription->contact = contact;
        status = dial(subscription);
    }
    note_attempt(subscription, status);
    if (status != WEIR_OK)
        hang_up(subscription);
}

static weir_status_t on_step(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    subscription_t *subscription = context;
    weir_buffer_t *arriving = &subscription->arriving;
    if (subscription->ended.status != WEIR_OK)
        return WEIR_OK;
    unsigned char *space =
        subscription->in_window < ANNOUNCEMENT_WINDOW
            ? weir_buffer_extend(arriving, sizeof arguments.size + arguments.size)
            : NULL;
    if (!space) {
        failure_keep(&subscription->ended,
                     arriving->failed ? fail_memory()
                                      : fail(WEIR_CORRUPT, "the writer sent more than it may"));
        weir_connection_retain(weir_call_connection(call));
        weir_connection_abort(weir_call_connection(call));
        return WEIR_OK;
    }
    memcpy(space, &arguments.size, sizeof arguments.size);
    memcpy(space + sizeof arguments.size, arguments.data, arguments.size);
    subscription->in_window += arguments.size;
    return WEIR_OK;
}

static weir_status_t on_nudge(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    ((subscription_t *)context)->is_nudged = true;
    return WEIR_OK;
}

static weir_status_t on_closing(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    subscription_t *subscription = context;
    TRY(number_of(arguments, &subscription->total));
    subscription->is_closing = true;
    if (!subscription->observer)
        notify_number(weir_call_connection(call), MESSAGE_TOOK, subscription->taken);
    return WEIR_OK;
}

void subscription_connection_ended(subscription_t *subscription, const weir_event_t *event)
{
    if (!subscription->is_attached || event->connection != subscription->connection)
        return;
    const char *writer = weir_connection_peer(event->connection);
    failure_keep(&subscription->ended,
                 subscription->is_closing
                     ? fail(WEIR_PEER_LOST,
                            "the writer %s closed, and gave up waiting for this "
                            "reader to take its steps; raise the writer's timeout=",
                            writer)
                     : fail(WEIR_PEER_LOST,
                            "the writer %s went without closing the stream, or "
                            "dropped this reader for its silence: %s",
                            writer, event->reason));
}

static bool is_not_dialling(void *context)
{
    return !((const subscription_t *)context)->attaching;
}

weir_status_t subscription_open(subscription_t *subscription, const char *name)
{
    static const handler_row_t handlers[] = {
        {MESSAGE_STEP, on_step}, {MESSAGE_NUDGE, on_nudge}, {MESSAGE_CLOSING, on_closing}, {0}};
    TRY(io_random(&subscription->token, sizeof subscription->token));
    TRY(stream_contact_path(name, &subscription->contact_path));
    TRY(stream_serve(subscription->endpoint, handlers, subscription));
    TRY(weir_timer_create(subscription->endpoint, look_for_writer, subscription,
                          &subscription->timer));
    subscription->poll_interval = FIRST_POLL;
    look_for_writer(subscription);
    (void)weir_endpoint_wait(subscription->endpoint, is_not_dialling, subscription, PROMPT_ANSWER);
    return WEIR_OK;
}

static bool is_at_end(const subscription_t *subscription)
{
    return subscription->is_closing &&
           (subscription->observer || subscription->taken >= subscription->total);
}

static bool has_news(void *context)
{
    const subscription_t *subscription = context;
    return subscription->arriving.size > 0 || (subscription->observer && subscription->is_nudged) ||
           is_at_end(subscription) || subscription->ended.status != WEIR_OK ||
           subscription->obstacle.status != WEIR_OK;
}

static weir_status_t await_news(subscription_t *subscription, double timeout)
{
    if (weir_endpoint_wait(subscription->endpoint, has_news, subscription, timeout) == WEIR_OK)
        return WEIR_OK;
    return fail(WEIR_TIMEOUT, subscription->is_attached ? "the writer has committed no new step"
                                                        : "no writer has appeared");
}

static weir_status_t why_no_step(const subscription_t *subscription)
{
    if (is_at_end(subscription))
        return fail(WEIR_END, "the writer has closed the stream");
    TRY(failure_raise(&subscription->ended));
    return failure_raise(&subscription->obstacle);
}

static weir_status_t next_announced(subscription_t *subscription, double timeout)
{
    weir_buffer_t *taking = &subscription->taking;
    while (subscription->taken_bytes == taking->size) {
        TRY(await_news(subscription, timeout));
        if (subscription->arriving.size == 0)
            TRY(why_no_step(subscription));
        weir_buffer_t spent = *taking;
        *taking = subscription->arriving;
        subscription->arriving = spent;
        weir_buffer_clear(&subscription->arriving);
        subscription->taken_bytes = 0;
    }
    weir_bytes_t *current = &subscription->current;
    memcpy(&current->size, taking->data + subscription->taken_bytes, sizeof current->size);
    current->data = taking->data + subscription->taken_bytes + sizeof current->size;
    subscription->taken_bytes += sizeof current->size + current->size;
    subscription->taken++;
    if (subscription->is_closing)
        notify_number(subscription->connection, MESSAGE_TOOK, subscription->taken);
    return WEIR_OK;
}

/* An empty reply means that there is no newer step, and that a nudge will announce one. */
static weir_status_t next_observed(subscription_t *subscription, double timeout)
{
    weir_buffer_t *reply = &subscription->taking;
    double deadline = clock_deadline(timeout);
    for (weir_buffer_clear(reply); reply->size == 0;) {
        TRY(await_news(subscription, clock_left(deadline)));
        if (!subscription->is_nudged || subscription->ended.status != WEIR_OK)
            return why_no_step(subscription);
        subscription->is_nudged = false;
        weir_status_t status = weir_rpc_call(
            subscription->connection, MESSAGE_NEWEST, &subscription->wanted,
            sizeof subscription->wanted,
            timeout < 0 ? WEIR_FOREVER : fmax(clock_left(deadline), PROMPT_ANSWER), reply);
        /* If the writer has gone, the connection's last event will say how. */
        if (status == WEIR_PEER_LOST)
            continue;
        subscription->is_nudged |= status != WEIR_OK || reply->size > 0;
        TRY(status);
    }
    subscription->current = buffer_contents(reply);
    return WEIR_OK;
}

weir_status_t subscription_next(subscription_t *subscription, double timeout)
{
    return subscription->observer ? next_observed(subscription, timeout)
                                  : next_announced(subscription, timeout);
}

void subscription_release(subscription_t *subscription, uint64_t step)
{
    uint64_t arguments[] = {step, subscription->current.size};
    subscription->wanted = step + 1;
    subscription->in_window -= subscription->observer ? 0 : subscription->current.size;
    if (subscription->ended.status == WEIR_OK)
        (void)weir_rpc_notify(subscription->connection, MESSAGE_RELEASE, arguments,
                              sizeof arguments);
}

void subscription_free(subscription_t *subscription)
{
    meeting_close(subscription->meeting);
    free(subscription->contact_path);
    weir_buffer_free(&subscription->roster);
    weir_buffer_free(&subscription->arriving);
    weir_buffer_free(&subscription->taking);
}
