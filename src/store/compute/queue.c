/* Work queues. An item is in the column READY, number, returns, 0; or TAKEN, client, number,
 * returns. The two are of one size, so that taking and returning need no room in a full pool. */
#include <inttypes.h>

#include "store/compute/compute.h"

enum { READY = 'r', TAKEN = 't', ITEM_MAX = REPLY_MAX - (1 << 20) };

typedef struct state {
    uint64_t added;
    uint64_t departures; /* when the takers were last known to be alive */
    uint64_t sealed;
} state_t;

typedef struct receipt {
    uint64_t number, returns;
} receipt_t;

static bool has_ended(weir_operation_t *operation, const state_t *state)
{
    weir_bytes_t name;
    return state->sealed && !row_first_of(operation, READY, &name) &&
           !row_first_of(operation, TAKEN, &name);
}

static weir_status_t send_back(weir_operation_t *operation, weir_bytes_t taken)
{
    column_t ready = COLUMN(READY, column_number(taken, 1), column_number(taken, 2) + 1, 0);
    return weir_row_move(operation, taken, column_name(&ready));
}

/* Only the oldest item for each take, since a change needs room for all that it moves. */
static weir_status_t recall_from_the_dead(weir_operation_t *operation, state_t *state)
{
    weir_bytes_t name, oldest = {0};
    if (!row_first_of(operation, TAKEN, &name) ||
        state->departures == weir_operation_departures(operation))
        return WEIR_OK;
    for (bool more = true; more;) {
        uint64_t taker = column_number(name, 0);
        if (!weir_operation_alive(operation, taker) &&
            (!oldest.data || column_number(name, 1) < column_number(oldest, 1)))
            oldest = name;
        column_t beyond = COLUMN(TAKEN, taker, UINT64_MAX);
        name = column_name(&beyond);
        more = weir_row_next(operation, &name, NULL) && *(const char *)name.data == TAKEN;
    }
    if (oldest.data)
        return send_back(operation, oldest);
    state->departures = weir_operation_departures(operation);
    return row_store_state(operation, state, sizeof *state);
}

static weir_status_t add(weir_operation_t *operation, void *context)
{
    (void)context;
    state_t state;
    TRY(row_load_state(operation, &state, sizeof state));
    if (has_ended(operation, &state))
        return fail(WEIR_END, "it is sealed and finished; remove it to use the name again");
    column_t ready = COLUMN(READY, state.added, 0, 0);
    state.added++;
    TRY(weir_row_put(operation, column_name(&ready), operation->arguments.data,
                     operation->arguments.size));
    return row_store_state(operation, &state, sizeof state);
}

static weir_status_t take(weir_operation_t *operation, void *context)
{
    (void)context;
    uint64_t patient;
    state_t state;
    weir_bytes_t ready, item;
    TRY(operation_arguments(operation, &patient, sizeof patient));
    TRY(row_load_state(operation, &state, sizeof state));
    TRY(recall_from_the_dead(operation, &state));
    if (!row_first_of(operation, READY, &ready))
        return has_ended(operation, &state)
                   ? fail(WEIR_END, "all its items are finished")
                   : operation_await_turn(operation, patient, "no item is ready");
    receipt_t receipt = {column_number(ready, 0), column_number(ready, 1)};
    column_t taken = COLUMN(TAKEN, operation->client, receipt.number, receipt.returns);
    TRY(weir_row_get(operation, ready, &item));
    TRY(weir_row_move(operation, ready, column_name(&taken)));
    TRY(operation_append(operation, item.data, item.size));
    return operation_append(operation, &receipt, sizeof receipt);
}

static weir_status_t find_held(weir_operation_t *operation, weir_bytes_t *taken)
{
    uint64_t number;
    TRY(operation_arguments(operation, &number, sizeof number));
    column_t start = COLUMN(TAKEN, operation->client, number);
    if (weir_row_first(operation, column_name(&start), taken, NULL) &&
        has_prefix(*taken, column_name(&start)))
        return WEIR_OK;
    return fail(WEIR_NOT_FOUND,
                "this handle does not hold item %" PRIu64 "; if it lost touch, the item went back",
                number);
}

static weir_status_t finish(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_bytes_t taken;
    TRY(find_held(operation, &taken));
    return weir_row_drop(operation, taken);
}

static weir_status_t give_back(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_bytes_t taken;
    TRY(find_held(operation, &taken));
    return send_back(operation, taken);
}

static weir_status_t seal(weir_operation_t *operation, void *context)
{
    (void)context;
    state_t state;
    TRY(row_load_state(operation, &state, sizeof state));
    state.sealed = true;
    return row_store_state(operation, &state, sizeof state);
}

const weir_operator_t queue_operators[] = {
    {"weir.queue.add", add, NULL},       {"weir.queue.take", take, NULL},
    {"weir.queue.finish", finish, NULL}, {"weir.queue.return", give_back, NULL},
    {"weir.queue.seal", seal, NULL},     {0}};

static weir_status_t call(weir_pool_t *pool, const char *name, const char *queue,
                          weir_bytes_t arguments, double wait, weir_value_t **reply)
{
    row_text_t row;
    TRY(row_text_make(&row, "queue", queue));
    return weir_operate(pool, name, weir_key(row.s, NULL), arguments.data, arguments.size, wait,
                        reply);
}

weir_status_t weir_queue_add(weir_pool_t *pool, const char *queue, const void *item, size_t size)
{
    if (size > ITEM_MAX)
        return fail(WEIR_INVALID, "an item of %s is over the limit of %s; put it, and add its key",
                    size_text(size).s, size_text(ITEM_MAX).s);
    return call(pool, "weir.queue.add", queue, (weir_bytes_t){item, size}, 0, NULL);
}

weir_status_t weir_queue_take(weir_pool_t *pool, const char *queue, double wait, weir_work_t *work)
{
    uint64_t patient = wait != 0;
    receipt_t receipt;
    *work = (weir_work_t){0};
    TRY(call(pool, "weir.queue.take", queue, (weir_bytes_t){&patient, sizeof patient}, wait,
             &work->item));
    TRY(reply_take_trailer(&work->item, &receipt, sizeof receipt));
    *work = (weir_work_t){work->item, receipt.number, receipt.returns};
    return WEIR_OK;
}

weir_status_t weir_queue_finish(weir_pool_t *pool, const char *queue, uint64_t number)
{
    return call(pool, "weir.queue.finish", queue, (weir_bytes_t){&number, sizeof number}, 0, NULL);
}

weir_status_t weir_queue_return(weir_pool_t *pool, const char *queue, uint64_t number)
{
    return call(pool, "weir.queue.return", queue, (weir_bytes_t){&number, sizeof number}, 0, NULL);
}

weir_status_t weir_queue_seal(weir_pool_t *pool, const char *queue)
{
    return call(pool, "weir.queue.seal", queue, (weir_bytes_t){0}, 0, NULL);
}

weir_status_t weir_queue_remove(weir_pool_t *pool, const char *queue)
{
    row_text_t row;
    TRY(row_text_make(&row, "queue", queue));
    weir_status_t status = weir_drop_row(pool, weir_key(row.s, NULL));
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}
