/* What members say, and the transfers that their answers lead to. */
#include "store/client/pool.h"

static weir_status_t check_capacity(const op_t *op, uint64_t size)
{
    if (op->order.size)
        *op->order.size = size;
    return size <= op->order.capacity
               ? WEIR_OK
               : fail(WEIR_FULL, "the value has %llu bytes, and the buffer only %zu",
                      (unsigned long long)size, op->order.capacity);
}

static void offer_to_cache(const op_t *op, weir_bytes_t value)
{
    if (op->cache_stamp == op->pool->changes + 1)
        value_cache_keep(op->pool->cache, op, value);
}

static weir_status_t deliver_bytes(op_t *op, weir_bytes_t value)
{
    offer_to_cache(op, value);
    if (op->order.result)
        return value_create(value.data, value.size, op->order.result);
    TRY(check_capacity(op, value.size));
    copy_value(op->order.buffer, value.data, value.size);
    return WEIR_OK;
}

weir_status_t reply_deliver(op_t *op, weir_value_t *value)
{
    weir_bytes_t bytes = {value->data, value->size};
    if (!op->order.result)
        return deliver_bytes(op, bytes);
    offer_to_cache(op, bytes);
    *op->order.result = weir_value_retain(value);
    return WEIR_OK;
}

/* ---- Transfers ---- */

/* The end of the connection is left to its link, which will have the operation made again. */
static void fail_transfer(op_t *op, weir_status_t status)
{
    failure_t cause = {0};
    failure_keep(&cause, status);
    if (weir_connection_status(op->link->line.connection) == WEIR_OK)
        op_finish_later(op, failure_raise(&cause));
}

static void on_filled(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    op_t *op = context;
    if (status != WEIR_OK) {
        fail_transfer(op, status);
        return;
    }
    link_notify(op->link, (ask_header_t){.type = ASK_RETURN,
                                         .flags = ASK_FILLED,
                                         .slot = op->header.slot,
                                         .sequence = op->loans.items[0].loan});
    op->loans.count = 0;
    op_rewind(op);
}

static weir_status_t fill(op_t *op, const extent_t *extent)
{
    if (extent->size != op->order.body.size)
        return fail_malformed();
    weir_rma_piece_t piece = {extent->key, extent->offset, (void *)op->order.body.data,
                              extent->size};
    return weir_rma_write(op->link->line.connection, &piece, 1,
                          WEIR_REQUEST(.done = on_filled, .context = op), &op->transfer);
}

static void on_fetched(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    op_t *op = context;
    if (status != WEIR_OK) {
        fail_transfer(op, status);
        return;
    }
    if (op->made_cells)
        *op->order.cells = op->made_cells;
    else if (op->made_value)
        status = reply_deliver(op, op->made_value);
    else
        offer_to_cache(op, (weir_bytes_t){op->order.buffer, op->loans.items[0].size});
    op->made_cells = NULL;
    op_finish(op, status);
}

static weir_status_t fetch(op_t *op, const weir_rma_piece_t *pieces, size_t count)
{
    return weir_rma_read(op->link->line.connection, pieces, count,
                         WEIR_REQUEST(.done = on_fetched, .context = op), &op->transfer);
}

static void borrow(op_t *op, mapping_t *mapping)
{
    weir_status_t status = value_borrow(mapping, &op->loans.items[0], &op->made_value);
    if (status == WEIR_OK) {
        op->loans.count = 0;
        status = reply_deliver(op, op->made_value);
    }
    op_finish(op, status);
}

static bool writes(const op_t *op)
{
    return op->header.type == ASK_RESERVE;
}

static void on_mapped(weir_request_t *request, weir_status_t status, void *context)
{
    op_t *op = context;
    weir_region_key_t key = op->loans.items[0].key;
    mapping_t *mapping = mapping_find(op->link, key, writes(op));
    weir_bytes_t bytes;
    if (!mapping && (status = weir_request_mapping(request, &bytes)) == WEIR_OK)
        status = mapping_add(op->link, key, writes(op), bytes, &mapping);
    if (mapping)
        borrow(op, mapping);
    else
        fail_transfer(op, status);
}

static weir_status_t take_lent_value(op_t *op, const extent_t *extent)
{
    weir_connection_t *connection = op->link->line.connection;
    void *destination = op->order.buffer;
    if (!op->order.result) {
        TRY(check_capacity(op, extent->size));
    } else if (weir_connection_can_map(connection)) {
        mapping_t *mapping = mapping_find(op->link, extent->key, writes(op));
        if (!mapping)
            return (writes(op) ? weir_map_writable : weir_map)(
                connection, extent->key, WEIR_REQUEST(.done = on_mapped, .context = op),
                &op->transfer);
        borrow(op, mapping);
        return WEIR_OK;
    } else {
        TRY(value_create(NULL, extent->size, &op->made_value));
        destination = op->made_value->data;
    }
    weir_rma_piece_t piece = {extent->key, extent->offset, destination, extent->size};
    return fetch(op, &piece, writes(op) ? 0 : 1);
}

static weir_status_t take_lent_cells(op_t *op, const answer_t *answer)
{
    weir_rma_piece_t *pieces = calloc(answer->extent_count, sizeof *pieces);
    weir_status_t status = pieces ? cells_decode(answer, &op->made_cells, pieces) : fail_memory();
    if (status == WEIR_OK)
        status = fetch(op, pieces, answer->extent_count);
    free(pieces);
    return status;
}

static void return_loans(link_t *link, const answer_t *answer)
{
    for (size_t i = 0; i < answer->extent_count; i++)
        link_return(link, answer->extents[i].loan);
}

static weir_status_t start_transfer(op_t *op, const answer_t *answer)
{
    if (!ARRAY_RESERVE(op->loans, answer->extent_count)) {
        return_loans(op->link, answer);
        return fail_memory();
    }
    op->loans.count = answer->extent_count;
    memcpy(op->loans.items, answer->extents, answer->extent_count * sizeof(extent_t));
    op->stage = answer->header.type == ANSWER_FILL ? OP_FILLING : OP_FETCHING;
    if (op->stage == OP_FILLING)
        return fill(op, op->loans.items);
    return op->order.cells ? take_lent_cells(op, answer) : take_lent_value(op, op->loans.items);
}

/* ---- Answers ---- */

static weir_status_t take_success(op_t *op, const answer_t *answer)
{
    if (op->order.cells)
        return cells_decode(answer, op->order.cells, NULL);
    if (op->header.type == ASK_GET || op->order.result)
        return deliver_bytes(op, answer->body);
    if (op->order.buffer)
        memcpy(op->order.buffer, answer->body.data, MIN(answer->body.size, op->order.capacity));
    return WEIR_OK;
}

static weir_status_t take_failure(op_t *op, const answer_t *answer)
{
    weir_status_t status = answer->header.status;
    /* The body of any other failure is its cause. */
    bool is_info = op->header.type == ASK_INFO && status == WEIR_NOT_FOUND;
    op->may_be_made = op->may_be_persisted;
    if (is_info)
        take_success(op, answer);
    if (answer->body.size > 0 && !is_info)
        return fail(status, "%.*s", (int)MIN(answer->body.size, ERROR_TEXT_MAX),
                    (const char *)answer->body.data);
    if (status == WEIR_NOT_FOUND && op->order.wait != 0)
        return fail(WEIR_TIMEOUT, "it got no value within %g s", op->order.wait);
    if (status == WEIR_FULL)
        return fail(status, "a member has no room; drop values, add members or raise its memory");
    return fail(status, status == WEIR_BUSY ? "it has a value already" : "it has no value");
}

static void take_done(op_t *op, const answer_t *answer)
{
    weir_status_t status = answer->header.status;
    if (status == WEIR_NOT_FOUND && op->token) {
        op_doubt_reference(op, "its producer no longer has the value");
        return;
    }
    if (status == WEIR_NOT_FOUND && (op->header.flags & ASK_NEARBY) && op->order.wait != 0) {
        op_ask_primary(op);
        return;
    }
    if (op->header.type == ASK_OPERATE && reply_is_large(answer->body))
        op_dismiss(op);
    op_finish(op, status == WEIR_OK ? take_success(op, answer) : take_failure(op, answer));
}

static weir_status_t follow_reference(op_t *op, weir_bytes_t body)
{
    const reference_t *reference = body.data;
    weir_contact_t contact = {0};
    if (body.size <= sizeof *reference || body.size - sizeof *reference > sizeof contact.address)
        return fail_malformed();
    if (reference->token == op->token_before)
        return op->doubt ? fail(WEIR_PEER_LOST, "%s", op->doubt) : fail_memory();
    memcpy(contact.address, reference->address, body.size - sizeof *reference - 1);
    contact.secret = reference->secret;
    if (!(op->order.target = link_get(op->pool, reference->producer, &contact)))
        return fail_memory();
    op->header.flags &= (uint8_t)~ASK_NEARBY;
    op->token = reference->token;
    op_send(op);
    return WEIR_OK;
}

static weir_status_t take_change(const op_t *op, weir_bytes_t body)
{
    weir_cursor_t in = weir_cursor(body.data, body.size);
    const change_header_t *header = weir_cursor_raw(&in, sizeof *header);
    if (!header || !op->order.changed)
        return fail_malformed();
    weir_change_t change = {header->kind, op_key(op), header->size, NULL};
    change.key.column =
        (weir_bytes_t){weir_cursor_raw(&in, header->column_size), header->column_size};
    if (header->has_value)
        change.data = weir_cursor_raw(&in, header->size);
    if (in.failed)
        return fail_malformed();
    /* The callback may end the subscription, and start what takes its place. */
    unsigned char row[WEIR_KEY_MAX];
    change.key.row.data = memcpy(row, change.key.row.data, change.key.row.size);
    op->order.changed(&change, op->order.context);
    return WEIR_OK;
}

static void take_notice(link_t *link, const answer_t *answer)
{
    weir_cursor_t in = weir_cursor(answer->body.data, answer->body.size);
    uint64_t number = weir_cursor_u64(&in);
    if (answer->header.type == ANSWER_UNMAP && number)
        mappings_drop(link, number);
    else if (answer->header.type == ANSWER_RELEASE && link->pool->options.reference)
        reference_release(link->pool, number);
}

static void take(link_t *link, const answer_t *answer)
{
    weir_pool_t *pool = link->pool;
    const answer_header_t *header = &answer->header;
    if (header->type >= ANSWER_UNMAP) {
        take_notice(link, answer);
        return;
    }
    op_t *op = header->slot < pool->slots.count ? pool->slots.items[header->slot] : NULL;
    if (!op || op->link != link || op->stage != OP_ASKING || op->header.ticket != header->ticket) {
        return_loans(link, answer);
        return;
    }
    link->progress = true;
    link->latest_done = op->header.sequence;
    weir_status_t status = WEIR_OK;
    if (answer->extent_count > 0)
        status = start_transfer(op, answer);
    else if (header->type == ANSWER_DONE)
        take_done(op, answer);
    else if (header->type == ANSWER_REFERENCE)
        status = follow_reference(op, answer->body);
    else if (header->type == ANSWER_CHANGE)
        status = take_change(op, answer->body);
    else if (header->type == ANSWER_ELSEWHERE)
        op_ask_primary(op);
    else if (header->type == ANSWER_DEFERRED)
        op->is_deferred = true;
    if (status != WEIR_OK)
        fail_transfer(op, status);
}

static weir_status_t receive(weir_connection_t *connection, weir_bytes_t message, void *pool)
{
    (void)pool;
    link_t *link = weir_connection_data(connection);
    if (!link)
        return fail_malformed();
    link->heard = link->busy = true; /* so that what callbacks start goes together */
    weir_cursor_t in = weir_cursor(message.data, message.size);
    for (weir_bytes_t record; next_record(&in, &record);) {
        answer_t answer;
        if (!answer_decode(record, &answer))
            return fail_malformed();
        take(link, &answer);
    }
    link_flush(link);
    return in.failed ? fail_malformed() : WEIR_OK;
}

const weir_channel_t reply_channel = {.size = sizeof(weir_channel_t), .receive = receive};
