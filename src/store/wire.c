#include "store/wire.h"

weir_endpoint_options_t store_endpoint_options(void)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.message_limit = STORE_MESSAGE_MAX;
    options.backlog_limit = 16 * GIB;
    return options;
}

weir_status_t line_accept(line_t *line, weir_connection_t *connection, weir_done_fn *ended,
                          void *context)
{
    uint64_t unused;
    TRY(weir_request_watch(connection, WEIR_REQUEST(.done = ended, .context = context), &unused,
                           &line->watch));
    weir_connection_retain(connection);
    weir_connection_set_data(connection, context);
    line->connection = connection;
    return WEIR_OK;
}

weir_status_t line_dial(line_t *line, weir_endpoint_t *endpoint, const weir_contact_t *contact,
                        introduction_t introduction, weir_done_fn *ended, void *context)
{
    weir_connection_t *connection;
    TRY(weir_connect(endpoint, contact->address, &contact->secret, NULL, &connection, NULL));
    introduction.protocol = STORE_PROTOCOL;
    weir_bytes_t message = {&introduction, sizeof introduction};
    weir_status_t status = weir_channel_send(connection, CHANNEL_TO_MEMBER, &message, 1);
    if (status == WEIR_OK)
        status = line_accept(line, connection, ended, context);
    if (status != WEIR_OK)
        weir_connection_abort(connection);
    return status;
}

void line_send(const line_t *line, unsigned channel, weir_buffer_t *records)
{
    weir_bytes_t message = {records->size > 0 ? (void *)records->data : "", records->size};
    weir_status_t status =
        records->failed ? fail_memory() : weir_channel_send(line->connection, channel, &message, 1);
    if (status != WEIR_OK)
        weir_connection_drop(line->connection, status);
    buffer_recycle(records);
}

void line_hang_up(line_t *line, bool gently)
{
    if (!line->connection)
        return;
    weir_request_free(line->watch);
    weir_connection_set_data(line->connection, NULL);
    (gently ? weir_connection_close : weir_connection_abort)(line->connection);
    weir_connection_release(line->connection);
    *line = (line_t){0};
}

void cell_encode(weir_buffer_t *out, weir_bytes_t name, uint64_t size, cell_value_t value,
                 const void *data)
{
    weir_buffer_raw(out, &(cell_header_t){size, (uint32_t)name.size, value}, sizeof(cell_header_t));
    weir_buffer_raw(out, name.data, name.size);
    weir_buffer_u8(out, 0);
    buffer_align(out);
    if (value == CELL_INLINE)
        weir_buffer_raw(out, data, size);
    buffer_align(out);
}

int cell_compare(const void *a, const void *b)
{
    return compare_names(((const weir_cell_t *)a)->name, ((const weir_cell_t *)b)->name);
}
