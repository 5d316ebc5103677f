/* Operators for the store's tests. */
#include <weir/store.h>

static weir_status_t reply_with(weir_operation_t *operation, weir_bytes_t bytes)
{
    void *reply = weir_operation_reply(operation, bytes.size);
    if (reply)
        memcpy(reply, bytes.data, bytes.size);
    return reply ? WEIR_OK : WEIR_FULL;
}

/* Adds 1 to the number in the key's column, and replies with the sum. */
static weir_status_t count(weir_operation_t *operation, void *context)
{
    (void)context;
    uint64_t number = 0;
    weir_bytes_t value;
    if (weir_row_get(operation, operation->key.column, &value) == WEIR_OK)
        memcpy(&number, value.data, sizeof number);
    number++;
    weir_status_t status = weir_row_put(operation, operation->key.column, &number, sizeof number);
    return status == WEIR_OK ? reply_with(operation, (weir_bytes_t){&number, sizeof number})
                             : status;
}

/* Removes the row's first column and replies with its value, waiting for there to be one. */
static weir_status_t take(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_bytes_t column;
    weir_bytes_t value;
    if (!weir_row_first(operation, (weir_bytes_t){0}, &column, NULL))
        return weir_operation_park(operation, NULL);
    weir_status_t status = weir_row_get(operation, column, &value);
    if (status == WEIR_OK)
        status = weir_row_drop(operation, column);
    return status == WEIR_OK ? reply_with(operation, value) : status;
}

/* Moves the key's column to "moved", and puts the arguments in its place. */
static weir_status_t shift(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_status_t status =
        weir_row_move(operation, operation->key.column, (weir_bytes_t){"moved", 5});
    return status != WEIR_OK ? status
                             : weir_row_put(operation, operation->key.column,
                                            operation->arguments.data, operation->arguments.size);
}

/* Drops every column, puts another, and then fails. */
static weir_status_t wreck(weir_operation_t *operation, void *context)
{
    (void)context;
    for (weir_bytes_t column; weir_row_first(operation, (weir_bytes_t){0}, &column, NULL);)
        weir_row_drop(operation, column);
    void *data;
    weir_row_reserve(operation, (weir_bytes_t){"debris", 6}, 100000, &data);
    return operation->calls->fail(WEIR_INVALID, "wrecked, leaving %d",
                                  (int)weir_row_count(operation));
}

/* Waits for any of the clients that the arguments name to go. */
static weir_status_t outlive(weir_operation_t *operation, void *context)
{
    (void)context;
    const uint64_t *clients = operation->arguments.data;
    for (size_t i = 0; i < operation->arguments.size / sizeof *clients; i++)
        if (!weir_operation_alive(operation, clients[i]))
            return WEIR_OK;
    return weir_operation_park(operation, NULL);
}

WEIR_API weir_operator_plugin_fn weir_operator_plugin;

const weir_operator_t *weir_operator_plugin(void)
{
    static const weir_operator_t operators[] = {{"count", count, NULL},     {"take", take, NULL},
                                                {"shift", shift, NULL},     {"wreck", wreck, NULL},
                                                {"outlive", outlive, NULL}, {NULL, NULL, NULL}};
    return operators;
}
