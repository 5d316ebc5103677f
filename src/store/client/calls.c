/* The operations as callers see them. Each checks its arguments and becomes an order. */
#include <math.h>

#include "store/client/pool.h"

/* A start waits while the changes under way carry more than this. */
#define PENDING_BYTES_MAX (32 * MIB)

static const weir_range_t everything;

static weir_status_t check_name(const char *what, weir_bytes_t name)
{
    if (name.size > WEIR_KEY_MAX)
        return fail(WEIR_INVALID, "the %s has %zu bytes; the limit is %d", what, name.size,
                    WEIR_KEY_MAX);
    return name.data || name.size == 0 ? WEIR_OK : fail(WEIR_INVALID, "the %s is NULL", what);
}

weir_status_t key_check(weir_key_t key)
{
    if (key.row.size == 0)
        return fail(WEIR_INVALID, "the key's row is empty");
    TRY(check_name("key's row", key.row));
    return check_name("key's column", key.column);
}

static weir_status_t check(const order_t *order)
{
    if (order->type != ASK_LIST_ROWS)
        TRY(key_check(order->key));
    if (order->range) {
        TRY(check_name("range's prefix", order->range->prefix));
        if (order->range->after.data)
            TRY(check_name("range's start", order->range->after));
    }
    if (isnan(order->wait))
        return fail(WEIR_INVALID, "the wait is not a number");
    if ((!order->body.data && order->body.size > 0) || (!order->buffer && order->capacity > 0))
        return fail(WEIR_INVALID, "the data or buffer is NULL");
    return WEIR_OK;
}

static bool has_room(void *context)
{
    /* A compound operation needs a slot for itself and one for each part. */
    const weir_pool_t *pool = context;
    bool compounds = pool->options.reference || pool->options.seat_count > 1;
    return pool->busy_slots < (compounds ? WEIR_OPERATIONS_MAX / 2 : WEIR_OPERATIONS_MAX) &&
           pool->pending_bytes <= PENDING_BYTES_MAX;
}

weir_status_t pool_start(weir_pool_t *pool, const order_t *order,
                         const weir_request_options_t *options, weir_request_t **request)
{
    if (request)
        *request = NULL;
    if (order->result)
        *order->result = NULL;
    if (order->cells)
        *order->cells = NULL;
    TRY(check(order));
    HOLDING(pool->endpoint);
    if (!has_room(pool))
        weir_endpoint_wait(pool->endpoint, has_room, pool, WEIR_FOREVER); /* but for a callback */
    return order_start(pool, order, options, request);
}

weir_status_t pool_call(weir_pool_t *pool, const order_t *order)
{
    HOLDING(pool->endpoint);
    if (weir_endpoint_in_callback(pool->endpoint))
        return fail(WEIR_INVALID, "a callback cannot wait; use the call that ends in _start");
    weir_request_t *request;
    TRY(pool_start(pool, order, NULL, &request));
    weir_status_t status = weir_request_wait(request, WEIR_FOREVER);
    weir_request_free(request);
    return status;
}

static weir_key_t row_of(weir_key_t key)
{
    return (weir_key_t){.row = key.row};
}

/* ---- Puts and drops ---- */

static weir_status_t check_flags(unsigned flags, weir_request_t **request)
{
    if (request)
        *request = NULL;
    return flags & ~(unsigned)WEIR_IF_ABSENT
               ? fail(WEIR_INVALID, "%#x is not a set of flags for a put", flags)
               : WEIR_OK;
}

static order_t put_order(weir_key_t key, const void *data, size_t size, unsigned flags)
{
    return (order_t){
        .type = ASK_PUT, .flags = flags ? ASK_IF_ABSENT : 0, .key = key, .body = {data, size}};
}

static weir_status_t put_value_order(weir_key_t key, weir_value_t *value, unsigned flags,
                                     order_t *order)
{
    if (!value)
        return fail(WEIR_INVALID, "the value is NULL");
    *order = put_order(key, value->data, value->size, flags);
    order->value = value;
    return WEIR_OK;
}

weir_status_t weir_put(weir_pool_t *pool, weir_key_t key, const void *data, size_t size)
{
    order_t order = put_order(key, data, size, 0);
    return pool_call(pool, &order);
}

weir_status_t weir_put_if_absent(weir_pool_t *pool, weir_key_t key, const void *data, size_t size)
{
    order_t order = put_order(key, data, size, WEIR_IF_ABSENT);
    return pool_call(pool, &order);
}

weir_status_t weir_put_start(weir_pool_t *pool, weir_key_t key, const void *data, size_t size,
                             unsigned flags, const weir_request_options_t *options,
                             weir_request_t **request)
{
    TRY(check_flags(flags, request));
    order_t order = put_order(key, data, size, flags);
    return pool_start(pool, &order, options, request);
}

weir_status_t weir_put_value(weir_pool_t *pool, weir_key_t key, weir_value_t *value)
{
    order_t order;
    TRY(put_value_order(key, value, 0, &order));
    return pool_call(pool, &order);
}

weir_status_t weir_put_value_start(weir_pool_t *pool, weir_key_t key, weir_value_t *value,
                                   unsigned flags, const weir_request_options_t *options,
                                   weir_request_t **request)
{
    order_t order;
    TRY(check_flags(flags, request));
    TRY(put_value_order(key, value, flags, &order));
    return pool_start(pool, &order, options, request);
}

/* Whether the put of that key is known to go to another node. */
static bool goes_far(weir_pool_t *pool, const order_t *order)
{
    uint16_t shard;
    const link_t *link = order->target;
    if (!link && pool_shard(pool, order, &shard) == WEIR_OK)
        link = pool_route(pool, shard);
    return link && link->heard && !weir_connection_can_map(link->line.connection);
}

bool pool_is_near(weir_pool_t *pool, const order_t *order)
{
    uint16_t shard;
    HOLDING(pool->endpoint);
    bool is_placed = pool_shard(pool, order, &shard) == WEIR_OK;
    const link_t *link = is_placed ? pool_route(pool, shard) : NULL;
    return link && link->heard && weir_connection_can_map(link->line.connection);
}

bool weir_key_is_near(weir_pool_t *pool, weir_key_t key)
{
    return key_check(key) == WEIR_OK && pool_is_near(pool, &(order_t){.type = ASK_GET, .key = key});
}

weir_status_t weir_value_reserve(weir_pool_t *pool, weir_key_t key, size_t size,
                                 weir_value_t **value, void **data)
{
    *value = NULL;
    *data = NULL;
    TRY(key_check(key));
    far_body_t far = {size, NO_LOAN};
    order_t order = {.type = ASK_RESERVE, .key = key, .body = {&far, sizeof far}, .result = value};
    HOLDING(pool->endpoint);
    order.target = pool->options.reference ? pool->own : NULL;
    TRY(size <= BODY_INLINE_MAX || goes_far(pool, &order) ? value_create(NULL, size, value)
                                                          : pool_call(pool, &order));
    if (!*value)
        return fail_malformed();
    *data = (*value)->data;
    return WEIR_OK;
}

weir_status_t weir_drop(weir_pool_t *pool, weir_key_t key)
{
    return pool_call(pool, &(order_t){.type = ASK_DROP, .key = key});
}

weir_status_t weir_drop_start(weir_pool_t *pool, weir_key_t key,
                              const weir_request_options_t *options, weir_request_t **request)
{
    return pool_start(pool, &(order_t){.type = ASK_DROP, .key = key}, options, request);
}

weir_status_t weir_drop_row(weir_pool_t *pool, weir_key_t key)
{
    return pool_call(pool, &(order_t){.type = ASK_DROP_ROW, .key = row_of(key)});
}

weir_status_t weir_drop_row_start(weir_pool_t *pool, weir_key_t key,
                                  const weir_request_options_t *options, weir_request_t **request)
{
    return pool_start(pool, &(order_t){.type = ASK_DROP_ROW, .key = row_of(key)}, options, request);
}

/* ---- Gets ---- */

static order_t get_order(weir_key_t key, double wait, void *buffer, size_t capacity, size_t *size)
{
    if (size)
        *size = 0;
    return (order_t){.type = ASK_GET,
                     .key = key,
                     .wait = wait,
                     .buffer = buffer,
                     .capacity = capacity,
                     .size = size};
}

/* Only a get that has no change before it or after it may go to a replica, and so out of turn. */
static weir_status_t get(weir_pool_t *pool, order_t order)
{
    HOLDING(pool->endpoint);
    if (pool->nearby && !pool->nearby->resting && pool->changes_pending == 0 && has_room(pool)) {
        order.target = pool->nearby;
        order.flags = ASK_NEARBY;
    }
    return pool_call(pool, &order);
}

weir_status_t weir_get(weir_pool_t *pool, weir_key_t key, void *buffer, size_t capacity,
                       size_t *size)
{
    return get(pool, get_order(key, 0, buffer, capacity, size));
}

weir_status_t weir_get_wait(weir_pool_t *pool, weir_key_t key, double wait, void *buffer,
                            size_t capacity, size_t *size)
{
    return get(pool, get_order(key, wait, buffer, capacity, size));
}

weir_status_t weir_get_start(weir_pool_t *pool, weir_key_t key, double wait, void *buffer,
                             size_t capacity, size_t *size, const weir_request_options_t *options,
                             weir_request_t **request)
{
    order_t order = get_order(key, wait, buffer, capacity, size);
    return pool_start(pool, &order, options, request);
}

weir_status_t weir_get_value(weir_pool_t *pool, weir_key_t key, double wait, weir_value_t **value)
{
    return get(pool, (order_t){.type = ASK_GET, .key = key, .wait = wait, .result = value});
}

weir_status_t weir_get_value_start(weir_pool_t *pool, weir_key_t key, double wait,
                                   weir_value_t **value, const weir_request_options_t *options,
                                   weir_request_t **request)
{
    order_t order = {.type = ASK_GET, .key = key, .wait = wait, .result = value};
    return pool_start(pool, &order, options, request);
}

static order_t info_order(weir_key_t key, double wait, weir_key_info_t *info)
{
    return (order_t){
        .type = ASK_INFO, .key = key, .wait = wait, .buffer = info, .capacity = sizeof *info};
}

weir_status_t weir_key_info(weir_pool_t *pool, weir_key_t key, double wait, weir_key_info_t *info)
{
    order_t order = info_order(key, wait, info);
    return pool_call(pool, &order);
}

weir_status_t weir_key_info_start(weir_pool_t *pool, weir_key_t key, double wait,
                                  weir_key_info_t *info, const weir_request_options_t *options,
                                  weir_request_t **request)
{
    order_t order = info_order(key, wait, info);
    return pool_start(pool, &order, options, request);
}

/* ---- Rows and lists ---- */

#define CELLS_ORDER(kind, row)                                                                     \
    (&(order_t){.type = (kind), .key = (row), .range = range ? range : &everything, .cells = cells})

weir_status_t weir_get_row(weir_pool_t *pool, weir_key_t key, const weir_range_t *range,
                           weir_cells_t **cells)
{
    return pool_call(pool, CELLS_ORDER(ASK_GET_ROW, row_of(key)));
}

weir_status_t weir_get_row_start(weir_pool_t *pool, weir_key_t key, const weir_range_t *range,
                                 weir_cells_t **cells, const weir_request_options_t *options,
                                 weir_request_t **request)
{
    return pool_start(pool, CELLS_ORDER(ASK_GET_ROW, row_of(key)), options, request);
}

weir_status_t weir_list_columns(weir_pool_t *pool, weir_key_t key, const weir_range_t *range,
                                weir_cells_t **cells)
{
    return pool_call(pool, CELLS_ORDER(ASK_LIST_COLUMNS, row_of(key)));
}

weir_status_t weir_list_columns_start(weir_pool_t *pool, weir_key_t key, const weir_range_t *range,
                                      weir_cells_t **cells, const weir_request_options_t *options,
                                      weir_request_t **request)
{
    return pool_start(pool, CELLS_ORDER(ASK_LIST_COLUMNS, row_of(key)), options, request);
}

weir_status_t weir_list_rows(weir_pool_t *pool, const weir_range_t *range, weir_cells_t **cells)
{
    return pool_call(pool, CELLS_ORDER(ASK_LIST_ROWS, weir_key(NULL, NULL)));
}

weir_status_t weir_list_rows_start(weir_pool_t *pool, const weir_range_t *range,
                                   weir_cells_t **cells, const weir_request_options_t *options,
                                   weir_request_t **request)
{
    return pool_start(pool, CELLS_ORDER(ASK_LIST_ROWS, weir_key(NULL, NULL)), options, request);
}

/* ---- Operators and subscriptions ---- */

static weir_status_t operate_order(const char *name, weir_key_t key, weir_bytes_t arguments,
                                   double wait, weir_value_t **reply, order_t *order)
{
    if (reply)
        *reply = NULL;
    if (!name || !*name || strlen(name) > WEIR_OPERATOR_NAME_MAX)
        return fail(WEIR_INVALID, "an operator's name has 1 to %d bytes", WEIR_OPERATOR_NAME_MAX);
    *order = (order_t){.type = ASK_OPERATE,
                       .key = key,
                       .name = name,
                       .wait = wait,
                       .body = arguments,
                       .result = reply};
    return WEIR_OK;
}

weir_status_t weir_operate(weir_pool_t *pool, const char *name, weir_key_t key,
                           const void *arguments, size_t size, double wait, weir_value_t **reply)
{
    order_t order;
    TRY(operate_order(name, key, (weir_bytes_t){arguments, size}, wait, reply, &order));
    return pool_call(pool, &order);
}

weir_status_t weir_operate_start(weir_pool_t *pool, const char *name, weir_key_t key,
                                 const void *arguments, size_t size, double wait,
                                 weir_value_t **reply, const weir_request_options_t *options,
                                 weir_request_t **request)
{
    order_t order;
    if (request)
        *request = NULL;
    TRY(operate_order(name, key, (weir_bytes_t){arguments, size}, wait, reply, &order));
    return pool_start(pool, &order, options, request);
}

weir_status_t weir_subscribe(weir_pool_t *pool, weir_key_t key, weir_change_fn *changed,
                             void *context, const weir_request_options_t *options,
                             weir_request_t **request)
{
    if (request)
        *request = NULL;
    if (!changed)
        return fail(WEIR_INVALID, "a subscription needs a function to call");
    order_t order = {
        .type = ASK_SUBSCRIBE, .key = row_of(key), .changed = changed, .context = context};
    return pool_start(pool, &order, options, request);
}
