/* Requests are recycled with their small results, so a steady run of them allocates nothing. */
#include "net/request.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "net/connection.h"
#include "net/datagram/flow.h"

enum { SLOT_BITS = 24, SLOTS = 1 << SLOT_BITS, ID_BITS = 48, RESULT_KEPT_MAX = 4096 };

struct weir_request {
    weir_endpoint_t *endpoint;
    weir_connection_t *connection; /* while it is pending */
    uint64_t id;                   /* a slot, below a count of its uses */
    list_t node;                   /* among the connection's, or the spare */
    weir_status_t status;
    weir_buffer_t result; /* or the text of the failure */
    weir_bytes_t mapping;
    bool held;    /* the program has a handle */
    bool calling; /* its callback is running */
    bool watch;   /* no answer will come */
    weir_done_fn *done;
    void *context;
    withdraw_fn *withdraw;
    void *work;
    weir_withdrawn_fn *tell_peer;
    weir_timer_t timer; /* for the deadline, and then for a callback that had to wait */
};

static void recycle(weir_request_t *request)
{
    timer_stop(&request->timer);
    weir_unmap(request->mapping);
    request->mapping = (weir_bytes_t){0};
    if (request->result.capacity > RESULT_KEPT_MAX)
        spares_take_back(&request->endpoint->spares, &request->result);
    list_append(request->endpoint->spare_requests.next, &request->node);
}

static weir_status_t outcome(const weir_request_t *request)
{
    if (request->status == WEIR_OK)
        return WEIR_OK;
    if (request->result.failed)
        return fail(request->status, "out of memory");
    return fail(request->status, "%.*s", (int)request->result.size, request->result.data);
}

static void call_back(weir_request_t *request)
{
    weir_done_fn *done = request->done;
    request->done = NULL;
    if (done) {
        request->calling = true;
        done(request, outcome(request), request->context);
        request->calling = false;
    }
    if (!request->held)
        recycle(request);
}

static void detach(weir_request_t *request)
{
    request->connection = NULL;
    list_remove(&request->node);
    timer_stop(&request->timer);
}

static void set_outcome(weir_request_t *request, weir_status_t status, weir_bytes_t result)
{
    weir_buffer_clear(&request->result);
    spares_offer(&request->endpoint->spares, &request->result, result.size);
    if (result.size > 0)
        weir_buffer_raw(&request->result, result.data, result.size);
    request->status = status == WEIR_OK && request->result.failed ? WEIR_NO_MEMORY : status;
}

static void notify(weir_request_t *request, bool now)
{
    if (now || !request->done)
        call_back(request);
    else
        timer_start(&request->timer, 0);
}

static weir_bytes_t text_bytes(const char *text)
{
    return (weir_bytes_t){text, strlen(text)};
}

static void withdraw(weir_request_t *request, weir_status_t status, const char *why)
{
    weir_connection_t *connection = request->connection;
    detach(request);
    set_outcome(request, status, text_bytes(why));
    if (request->withdraw)
        request->withdraw(connection, request->work);
    if (request->tell_peer && connection_is_alive(connection))
        request->tell_peer(connection, request->id, status);
}

static void on_timer(void *context)
{
    weir_request_t *request = context;
    if (request->connection)
        withdraw(request, WEIR_TIMEOUT, "the request passed its deadline");
    call_back(request);
}

static weir_status_t take_spare(weir_endpoint_t *endpoint, weir_request_t **taken)
{
    list_t *spare = list_pop(&endpoint->spare_requests);
    if (spare) {
        *taken = CONTAINER_OF(spare, weir_request_t, node);
        return WEIR_OK;
    }
    if (endpoint->requests.count == SLOTS)
        return fail(WEIR_FULL, "the endpoint has %d requests; free those that are done", SLOTS);
    weir_request_t *request = calloc(1, sizeof *request);
    if (!request || !ARRAY_RESERVE(endpoint->requests, endpoint->requests.count + 1) ||
        timer_init(&request->timer, endpoint, on_timer, request) != WEIR_OK) {
        free(request);
        return fail_memory();
    }
    request->endpoint = endpoint;
    request->id = endpoint->requests.count;
    endpoint->requests.items[endpoint->requests.count++] = *taken = request;
    return WEIR_OK;
}

static weir_status_t start(weir_connection_t *connection, const weir_request_options_t *given,
                           bool watch, uint64_t *id, weir_request_t **handle)
{
    if (handle)
        *handle = NULL;
    /* Read in place if they are whole: a copy would wait for the caller's stores to land. */
    weir_request_options_t padded;
    const weir_request_options_t *options = given;
    if (!given || given->size < sizeof padded) {
        padded = (weir_request_options_t){0};
        TRY(sized_adopt(&padded, sizeof padded, given, "WEIR_REQUEST()"));
        options = &padded;
    }
    if (connection->status != WEIR_OK)
        return connection_check(connection);
    if (is_multicast(connection->kind) && connection->announced)
        return fail_multicast();
    weir_request_t *request;
    TRY(take_spare(connection->endpoint, &request));
    *id = request->id = (request->id + SLOTS) % ((uint64_t)1 << ID_BITS);
    request->connection = connection;
    request->held = handle != NULL;
    request->done = options->done;
    request->context = options->context;
    request->withdraw = NULL;
    request->tell_peer = NULL;
    request->watch = watch;
    /* Watches go first, so that the last request shows whether there is any other kind. */
    list_append(watch ? connection->requests.next : &connection->requests, &request->node);
    if (options->deadline > 0)
        timer_start(&request->timer, options->deadline);
    if (handle)
        *handle = request;
    return WEIR_OK;
}

weir_status_t weir_request_start(weir_connection_t *connection,
                                 const weir_request_options_t *options, uint64_t *id,
                                 weir_request_t **request)
{
    if (connection_is_stalled(connection))
        weir_channel_resume(connection->endpoint);
    return start(connection, options, false, id, request);
}

weir_status_t weir_request_watch(weir_connection_t *connection,
                                 const weir_request_options_t *options, uint64_t *id,
                                 weir_request_t **request)
{
    return start(connection, options, true, id, request);
}

bool weir_connection_awaits(const weir_connection_t *connection)
{
    return !list_empty(&connection->requests) &&
           !CONTAINER_OF(connection->requests.previous, weir_request_t, node)->watch;
}

/* NULL unless it is pending on that connection. */
static weir_request_t *find(const weir_connection_t *connection, uint64_t id)
{
    const weir_endpoint_t *endpoint = connection->endpoint;
    if (id % SLOTS >= endpoint->requests.count)
        return NULL;
    weir_request_t *request = endpoint->requests.items[id % SLOTS];
    return request->id == id && request->connection == connection ? request : NULL;
}

void request_on_withdrawal(weir_connection_t *connection, uint64_t id, withdraw_fn *hook,
                           void *work)
{
    weir_request_t *request = find(connection, id);
    if (request) {
        request->withdraw = hook;
        request->work = work;
    }
}

void weir_request_on_withdrawal(weir_connection_t *connection, uint64_t id,
                                weir_withdrawn_fn *tell_peer)
{
    weir_request_t *request = find(connection, id);
    if (request)
        request->tell_peer = tell_peer;
}

static void finish(weir_request_t *request, weir_status_t status, weir_bytes_t result)
{
    detach(request);
    set_outcome(request, status, status == WEIR_OK ? result : text_bytes(weir_last_error()));
    notify(request, request->endpoint->loop.dispatching);
}

void weir_request_finish(weir_connection_t *connection, uint64_t id, weir_status_t status,
                         weir_bytes_t result)
{
    LOCKED(connection->endpoint);
    weir_request_t *request = find(connection, id);
    /* The id may be a peer's word, and name a transfer that still holds the program's buffers. */
    if (request && !request->withdraw && !(request->watch && status == WEIR_OK))
        finish(request, status, result);
}

void request_finish(weir_connection_t *connection, uint64_t id, weir_status_t status)
{
    weir_request_t *request = find(connection, id);
    if (request)
        finish(request, status, (weir_bytes_t){0});
}

void request_finish_mapping(weir_connection_t *connection, uint64_t id, weir_bytes_t mapping)
{
    weir_request_t *request = find(connection, id);
    if (request)
        request->mapping = mapping;
    else
        weir_unmap(mapping);
    request_finish(connection, id, WEIR_OK);
}

void weir_request_retract(weir_connection_t *connection, uint64_t id)
{
    LOCKED(connection->endpoint);
    weir_request_t *request = find(connection, id);
    if (request) {
        detach(request);
        request->done = NULL;
        recycle(request);
    }
}

void requests_fail(weir_connection_t *connection, bool now)
{
    /* A callback may free any of the others, whose work has been dropped already. */
    LIST_EACH (node, &connection->requests)
        CONTAINER_OF(node, weir_request_t, node)->withdraw = NULL;
    weir_status_t status = connection->status == WEIR_END ? WEIR_PEER_LOST : connection->status;
    for (weir_request_t *request;
         (request = LIST_HEAD_ITEM(&connection->requests, weir_request_t, node));) {
        withdraw(request, status, connection_reason(connection));
        notify(request, now);
    }
}

void requests_run_callbacks(weir_endpoint_t *endpoint)
{
    endpoint->loop.dispatching = true;
    for (size_t i = 0; i < endpoint->requests.count; i++)
        if (endpoint->requests.items[i]->done)
            call_back(endpoint->requests.items[i]);
    endpoint->loop.dispatching = false;
}

void requests_free(weir_endpoint_t *endpoint)
{
    for (size_t i = 0; i < endpoint->requests.count; i++) {
        weir_request_t *request = endpoint->requests.items[i];
        weir_unmap(request->mapping);
        weir_buffer_free(&request->result);
        free(request);
    }
    free(endpoint->requests.items);
}

/* ---- The program's side ---- */

void weir_request_cancel(weir_request_t *request)
{
    LOCKED(request->endpoint);
    if (request->connection) {
        withdraw(request, WEIR_CANCELLED, "the request was cancelled");
        notify(request, false);
    }
}

void weir_request_free(weir_request_t *request)
{
    if (!request)
        return;
    LOCKED(request->endpoint);
    request->done = NULL;
    request->held = false;
    if (request->connection)
        withdraw(request, WEIR_CANCELLED, "");
    if (!request->calling)
        recycle(request);
}

bool weir_request_done(const weir_request_t *request)
{
    LOCKED(request->endpoint);
    return !request->connection;
}

weir_status_t weir_request_status(const weir_request_t *request)
{
    LOCKED(request->endpoint);
    return request->connection ? fail(WEIR_BUSY, "the request is not done") : outcome(request);
}

weir_bytes_t weir_request_result(const weir_request_t *request)
{
    LOCKED(request->endpoint);
    if (request->connection || request->status != WEIR_OK || request->result.size == 0)
        return (weir_bytes_t){"", 0};
    return buffer_contents(&request->result);
}

weir_status_t weir_request_mapping(weir_request_t *request, weir_bytes_t *mapping)
{
    LOCKED(request->endpoint);
    *mapping = (weir_bytes_t){0};
    TRY(weir_request_status(request));
    if (!request->mapping.data)
        return fail(WEIR_INVALID, "the request has no mapping, or it has been taken");
    *mapping = request->mapping;
    request->mapping = (weir_bytes_t){0};
    return WEIR_OK;
}

void weir_unmap(weir_bytes_t mapping)
{
    if (mapping.data)
        munmap((void *)mapping.data, MAX(mapping.size, 1));
}

typedef struct request_set {
    weir_request_t *const *requests;
    size_t count;
    size_t index;
} request_set_t;

static bool any_is_done(void *context)
{
    request_set_t *set = context;
    for (set->index = 0; set->index < set->count; set->index++)
        if (set->requests[set->index] && !set->requests[set->index]->connection)
            return true;
    return false;
}

static bool all_are_done(void *context)
{
    request_set_t *set = context;
    while (set->index < set->count &&
           (!set->requests[set->index] || !set->requests[set->index]->connection))
        set->index++;
    return set->index == set->count;
}

/* NULL if there is no request. */
static weir_status_t endpoint_of(weir_request_t *const *requests, size_t count,
                                 weir_endpoint_t **endpoint)
{
    *endpoint = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!requests[i])
            continue;
        if (*endpoint && *endpoint != requests[i]->endpoint)
            return fail(WEIR_INVALID, "one wait takes the requests of one endpoint only");
        *endpoint = requests[i]->endpoint;
    }
    return WEIR_OK;
}

weir_status_t weir_request_wait_any(weir_request_t *const *requests, size_t count, double timeout,
                                    size_t *index)
{
    *index = count;
    weir_endpoint_t *endpoint;
    TRY(endpoint_of(requests, count, &endpoint));
    if (!endpoint)
        return fail(WEIR_INVALID, "there is no request to wait for");
    LOCKED(endpoint);
    request_set_t set = {requests, count, 0};
    TRY(weir_endpoint_wait(endpoint, any_is_done, &set, timeout));
    *index = set.index;
    return outcome(requests[set.index]);
}

weir_status_t weir_request_wait_all(weir_request_t *const *requests, size_t count, double timeout)
{
    weir_endpoint_t *endpoint;
    TRY(endpoint_of(requests, count, &endpoint));
    if (!endpoint)
        return WEIR_OK;
    LOCKED(endpoint);
    TRY(weir_endpoint_wait(endpoint, all_are_done, &(request_set_t){requests, count, 0}, timeout));
    for (size_t i = 0; i < count; i++)
        if (requests[i])
            TRY(outcome(requests[i]));
    return WEIR_OK;
}

weir_status_t weir_request_wait(weir_request_t *request, double timeout)
{
    size_t index;
    return weir_request_wait_any(&request, 1, timeout, &index);
}
