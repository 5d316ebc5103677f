/* The calls on a stream. */
#include <stdlib.h>

#include "overlay/client.h"

/* A call's arguments, for its attempts. */
typedef struct call {
    subscription_t *subscription;
    outgoing_t buffer;
    const uint64_t *wave;
    casting_t *casting;
    const weir_tree_message_t **message;
    uint64_t backs;
    weir_tree_members_t **members;
} call_t;

static weir_tree_service_t *service_of(const subscription_t *subscription)
{
    return (weir_tree_service_t *)subscription->member;
}

static weir_status_t blame(const subscription_t *subscription, weir_status_t status)
{
    if (*subscription->name)
        return status_context(status, "stream '%s'", subscription->name);
    const char *service = subscription->member->service;
    return *service ? status_context(status, "service '%s'", service) : status;
}

static weir_status_t persist(call_t call, weir_status_t (*attempt)(void *call), double timeout,
                             const char *if_late)
{
    weir_tree_service_t *service = service_of(call.subscription);
    weir_status_t status = client_persist(service, attempt, &call, timeout);
    if (status != WEIR_TIMEOUT)
        return blame(call.subscription, status);
    harbor_lock(service->harbor);
    const view_t *view = &call.subscription->view;
    if (view->open || !*call.subscription->name || call.backs > 0)
        fail(status, "%s", if_late);
    else if (view->design.version == 0)
        fail(status, "it has not opened, since no front end has subscribed");
    else
        fail(status, "it has not opened, since only %llu of %llu back ends have subscribed",
             (unsigned long long)weir_tree_set_size(ids_view(&view->backs)),
             (unsigned long long)view->design.quorum);
    harbor_unlock(service->harbor);
    return blame(call.subscription, status);
}

static weir_status_t need_role(weir_tree_stream_t *stream, weir_tree_role_t role, const char *verb)
{
    if (subscription_of(stream)->member->role == role)
        return WEIR_OK;
    return blame(subscription_of(stream), fail(WEIR_INVALID, "only a %s end can %s",
                                               role == WEIR_TREE_FRONT ? "front" : "back", verb));
}

/* ---- Subscribing ---- */

static weir_status_t compile(const char *dot, bool upstream, parcel_t **plan)
{
    weir_buffer_t bytes = {0};
    weir_status_t status = dot ? plan_compile(dot, upstream, &bytes) : WEIR_OK;
    if (status == WEIR_OK && dot && !(*plan = parcel_copy(buffer_contents(&bytes))))
        status = fail_memory();
    weir_buffer_free(&bytes);
    return status;
}

static weir_status_t design_make(const weir_tree_graphs_t *given, design_t *design)
{
    weir_tree_graphs_t graphs = {0};
    TRY(sized_adopt(&graphs, sizeof graphs, given, "WEIR_TREE_GRAPHS"));
    design->quorum = graphs.backs;
    TRY(compile(graphs.up, true, &design->up));
    return compile(graphs.down, false, &design->down);
}

static weir_status_t try_confirming(void *context)
{
    return subscription_confirm(((call_t *)context)->subscription);
}

static weir_status_t confirm(subscription_t *subscription)
{
    weir_status_t status = client_persist(service_of(subscription), try_confirming,
                                          &(call_t){.subscription = subscription},
                                          4 * subscription->member->timeout + 10);
    return status == WEIR_TIMEOUT ? fail(status, "the root of the overlay does not answer")
                                  : status;
}

static void leave(subscription_t *subscription)
{
    harbor_t *harbor = service_of(subscription)->harbor;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    harbor_lock(harbor);
    subscription_leave(subscription);
    harbor_unlock(harbor);
    failure_raise(&earlier);
}

weir_status_t weir_tree_subscribe(weir_tree_stream_t **stream, weir_tree_service_t *service,
                                  const char *name, const weir_tree_graphs_t *graphs)
{
    *stream = NULL;
    TRY(tree_name_check("stream", name));
    design_t design = {0};
    subscription_t *subscription = NULL;
    weir_status_t status = design_make(graphs, &design);
    harbor_lock(service->harbor);
    if (status == WEIR_OK)
        status = member_subscribe(&service->member, name, &subscription);
    if (subscription && (graphs || service->member.role == WEIR_TREE_FRONT))
        subscription_propose(subscription, graphs ? &design : NULL);
    harbor_unlock(service->harbor);
    design_free(&design);
    if (subscription && (status = confirm(subscription)) != WEIR_OK)
        leave(subscription);
    else
        *stream = (weir_tree_stream_t *)subscription;
    return status_context(status, "stream '%s'", name);
}

weir_status_t weir_tree_replace(weir_tree_stream_t *stream, const weir_tree_graphs_t *graphs)
{
    subscription_t *subscription = subscription_of(stream);
    design_t design = {0};
    weir_status_t status = design_make(graphs, &design);
    if (status == WEIR_OK) {
        harbor_lock(service_of(subscription)->harbor);
        subscription_propose(subscription, &design);
        harbor_unlock(service_of(subscription)->harbor);
        status = confirm(subscription);
    }
    design_free(&design);
    return blame(subscription, status);
}

static weir_status_t try_flushing(void *context)
{
    return subscription_flush(((call_t *)context)->subscription);
}

weir_status_t weir_tree_flush(weir_tree_stream_t *stream, double timeout)
{
    subscription_t *subscription = subscription_of(stream);
    double deadline = clock_deadline(timeout);
    TRY(persist((call_t){.subscription = subscription}, try_flushing, timeout,
                "not all that it sent has been received"));
    return blame(subscription, client_end_flush(service_of(subscription), subscription, deadline));
}

weir_status_t weir_tree_unsubscribe(weir_tree_stream_t *stream, double timeout)
{
    if (!stream)
        return WEIR_OK;
    weir_status_t status = weir_tree_flush(stream, timeout);
    leave(subscription_of(stream));
    return status;
}

static weir_tree_set_t copy_set(const ids_t *ids, weir_tree_range_t **room)
{
    weir_tree_set_t set = {*room, ids->ranges.count};
    for (size_t i = 0; i < ids->ranges.count; i++)
        *(*room)++ = ids->ranges.items[i];
    return set;
}

static weir_status_t try_counting(void *context)
{
    const call_t *call = context;
    const view_t *view = &call->subscription->view;
    TRY(member_status(call->subscription->member));
    if (weir_tree_set_size(ids_view(&view->backs)) < call->backs)
        return WEIR_BUSY;
    if (!call->members)
        return WEIR_OK;
    size_t ranges = view->backs.ranges.count + view->fronts.ranges.count + view->lost.ranges.count;
    weir_tree_members_t *members = malloc(sizeof *members + ranges * sizeof(weir_tree_range_t));
    if (!members)
        return fail_memory();
    weir_tree_range_t *room = (weir_tree_range_t *)(members + 1);
    members->backs = copy_set(&view->backs, &room);
    members->fronts = copy_set(&view->fronts, &room);
    members->lost = copy_set(&view->lost, &room);
    *call->members = members;
    return WEIR_OK;
}

weir_status_t weir_tree_subscribers(weir_tree_stream_t *stream, uint64_t backs, double timeout,
                                    weir_tree_members_t **members)
{
    if (members)
        *members = NULL;
    return persist((call_t){subscription_of(stream), .backs = backs, .members = members},
                   try_counting, timeout, "it has too few back ends");
}

/* ---- Receiving and sending ---- */

static weir_status_t try_receiving(void *context)
{
    const call_t *call = context;
    return subscription_receive(call->subscription, call->message);
}

weir_status_t weir_tree_receive(weir_tree_stream_t *stream, double timeout,
                                const weir_tree_message_t **message)
{
    *message = NULL;
    return persist((call_t){subscription_of(stream), .message = message}, try_receiving, timeout,
                   "nothing has come");
}

static weir_status_t try_sending(void *context)
{
    const call_t *call = context;
    return back_send(call->subscription, call->wave, call->buffer);
}

static weir_status_t send_up(weir_tree_stream_t *stream, const uint64_t *wave, outgoing_t buffer,
                             double timeout)
{
    TRY(tree_buffer_check(buffer.data.data, buffer.data.size));
    return persist((call_t){subscription_of(stream), buffer, .wave = wave}, try_sending, timeout,
                   "no front end has taken its earlier buffers");
}

static weir_status_t try_casting(void *context)
{
    const call_t *call = context;
    return front_cast(call->subscription, call->casting);
}

weir_status_t client_cast(weir_tree_stream_t *stream, casting_t *casting, double timeout)
{
    TRY(need_role(stream, WEIR_TREE_FRONT, casting->is_question ? "ask" : "multicast"));
    TRY(tree_buffer_check(casting->buffer.data.data, casting->buffer.data.size));
    if (casting->to && !set_is_sound(*casting->to))
        return fail(WEIR_INVALID, "a set's ranges must ascend, and neither overlap nor touch");
    return persist((call_t){subscription_of(stream), .casting = casting}, try_casting, timeout,
                   "its earlier casts have not been received, or its answers taken");
}

weir_status_t weir_tree_send(weir_tree_stream_t *stream, uint32_t tag, const void *data,
                             size_t size, double timeout)
{
    outgoing_t buffer = {tag, {data, size}};
    if (subscription_of(stream)->member->role == WEIR_TREE_FRONT)
        return client_cast(stream, &(casting_t){.buffer = buffer}, timeout);
    return send_up(stream, NULL, buffer, timeout);
}

weir_status_t weir_tree_contribute(weir_tree_stream_t *stream, uint64_t wave, uint32_t tag,
                                   const void *data, size_t size, double timeout)
{
    TRY(need_role(stream, WEIR_TREE_BACK, "contribute"));
    return send_up(stream, &wave, (outgoing_t){tag, {data, size}}, timeout);
}

weir_status_t weir_tree_multicast(weir_tree_stream_t *stream, weir_tree_set_t to, uint32_t tag,
                                  const void *data, size_t size, double timeout)
{
    return client_cast(stream, &(casting_t){{tag, {data, size}}, .to = &to}, timeout);
}

weir_status_t weir_tree_ask(weir_tree_stream_t *stream, const weir_tree_set_t *to, uint32_t tag,
                            const void *data, size_t size, double timeout, uint64_t *number)
{
    casting_t casting = {{tag, {data, size}}, to, .is_question = true};
    TRY(client_cast(stream, &casting, timeout));
    if (number)
        *number = casting.number;
    return WEIR_OK;
}

static weir_status_t reply(weir_tree_stream_t *stream, const weir_tree_message_t *question,
                           const weir_bytes_t *data)
{
    subscription_t *subscription = subscription_of(stream);
    if (!question || question->kind != WEIR_TREE_QUESTION)
        return blame(subscription, fail(WEIR_INVALID, "that message is no question"));
    harbor_lock(service_of(subscription)->harbor);
    weir_status_t status = back_reply(subscription, question, data);
    harbor_unlock(service_of(subscription)->harbor);
    return blame(subscription, status);
}

weir_status_t weir_tree_reply(weir_tree_stream_t *stream, const weir_tree_message_t *question,
                              const void *data, size_t size)
{
    TRY(tree_buffer_check(data, size));
    return reply(stream, question, &(weir_bytes_t){data, size});
}

weir_status_t weir_tree_decline(weir_tree_stream_t *stream, const weir_tree_message_t *question)
{
    return reply(stream, question, NULL);
}
