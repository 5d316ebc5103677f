/* Bulk data: RMA on the caller's memory, on behalf of a call. */
#include "rpc/rpc.h"

typedef weir_status_t rma_fn(weir_connection_t *connection, const weir_rma_piece_t *pieces,
                             size_t count, const weir_request_options_t *options,
                             weir_request_t **request);

weir_bulk_t weir_region_bulk(const weir_region_t *region)
{
    return (weir_bulk_t){weir_region_key(region), 0, weir_region_size(region)};
}

void weir_buffer_bulk(weir_buffer_t *buffer, weir_bulk_t bulk)
{
    weir_buffer_u64(buffer, bulk.key);
    weir_buffer_u64(buffer, bulk.offset);
    weir_buffer_u64(buffer, bulk.size);
}

weir_bulk_t weir_cursor_bulk(weir_cursor_t *cursor)
{
    weir_bulk_t bulk;
    bulk.key = weir_cursor_u64(cursor);
    bulk.offset = weir_cursor_u64(cursor);
    bulk.size = weir_cursor_u64(cursor);
    return bulk;
}

static weir_status_t start(rma_fn *move, weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                           void *data, size_t size, const weir_request_options_t *given,
                           weir_request_t **request)
{
    if (request)
        *request = NULL;
    if (offset > bulk.size || size > bulk.size - offset || bulk.size > UINT64_MAX - bulk.offset)
        return fail(WEIR_INVALID,
                    "%zu bytes at %ju are outside the caller's %ju bytes of bulk data", size,
                    (uintmax_t)offset, (uintmax_t)bulk.size);
    double left = weir_call_time_left(call);
    TRY(weir_call_status(call));
    weir_request_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_REQUEST()"));
    if (left > 0 && (options.deadline <= 0 || options.deadline > left))
        options.deadline = left;
    weir_rma_piece_t piece = {bulk.key, bulk.offset + offset, data, size};
    return move(call->connection, &piece, 1, &options, request);
}

weir_status_t weir_bulk_pull_start(weir_call_t *call, weir_bulk_t bulk, uint64_t offset, void *data,
                                   size_t size, const weir_request_options_t *options,
                                   weir_request_t **request)
{
    return start(weir_rma_read, call, bulk, offset, data, size, options, request);
}

weir_status_t weir_bulk_push_start(weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                                   const void *data, size_t size,
                                   const weir_request_options_t *options, weir_request_t **request)
{
    return start(weir_rma_write, call, bulk, offset, (void *)data, size, options, request);
}

typedef struct transfer_wait {
    weir_call_t *call;
    weir_request_t *request;
} transfer_wait_t;

static bool is_over(void *context)
{
    const transfer_wait_t *wait = context;
    return weir_request_done(wait->request) || weir_call_status(wait->call) != WEIR_OK;
}

static weir_status_t transfer(rma_fn *move, weir_call_t *call, weir_bulk_t bulk, uint64_t offset,
                              void *data, size_t size)
{
    if (!call->deferred && !call->queued)
        return fail(WEIR_INVALID,
                    "only an unanswered call on a worker, or a deferred one, can wait "
                    "for bulk data; in the loop, defer the call and start a transfer");
    transfer_wait_t wait = {.call = call};
    TRY(start(move, call, bulk, offset, data, size, NULL, &wait.request));
    weir_status_t status = weir_endpoint_wait(weir_connection_endpoint(call->connection), is_over,
                                              &wait, WEIR_FOREVER);
    if (status == WEIR_OK)
        status = weir_call_status(call);
    if (status == WEIR_OK)
        status = weir_request_status(wait.request);
    weir_request_free(wait.request);
    return status;
}

weir_status_t weir_bulk_pull(weir_call_t *call, weir_bulk_t bulk, uint64_t offset, void *data,
                             size_t size)
{
    return transfer(weir_rma_read, call, bulk, offset, data, size);
}

weir_status_t weir_bulk_push(weir_call_t *call, weir_bulk_t bulk, uint64_t offset, const void *data,
                             size_t size)
{
    return transfer(weir_rma_write, call, bulk, offset, (void *)data, size);
}
