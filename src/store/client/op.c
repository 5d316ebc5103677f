/* An operation's life. It is sent again, in its turn among the others, whenever the epoch or its
 * connection changes; members see to it that a change is made once. */
#include <math.h>

#include "store/client/pool.h"

static bool is_far(const op_t *op)
{
    return op->header.flags & ASK_FAR_BODY;
}

/* What counts towards the bound on unsent bytes. One that may wait could hold that for ever. */
static uint64_t weight(const op_t *op)
{
    return op->order.wait == 0 ? op->order.body.size : 0;
}

weir_key_t op_key(const op_t *op)
{
    const unsigned char *row = op->names.data + op->header.bucket_size;
    return weir_key_bytes(row, op->header.row_size, row + op->header.row_size,
                          op->header.column_size);
}

static size_t names_size(const ask_header_t *header)
{
    return (size_t)header->bucket_size + header->row_size + header->column_size + header->name_size;
}

/* ---- Ending ---- */

void op_rewind(op_t *op)
{
    if (op->stage != OP_FILLING && op->stage != OP_FETCHING)
        return;
    bool spoiled = op->stage == OP_FILLING && op->transfer && !weir_request_done(op->transfer);
    weir_request_free(op->transfer);
    op->transfer = NULL;
    for (size_t i = 0; i < op->loans.count; i++)
        link_notify(op->link, (ask_header_t){.type = ASK_RETURN,
                                             .flags = spoiled ? ASK_SPOILED : 0,
                                             .sequence = op->loans.items[i].loan});
    op->loans.count = 0;
    weir_value_release(op->made_value);
    weir_cells_free(op->made_cells);
    op->made_value = NULL;
    op->made_cells = NULL;
    op->stage = OP_ASKING;
}

void op_dismiss(const op_t *op)
{
    link_notify(op->link, (ask_header_t){.type = ASK_CANCEL,
                                         .sequence = op->header.sequence,
                                         .slot = op->header.slot,
                                         .ticket = op->header.ticket});
}

/* Makes it let go of the caller's memory, and of its place among the pending. */
static void stop(op_t *op, bool tell_member)
{
    weir_pool_t *pool = op->pool;
    TAILQ_REMOVE(&pool->pending, op, node);
    pool->pending_bytes -= op->weight;
    pool->changes_pending -= ask_is_change(op->header.type);
    if (tell_member && op->link)
        op_dismiss(op);
    op_rewind(op);
    op->link = NULL;
    op->stage = OP_ENDED;
    free(op->doubt);
    op->doubt = NULL;
    if (op->compound)
        compound_free(op->compound);
    if (op->order.value)
        weir_value_release(op->order.value);
}

static void recycle(op_t *op)
{
    weir_pool_t *pool = op->pool;
    table_remove(&pool->requests, &op->by_request);
    pool->busy_slots--;
    TAILQ_INSERT_HEAD(&pool->spare, op, node);
}

/* Some failures would tell the caller that nothing has changed, where something may have. */
static weir_status_t admit_doubt(const op_t *op, weir_status_t status)
{
    bool means_no_change = status == WEIR_NO_MEMORY || status == WEIR_CORRUPT ||
                           status == WEIR_IO || status == WEIR_FULL;
    return op->may_be_made && means_no_change
               ? status_context(WEIR_PEER_LOST, "it was sent, but its answer is lost")
               : status;
}

/* Names the operation in the last error, and returns `status`. */
static weir_status_t explain(const op_t *op, weir_status_t status)
{
    static const char *const verbs[] = {
        [ASK_PUT] = "put",         [ASK_DROP] = "drop",
        [ASK_DROP_ROW] = "drop",   [ASK_OPERATE] = "operate on",
        [ASK_GET] = "get",         [ASK_INFO] = "look up",
        [ASK_GET_ROW] = "get",     [ASK_LIST_COLUMNS] = "list",
        [ASK_SUBSCRIBE] = "watch", [ASK_RESERVE] = "reserve memory for"};
    if (status == WEIR_OK || op->stage == OP_COMPOUND)
        return status;
    bool has_no_key = op->order.target && op->order.target == op->pool->own && !op->token;
    if (op->header.type > ASK_RESERVE || has_no_key)
        return status_context(status, "%s", pool_text(op->pool).s);
    return status_context(status, "cannot %s %s in %s", verbs[op->header.type],
                          key_text(op_key(op)).s, pool_text(op->pool).s);
}

static void tell_caller(op_t *op, weir_status_t status)
{
    uint64_t request = op->by_request.key;
    recycle(op);
    weir_request_finish(op->pool->anchor, request, status, (weir_bytes_t){0});
}

void op_finish(op_t *op, weir_status_t status)
{
    status = explain(op, admit_doubt(op, status));
    stop(op, false);
    tell_caller(op, status);
}

void op_finish_later(op_t *op, weir_status_t status)
{
    weir_pool_t *pool = op->pool;
    op->status = explain(op, admit_doubt(op, status));
    op->failure = status == WEIR_OK ? NULL : strdup(weir_last_error());
    stop(op, true);
    if (TAILQ_EMPTY(&pool->ended))
        weir_timer_set(pool->tell, 0);
    TAILQ_INSERT_TAIL(&pool->ended, op, node);
}

static weir_status_t take_ended(op_t *op)
{
    TAILQ_REMOVE(&op->pool->ended, op, node);
    if (op->status != WEIR_OK)
        weir_fail(op->status, "%s", op->failure ? op->failure : "out of memory");
    free(op->failure);
    op->failure = NULL;
    return op->status;
}

/* Callbacks may end others, and so on for ever; those wait for the next turn. */
static void tell_callers(void *context)
{
    weir_pool_t *pool = context;
    uint64_t last = pool->sequence;
    for (op_t *op; (op = TAILQ_FIRST(&pool->ended));) {
        if (op->header.sequence > last) {
            weir_timer_set(pool->tell, 0);
            return;
        }
        tell_caller(op, take_ended(op));
    }
}

static void on_withdrawal(weir_connection_t *anchor, uint64_t request, weir_status_t status)
{
    (void)status;
    weir_pool_t *pool = weir_connection_data(anchor);
    op_t *op = OWNER_OF(table_find(&pool->requests, request, NULL), op_t, by_request);
    if (op->stage == OP_ENDED)
        take_ended(op);
    else
        stop(op, true);
    recycle(op);
}

void ops_fail(weir_pool_t *pool, const link_t *link, weir_status_t status)
{
    failure_t cause = {0};
    failure_keep(&cause, status);
    TAILQ_EACH (op, &pool->pending, node) {
        bool for_a_member = op->stage != OP_COMPOUND && !(op->link && op->link->contact);
        if (link ? op->link == link : for_a_member)
            op_finish_later(op, failure_raise(&cause));
    }
}

/* ---- Sending ---- */

static void encode(op_t *op, link_t *link)
{
    ask_header_t header = op->header;
    weir_bytes_t names = {op->names.data, names_size(&header)};
    weir_bytes_t body = op->order.body;
    far_body_t far = {body.size, NO_LOAN};
    if (is_far(op)) {
        const weir_value_t *value = op->order.value;
        if (value && value->mapping && value->mapping->link == link)
            far.loan = value->loan;
        body = (weir_bytes_t){&far, sizeof far};
    }
    op->may_be_made = ask_is_change(header.type);
    header.epoch = link->contact ? SOLE_EPOCH : op->pool->layout.epoch;
    if (op->order.wait != 0)
        header.wait = (float)clock_left(op->wait_until);
    if (op->token) {
        names = (weir_bytes_t){&op->token, sizeof op->token};
        header.shard = (uint16_t)shard_of(names, WEIR_ANY_SEAT);
        header.bucket_size = header.column_size = 0;
        header.row_size = sizeof op->token;
    }
    if (op->token || (header.flags & ASK_NEARBY))
        header.wait = 0;
    size_t padded = align_up(body.size, 8);
    header.body_size = (uint32_t)body.size;
    header.size = (uint32_t)(sizeof header + padded + align_up(names.size, 8));
    char *record = buffer_take(&link->batch, header.size);
    if (record) {
        memset(record + header.size - 8, 0, 8);
        memset(record + sizeof header + padded - 8, 0, 8);
        append_bytes(mempcpy(record, &header, sizeof header), body);
        append_bytes(record + sizeof header + padded, names);
    }
    link_note_record(link);
}

void op_send(op_t *op)
{
    weir_pool_t *pool = op->pool;
    link_t *link = op->order.target ? op->order.target : pool_route(pool, op->header.shard);
    op->link = link;
    op->header.ticket = ++pool->ticket;
    op->is_deferred = false;
    if (pool->deserted && !(link && link->contact))
        op_finish_later(op, fail(WEIR_PEER_LOST, "no member is left"));
    else if (link && link->line.connection)
        encode(op, link);
    else if (link)
        link_dial(link);
}

void op_ask_primary(op_t *op)
{
    op->header.flags &= (uint8_t)~ASK_NEARBY;
    op->order.target = NULL;
    op->token = 0;
    op_send(op);
}

void op_doubt_reference(op_t *op, const char *cause)
{
    free(op->doubt);
    op->doubt = strdup(cause);
    op->token_before = op->token;
    op_ask_primary(op);
}

static bool is_too_old_to_repeat(const op_t *op)
{
    return ask_is_change(op->header.type) && op->order.wait == 0 &&
           clock_now() - op->started > OUTCOME_SECONDS / 2.0;
}

void op_repeat(op_t *op)
{
    if (is_too_old_to_repeat(op))
        op_finish_later(op, fail(WEIR_TIMEOUT, "it was unanswered for too long to be made again"));
    else
        op_send(op);
}

void ops_doubt(weir_pool_t *pool, uint64_t member)
{
    TAILQ_EACH (op, &pool->pending, node) {
        if (op->stage != OP_ASKING || !op->link || op->link->id != member)
            continue;
        op->may_be_persisted = op->may_be_made;
        if (op->header.type == ASK_OPERATE || (op->header.flags & ASK_IF_ABSENT))
            op_finish_later(op, fail(WEIR_PEER_LOST, "its member died with no replica, and may "
                                                     "have persisted the change first"));
    }
}

void ops_resend(weir_pool_t *pool)
{
    /* None may be found on a link before its turn, as when that is dialled. */
    TAILQ_EACH (op, &pool->pending, node) {
        if (op->stage == OP_COMPOUND || (op->link && op->link->contact))
            continue;
        /* NOLINTNEXTLINE(*.NullDereference) */
        if (op->stage == OP_FETCHING && layout_find(&pool->layout, op->link->id) >= 0)
            continue;
        op_rewind(op);
        op->link = NULL;
    }
    TAILQ_EACH (op, &pool->pending, node) {
        if (op->stage == OP_COMPOUND || op->link)
            continue;
        if (op->header.flags & ASK_NEARBY)
            op_ask_primary(op);
        else if (op->order.target)
            op_finish_later(op, fail(WEIR_BUSY, "its members have changed"));
        else
            op_repeat(op);
    }
}

/* ---- Silence ---- */

static double sweep_period(const weir_pool_t *pool)
{
    return pool->options.timeout > 0 ? fmin(pool->options.timeout / 8, 1) : 1;
}

static bool is_excused(const op_t *op)
{
    const link_t *link = op->link;
    if (op->stage != OP_ASKING)
        return true;
    if (!link || !link->heard)
        return false;
    return (link->progress && link->latest_done < op->header.sequence) ||
           op->header.type == ASK_SUBSCRIBE || op->is_deferred ||
           (op->order.wait != 0 && op->pool->now < op->wait_until);
}

/* Silence is counted in sweeps, so time for which this process was stopped does not count. */
static void sweep(void *context)
{
    weir_pool_t *pool = context;
    double timeout = pool->options.timeout;
    pool->now = clock_now();
    TAILQ_EACH (op, &pool->pending, node) {
        op->silence = is_excused(op) ? 0 : op->silence + sweep_period(pool);
        if (timeout > 0 && op->silence > timeout)
            op_finish_later(op, fail(WEIR_TIMEOUT,
                                     "the pool was silent for %g s; if it is only slow, raise "
                                     "timeout",
                                     timeout));
    }
    TAILQ_EACH (link, &pool->links, node)
        link->progress = false;
    pool->sweeping = !TAILQ_EMPTY(&pool->pending);
    if (pool->sweeping)
        weir_timer_set(pool->sweep, sweep_period(pool));
}

/* ---- Starting ---- */

static weir_status_t take_spare(weir_pool_t *pool, op_t **spare)
{
    if ((*spare = TAILQ_FIRST(&pool->spare)))
        return WEIR_OK;
    if (pool->slots.count == WEIR_OPERATIONS_MAX)
        return fail(WEIR_FULL, "%d operations are under way on %s, which is the limit",
                    WEIR_OPERATIONS_MAX, pool_text(pool).s);
    op_t *op = calloc(1, sizeof *op);
    if (!op || !ARRAY_PUSH(pool->slots, op)) {
        free(op);
        return fail_memory();
    }
    op->pool = pool;
    op->stage = OP_ENDED;
    op->header.slot = (uint16_t)(pool->slots.count - 1);
    TAILQ_INSERT_HEAD(&pool->spare, op, node);
    *spare = op;
    return WEIR_OK;
}

/* Keeps the names, and the body of a range or a reservation. */
static weir_status_t copy_names(op_t *op, const order_t *order)
{
    weir_pool_t *pool = op->pool;
    ask_header_t *header = &op->header;
    const weir_range_t *range = order->range;
    weir_bytes_t column = range ? range->after : order->key.column;
    header->bucket_size =
        order->target && order->target == pool->own && pool->path ? 0 : pool->bucket_size;
    header->row_size = (uint16_t)order->key.row.size;
    header->column_size = (uint16_t)(column.data ? column.size : 0);
    header->name_size = (uint8_t)(order->name ? strlen(order->name) : 0);
    header->flags |= range && range->after.data ? ASK_AFTER : 0;
    size_t made = range ? sizeof range->limit + range->prefix.size : 0;
    if (op->names.failed)
        weir_buffer_free(&op->names);
    op->names.size = 0;
    char *next = buffer_take(&op->names, names_size(header) + made + 1);
    if (!next)
        return fail_memory();
    next = append_bytes(next, (weir_bytes_t){pool->bucket, header->bucket_size});
    next = append_bytes(next, order->key.row);
    next = append_bytes(next, (weir_bytes_t){column.data, header->column_size});
    next = append_bytes(next, (weir_bytes_t){order->name, header->name_size});
    if (range) {
        append_bytes(mempcpy(next, &range->limit, sizeof range->limit), range->prefix);
        op->order.body = (weir_bytes_t){next, made};
    }
    return WEIR_OK;
}

weir_status_t op_create(weir_pool_t *pool, const order_t *order,
                        const weir_request_options_t *options, weir_request_t **request,
                        op_t **created)
{
    if (pool->closing)
        return fail(WEIR_CANCELLED, "%s is closing", pool_text(pool).s);
    op_t *op;
    TRY(take_spare(pool, &op));
    op->order = *order;
    op->header.type = order->type;
    op->header.flags = order->flags;
    op->header.wait = 0;
    TRY(pool_shard(pool, order, &op->header.shard));
    __builtin_prefetch((const void *)&pool->routes[op->header.shard]);
    TRY(copy_names(op, order));
    uint64_t id;
    TRY(weir_request_start(pool->anchor, options, &id, request));
    weir_request_on_withdrawal(pool->anchor, id, on_withdrawal);

    if (!pool->sweeping) {
        pool->sweeping = true;
        pool->now = clock_now();
        weir_timer_set(pool->sweep, sweep_period(pool));
    }
    TAILQ_REMOVE(&pool->spare, op, node);
    TAILQ_INSERT_TAIL(&pool->pending, op, node);
    table_add(&pool->requests, &op->by_request, id);
    pool->busy_slots++;
    pool->changes_pending += ask_is_change(order->type);
    op->header.sequence = ++pool->sequence;
    op->stage = OP_ASKING;
    op->may_be_made = op->may_be_persisted = false;
    op->compound = NULL;
    op->weight = op->token = op->token_before = op->cache_stamp = 0;
    op->silence = 0;
    op->started = pool->now;
    if (order->wait != 0)
        op->wait_until = clock_deadline(order->wait);
    if (order->value)
        weir_value_retain(order->value);
    *created = op;
    return WEIR_OK;
}

/* True if the cache has ended the operation. */
static bool consult_cache(op_t *op, bool has_callback)
{
    weir_pool_t *pool = op->pool;
    if (ask_is_change(op->header.type)) {
        pool->changes++;
        value_cache_forget(pool->cache, op);
    }
    if (op->header.type != ASK_GET)
        return false;
    weir_value_t *value = value_cache_find(pool->cache, op);
    if (value)
        (has_callback ? op_finish_later : op_finish)(op, reply_deliver(op, value));
    else if (pool->changes_pending == 0)
        op->cache_stamp = pool->changes + 1;
    return value != NULL;
}

weir_status_t op_start(weir_pool_t *pool, const order_t *order,
                       const weir_request_options_t *options, weir_request_t **request)
{
    if (order->type == ASK_OPERATE && !pool->attached && !pool->closing)
        links_attach(pool);
    op_t *op;
    TRY(op_create(pool, order, options, request, &op));
    if (pool->cache && consult_cache(op, options != NULL))
        return WEIR_OK;
    const weir_value_t *value = order->value;
    if (ask_is_change(order->type) &&
        (order->body.size > BODY_INLINE_MAX || (value && value->mapping)))
        op->header.flags |= ASK_FAR_BODY;
    pool->pending_bytes += op->weight = weight(op);
    op_send(op);
    return WEIR_OK;
}

weir_status_t ops_open(weir_pool_t *pool)
{
    TAILQ_INIT(&pool->pending);
    TAILQ_INIT(&pool->ended);
    TAILQ_INIT(&pool->spare);
    TRY(table_open(&pool->requests));
    TRY(weir_timer_create(pool->endpoint, sweep, pool, &pool->sweep));
    TRY(weir_timer_create(pool->endpoint, tell_callers, pool, &pool->tell));
    TRY(weir_connection_anchor(pool->endpoint, &pool->anchor));
    weir_connection_set_data(pool->anchor, pool);
    return WEIR_OK;
}

void ops_close(weir_pool_t *pool)
{
    for (op_t *op; (op = TAILQ_FIRST(&pool->pending));)
        op_finish(op, fail(WEIR_CANCELLED, "the pool was closed"));
    tell_callers(pool);
    weir_connection_abort(pool->anchor);
    weir_timer_free(pool->sweep);
    weir_timer_free(pool->tell);
    table_close(&pool->requests);
    for (size_t i = 0; i < pool->slots.count; i++) {
        weir_buffer_free(&pool->slots.items[i]->names);
        free(pool->slots.items[i]->loans.items);
        free(pool->slots.items[i]);
    }
    free(pool->slots.items);
}
