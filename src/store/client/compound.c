/* Operations that are made of others: multicast changes, puts of references, and lists of rows. */
#include "store/client/pool.h"

struct compound {
    op_t *op;
    size_t step, outstanding;
    bool found;
    uint64_t token;
    weir_buffer_t reference;
    weir_range_t range;
    size_t count;
    weir_request_t **parts;
    weir_cells_t **lists;
};

static void free_parts(compound_t *compound)
{
    for (size_t i = 0; i < compound->count; i++) {
        weir_request_free(compound->parts[i]);
        weir_cells_free(compound->lists[i]);
    }
    free((void *)compound->parts);
    free((void *)compound->lists);
    compound->parts = NULL;
    compound->lists = NULL;
    compound->count = 0;
}

static weir_status_t renew_parts(compound_t *compound, size_t count)
{
    free_parts(compound);
    compound->parts = calloc(count + 1, sizeof *compound->parts);
    compound->lists = calloc(count + 1, sizeof *compound->lists);
    if (!compound->parts || !compound->lists)
        return fail_memory();
    compound->count = count;
    return WEIR_OK;
}

void compound_free(compound_t *compound)
{
    free_parts(compound);
    if (compound->token)
        reference_release(compound->op->pool, compound->token);
    weir_buffer_free(&compound->reference);
    free(compound);
}

static order_t part_of(const compound_t *compound)
{
    order_t order = compound->op->order;
    order.key = op_key(compound->op);
    return order;
}

static weir_status_t start_part(compound_t *compound, size_t index, const order_t *order,
                                weir_done_fn *done)
{
    return op_start(compound->op->pool, order, WEIR_REQUEST(.done = done, .context = compound),
                    &compound->parts[index]);
}

/* ---- Multicast ---- */

static weir_done_fn on_seat_done;

static weir_status_t go_to_next_seat(compound_t *compound)
{
    order_t order = part_of(compound);
    order.by_seat = true;
    order.seat = compound->op->pool->seats[compound->step];
    /* The first seat settles who wins a put-if-absent. */
    if (compound->step++ > 0)
        order.flags = 0;
    TRY(renew_parts(compound, 1));
    return start_part(compound, 0, &order, on_seat_done);
}

static void on_seat_done(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    compound_t *compound = context;
    compound->found |= status == WEIR_OK;
    bool goes_on = status == WEIR_OK || status == WEIR_NOT_FOUND;
    if (goes_on && compound->step == compound->op->pool->options.seat_count)
        op_finish(compound->op, compound->found ? WEIR_OK : status);
    else if (!goes_on || (status = go_to_next_seat(compound)) != WEIR_OK)
        op_finish(compound->op, status);
}

/* ---- References ---- */

static order_t order_for_token(weir_pool_t *pool, ask_type_t type, const uint64_t *token)
{
    return (order_t){.type = type,
                     .by_seat = true,
                     .seat = WEIR_ANY_SEAT,
                     .target = pool->own,
                     .key = weir_key_bytes(token, sizeof *token, NULL, 0)};
}

void reference_release(weir_pool_t *pool, uint64_t token)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    order_t order = order_for_token(pool, ASK_DROP, &token);
    op_start(pool, &order, NULL, NULL);
    failure_raise(&earlier);
}

static void on_referred(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    compound_t *compound = context;
    if (status == WEIR_BUSY || status == WEIR_FULL)
        compound->token = ((const reference_t *)compound->reference.data)->token;
    op_finish(compound->op, status);
}

static weir_status_t refer(compound_t *compound)
{
    weir_pool_t *pool = compound->op->pool;
    order_t order = part_of(compound);
    const weir_contact_t *contact = pool->own->contact;
    reference_t reference = {order.body.size, pool->client, compound->token, contact->secret};
    weir_buffer_raw(&compound->reference, &reference, sizeof reference);
    weir_buffer_raw(&compound->reference, contact->address, strlen(contact->address) + 1);
    TRY(weir_buffer_status(&compound->reference));
    order.flags |= ASK_REFERENCE;
    order.body = buffer_contents(&compound->reference);
    order.value = NULL;
    TRY(renew_parts(compound, 1));
    TRY(start_part(compound, 0, &order, on_referred));
    compound->token = 0; /* the pool may refer to it from now on */
    return WEIR_OK;
}

static void on_kept(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    compound_t *compound = context;
    if (status != WEIR_OK || (status = refer(compound)) != WEIR_OK)
        op_finish(compound->op, status);
}

static weir_status_t keep_own_value(compound_t *compound)
{
    weir_pool_t *pool = compound->op->pool;
    /* Any member that comes to hold the reference must be able to say when it is gone. */
    if (!pool->attached)
        links_attach(pool);
    compound->token = pool_next_token(pool);
    order_t order = order_for_token(pool, ASK_PUT, &compound->token);
    order.body = compound->op->order.body;
    order.value = compound->op->order.value;
    TRY(renew_parts(compound, 1));
    return start_part(compound, 0, &order, on_kept);
}

/* ---- Lists of rows ---- */

static weir_done_fn on_listed;

static weir_status_t ask_every_member(compound_t *compound)
{
    weir_pool_t *pool = compound->op->pool;
    TRY(renew_parts(compound, pool->layout.count));
    compound->outstanding = 0;
    for (size_t i = 0; i < pool->layout.count; i++) {
        const placed_t *member = &pool->layout.members[i];
        if (member->dead || !member->settled)
            continue;
        order_t order = {.type = ASK_LIST_ROWS,
                         .by_seat = compound->op->order.by_seat,
                         .seat = compound->op->order.seat,
                         .target = pool->path ? link_get(pool, member->id, NULL) : pool->own,
                         .range = &compound->range,
                         .cells = &compound->lists[i]};
        TRY(order.target ? start_part(compound, i, &order, on_listed) : fail_memory());
        compound->outstanding++;
    }
    return compound->outstanding > 0
               ? WEIR_OK
               : fail(WEIR_PEER_LOST, "%s has no member to list its rows", pool_text(pool).s);
}

/* All the members answer in one epoch, so that no row is missed as it moves. */
static void on_listed(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    compound_t *compound = context;
    if (status == WEIR_BUSY && (status = ask_every_member(compound)) == WEIR_OK)
        return;
    if (status == WEIR_OK && --compound->outstanding > 0)
        return;
    if (status == WEIR_OK)
        status = cells_merge(compound->lists, compound->count, compound->range.limit,
                             compound->op->order.cells);
    op_finish(compound->op, status);
}

static weir_status_t list_rows(compound_t *compound)
{
    const op_t *op = compound->op;
    weir_cursor_t in = weir_cursor(op->order.body.data, op->order.body.size);
    compound->range.limit = weir_cursor_u64(&in);
    compound->range.prefix = (weir_bytes_t){in.next, in.left};
    if (op->header.flags & ASK_AFTER)
        compound->range.after = op_key(op).column;
    return ask_every_member(compound);
}

/* ---- Starting ---- */

weir_status_t order_start(weir_pool_t *pool, const order_t *order,
                          const weir_request_options_t *options, weir_request_t **request)
{
    weir_status_t (*begin)(compound_t *) = NULL;
    if (order->type == ASK_LIST_ROWS)
        begin = list_rows;
    else if (order->type == ASK_PUT && pool->options.reference && !order->by_seat)
        begin = keep_own_value;
    else if (order->type <= ASK_DROP_ROW && pool->options.seat_count > 1 && !order->by_seat)
        begin = go_to_next_seat;
    if (!begin)
        return op_start(pool, order, options, request);

    compound_t *compound = calloc(1, sizeof *compound);
    weir_status_t status =
        compound ? op_create(pool, order, options, request, &compound->op) : fail_memory();
    if (status != WEIR_OK) {
        free(compound);
        return status;
    }
    compound->op->stage = OP_COMPOUND;
    compound->op->compound = compound;
    if ((status = begin(compound)) != WEIR_OK)
        op_finish_later(compound->op, status);
    return WEIR_OK;
}
