#include "net/endpoint.h"

#include <math.h>
#include <stdlib.h>

#include "net/connection.h"
#include "net/datagram/flow.h"
#include "net/fabric/fabric.h"
#include "net/region.h"
#include "net/request.h"
#include "net/tap.h"
#include "net/transport/tls.h"

static weir_status_t check_options(const weir_endpoint_options_t *options)
{
    if (options->timeout == 0 || isnan(options->timeout))
        return fail(WEIR_INVALID, "timeout must be more than 0, or never");
    if (options->port_first > options->port_last || (!options->port_first && options->port_last))
        return fail(WEIR_INVALID, "ports %u-%u are not a range; give the first and the last",
                    options->port_first, options->port_last);
    if (options->message_limit > 2 * GIB || options->event_buffer_size > 2 * GIB)
        return fail(WEIR_INVALID, "a message is at most 2 GiB; move more than that with RMA");
    if (options->backlog_limit == 0)
        return fail(WEIR_INVALID, "backlog_limit must be more than 0");
    if (options->screen && !options->on_event && options->event_buffers == 0)
        return fail(WEIR_INVALID, "screening peers needs on_event or event_buffers");
    return WEIR_OK;
}

static weir_status_t apply_options(weir_endpoint_t *endpoint)
{
    const weir_endpoint_options_t *options = &endpoint->options;
    TRY(check_options(options));
    if (options->transport)
        TRY(transport_find(options->transport, &endpoint->transport));
    if (options->listen && !(endpoint->listen = strdup(options->listen)))
        return fail_memory();
    TRY(tls_open(endpoint));
    TRY(tap_open(endpoint));
    if (options->contact_group)
        TRY(unix_group_find(options->contact_group, &endpoint->contact_group));
    if (!options->secret)
        return io_random(&endpoint->secret, sizeof endpoint->secret);
    endpoint->secret = *options->secret;
    return WEIR_OK;
}

static weir_status_t start(weir_endpoint_t *endpoint)
{
    TRY(apply_options(endpoint));
    TRY(identity_make(&endpoint->identity));
    TRY(loop_open(&endpoint->loop));
    TRY(timers_open(endpoint));
    TRY(timer_init(&endpoint->resume, endpoint, inbox_resume_stalled, endpoint));
    TRY(events_open(endpoint));
    if (endpoint->transport)
        TRY(fabric_prepare(endpoint, endpoint->transport, true));
    if (endpoint->options.listening)
        TRY(listeners_open(endpoint));
    return endpoint->options.thread ? progress_start(endpoint) : WEIR_OK;
}

static void endpoint_free(weir_endpoint_t *endpoint)
{
    for (size_t i = 0; i < WEIR_CHANNELS; i++)
        if (endpoint->channels[i].table && endpoint->channels[i].table->close)
            endpoint->channels[i].table->close(endpoint->channels[i].context);
    listeners_close(endpoint);
    regions_free(endpoint);
    requests_free(endpoint);
    for (list_t *node; (node = list_pop(&endpoint->connections));)
        connection_free(CONTAINER_OF(node, weir_connection_t, node));
    fabrics_close(endpoint);
    tap_close(endpoint);
    tls_close(endpoint);
    datagrams_free(endpoint);
    free(endpoint->listen);
    timers_close(&endpoint->timers);
    loop_close(&endpoint->loop);
    free(endpoint->leases.items);
    weir_buffer_free(&endpoint->spare_output);
    spares_free(&endpoint->spares);
    explicit_bzero(&endpoint->secret, sizeof endpoint->secret);
    free(endpoint);
}

weir_status_t weir_endpoint_open(weir_endpoint_t **opened, const weir_endpoint_options_t *options)
{
    *opened = NULL;
    weir_endpoint_options_t adopted = WEIR_ENDPOINT_OPTIONS_INIT;
    TRY(sized_adopt(&adopted, sizeof adopted, options, "WEIR_ENDPOINT_OPTIONS_INIT"));
    weir_endpoint_t *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint)
        return fail_memory();
    endpoint->options = adopted;
    endpoint->loop.epoll = endpoint->timers.fd = -1;
    endpoint->contact_group = (gid_t)-1;
    list_t *lists[] = {&endpoint->connections,   &endpoint->touched,
                       &endpoint->stalled,       &endpoint->spare_requests,
                       &endpoint->loop.sleepers, &endpoint->timers.created};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);

    weir_status_t status = start(endpoint);
    if (status != WEIR_OK)
        endpoint_free(endpoint);
    else
        *opened = endpoint;
    return status;
}

static bool all_have_ended(void *context)
{
    weir_endpoint_t *endpoint = context;
    LIST_EACH (node, &endpoint->connections)
        if (CONTAINER_OF(node, weir_connection_t, node)->state != CONNECTION_ENDED)
            return false;
    return true;
}

static void end_connections(weir_endpoint_t *endpoint, double timeout)
{
    LOCKED(endpoint);
    endpoint->closing = true;
    listeners_close(endpoint);
    LIST_EACH (node, &endpoint->connections)
        weir_connection_close(CONTAINER_OF(node, weir_connection_t, node));
    endpoint_settle(endpoint);
    weir_endpoint_wait(endpoint, all_have_ended, endpoint, timeout);
    LIST_EACH (node, &endpoint->connections)
        connection_end(CONTAINER_OF(node, weir_connection_t, node));
    requests_run_callbacks(endpoint);
}

void weir_endpoint_close(weir_endpoint_t *endpoint, double timeout)
{
    if (!endpoint)
        return;
    if (lock_is_mine(&endpoint->lock)) {
        log_warning(
            "an endpoint cannot be closed from its callback, or under its lock; it stays open");
        return;
    }
    /* A program often closes on its way to reporting a failure, whose text must survive that. */
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    progress_stop(&endpoint->progress);
    end_connections(endpoint, timeout);
    endpoint_free(endpoint);
    failure_raise(&earlier);
}

void endpoint_settle_touched(weir_endpoint_t *endpoint)
{
    for (list_t *node; (node = list_pop(&endpoint->touched));)
        connection_settle(CONTAINER_OF(node, weir_connection_t, touched));
}

const char *weir_endpoint_address(const weir_endpoint_t *endpoint)
{
    return endpoint->address;
}

const weir_secret_t *weir_endpoint_secret(const weir_endpoint_t *endpoint)
{
    return &endpoint->secret;
}

void weir_endpoint_lock(weir_endpoint_t *endpoint)
{
    endpoint_enter(endpoint);
}

void weir_endpoint_unlock(weir_endpoint_t *endpoint)
{
    endpoint_leave(&endpoint);
}
