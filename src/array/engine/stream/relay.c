#include "array/engine/stream/relay.h"

#include <string.h>

void relay_spread(relay_t *relay)
{
    for (size_t i = 0; i < relay->children.count; i++)
        (void)weir_rpc_notify(relay->children.items[i], MESSAGE_NOTICE, &relay->notice,
                              sizeof relay->notice);
}

void relay_stall(relay_t *relay)
{
    if (relay->stalled_at == relay->notice.horizon + 1)
        return;
    relay->stalled_at = relay->notice.horizon + 1;
    if (relay->parent)
        notify_number(relay->parent, MESSAGE_STALLED, relay->notice.horizon);
    else if (relay->on_stall)
        relay->on_stall(relay->context);
}

void relay_urge(relay_t *relay, uint64_t end)
{
    if (end <= relay->urged)
        return;
    relay->urged = end;
    if (relay->parent) {
        notify_number(relay->parent, MESSAGE_URGE, end);
        return;
    }
    relay->notice.urgent = end;
    relay_spread(relay);
    relay->on_urgency(relay->urgency_context);
}

static weir_status_t on_join(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    relay_t *relay = context;
    return ARRAY_PUSH(relay->children, weir_call_connection(call)) ? WEIR_OK : fail_memory();
}

static weir_status_t on_notice(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    relay_t *relay = context;
    if (weir_call_connection(call) != relay->parent || arguments.size != sizeof relay->notice)
        return fail(WEIR_CORRUPT, "a notice is malformed, or not from this rank's parent");
    uint64_t urgent = relay->notice.urgent;
    memcpy(&relay->notice, arguments.data, arguments.size);
    relay_spread(relay);
    if (relay->notice.urgent != urgent)
        relay->on_urgency(relay->urgency_context);
    return WEIR_OK;
}

static weir_status_t on_stalled(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    relay_t *relay = context;
    uint64_t horizon;
    TRY(number_of(arguments, &horizon));
    if (horizon == relay->notice.horizon)
        relay_stall(relay);
    return WEIR_OK;
}

static weir_status_t on_urge(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call;
    uint64_t end;
    TRY(number_of(arguments, &end));
    relay_urge(context, end);
    return WEIR_OK;
}

static weir_status_t join_parent(relay_t *relay, int rank, weir_bytes_t addresses)
{
    int parent = (rank - 1) / RELAY_FANOUT;
    weir_cursor_t in = weir_cursor(addresses.data, addresses.size);
    const char *address = "";
    for (int i = 0; i <= parent; i++)
        address = weir_cursor_text(&in);

    weir_request_t *request = NULL;
    weir_endpoint_lock(relay->endpoint);
    weir_status_t status = weir_connect(relay->endpoint, address, NULL, NULL, &relay->parent, NULL);
    if (status == WEIR_OK)
        status = weir_rpc_start(relay->parent, MESSAGE_JOIN, NULL, 0, NULL, &request);
    weir_endpoint_unlock(relay->endpoint);
    if (status == WEIR_OK)
        status = weir_request_wait(request, WEIR_FOREVER);
    weir_request_free(request);
    return status_context(status, "cannot reach rank %d of this writer", parent);
}

weir_status_t relay_open(relay_t *relay, const group_t *group, const weir_bytes_t *addresses)
{
    static const handler_row_t handlers[] = {{MESSAGE_JOIN, on_join},
                                             {MESSAGE_NOTICE, on_notice},
                                             {MESSAGE_STALLED, on_stalled},
                                             {MESSAGE_URGE, on_urge},
                                             {0}};
    if (group->ranks == 1)
        return WEIR_OK;
    TRY(group_agree(group, stream_serve(relay->endpoint, handlers, relay)));

    weir_buffer_t parents = {0};
    for (int rank = 0; group->rank == 0 && rank <= (group->ranks - 2) / RELAY_FANOUT; rank++)
        weir_buffer_bytes(&parents, addresses[rank].data, addresses[rank].size);
    weir_status_t status = group_share(group, WEIR_OK, &parents);
    if (status == WEIR_OK && group->rank > 0)
        status = join_parent(relay, group->rank, buffer_contents(&parents));
    weir_buffer_free(&parents);
    return group_agree(group, status);
}

bool relay_link_ended(relay_t *relay, const weir_event_t *event)
{
    bool is_link = event->connection == relay->parent;
    for (size_t i = 0; i < relay->children.count; i++)
        is_link |= event->connection == relay->children.items[i];
    if (!is_link)
        return false;

    failure_keep(&relay->broken,
                 fail(WEIR_PEER_LOST, "a rank of this writer is lost: %s", event->reason));
    /* Closing the other links spreads the news through the tree. */
    weir_connection_close(relay->parent);
    relay->parent = NULL;
    while (relay->children.count > 0)
        weir_connection_close(relay->children.items[--relay->children.count]);
    return true;
}
