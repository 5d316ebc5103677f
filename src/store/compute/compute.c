#include "store/compute/compute.h"

#include <stdio.h>

#include "store/compute/builtin.h"

static const weir_bytes_t state_column = {"#", 1};

weir_status_t builtin_register(weir_server_t *server)
{
    static const weir_operator_t *const lists[] = {
        row_operators,  queue_operators,  tuple_operators, mail_operators,
        join_operators, series_operators, block_operators};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const weir_operator_t *entry = lists[i]; entry->name; entry++)
            TRY(weir_server_register(server, entry->name, entry->run, entry->context));
    return WEIR_OK;
}

column_t column_make(char letter, size_t count, const uint64_t *numbers)
{
    column_t column = {{(unsigned char)letter}, 1};
    for (size_t i = 0; i < count; i++, column.size += sizeof *numbers)
        memcpy(column.bytes + column.size, &(uint64_t){htobe64(numbers[i])}, sizeof *numbers);
    return column;
}

uint64_t column_number(weir_bytes_t name, size_t position)
{
    weir_cursor_t in = weir_cursor(name.data, name.size);
    weir_cursor_raw(&in, 1 + position * sizeof(uint64_t));
    return be64toh(weir_cursor_u64(&in));
}

bool row_first_of(weir_operation_t *operation, char letter, weir_bytes_t *name)
{
    weir_bytes_t prefix = {&letter, 1};
    return weir_row_first(operation, prefix, name, NULL) && has_prefix(*name, prefix);
}

weir_status_t row_load_state(weir_operation_t *operation, void *state, size_t size)
{
    weir_bytes_t stored;
    memset(state, 0, size);
    if (!row_first_of(operation, '#', &stored))
        return WEIR_OK;
    TRY(weir_row_get(operation, state_column, &stored));
    if (stored.size != size)
        return fail(WEIR_CORRUPT, "the row holds something else; drop it, or choose another name");
    memcpy(state, stored.data, size);
    return WEIR_OK;
}

weir_status_t row_store_state(weir_operation_t *operation, const void *state, size_t size)
{
    return weir_row_put(operation, state_column, state, size);
}

weir_status_t row_drop_state(weir_operation_t *operation)
{
    return weir_row_drop(operation, state_column);
}

weir_status_t operation_arguments(const weir_operation_t *operation, void *arguments, size_t size)
{
    if (operation->arguments.size != size)
        return fail(WEIR_INVALID, "the operator takes %zu bytes of arguments, not %zu", size,
                    operation->arguments.size);
    memcpy(arguments, operation->arguments.data, size);
    return WEIR_OK;
}

weir_status_t operation_append(weir_operation_t *operation, const void *data, size_t size)
{
    void *room = weir_operation_reply(operation, size);
    if (!room)
        return WEIR_FULL;
    append_bytes(room, (weir_bytes_t){data, size});
    return WEIR_OK;
}

weir_status_t operation_await(weir_operation_t *operation, bool patient, const char *lack)
{
    return operation->expired ? fail(patient ? WEIR_TIMEOUT : WEIR_NOT_FOUND, "%s", lack)
                              : weir_operation_park(operation, NULL);
}

weir_status_t operation_await_turn(weir_operation_t *operation, bool patient, const char *lack)
{
    return operation->expired ? operation_await(operation, patient, lack)
                              : operation_park_in_line(operation);
}

weir_status_t row_text_make(row_text_t *row, const char *kind, const char *name)
{
    if (!name || !*name || snprintf(row->s, sizeof *row, "%s:%s", kind, name) > WEIR_KEY_MAX)
        return fail(WEIR_INVALID, "a %s's name has 1 to %zu bytes", kind,
                    WEIR_KEY_MAX - strlen(kind) - 1);
    return WEIR_OK;
}

weir_status_t operate_at(weir_pool_t *pool, int seat, const char *name, weir_key_t key,
                         weir_bytes_t arguments, double wait, weir_value_t **reply)
{
    return pool_call(pool, &(order_t){.type = ASK_OPERATE,
                                      .by_seat = true,
                                      .seat = seat,
                                      .key = key,
                                      .name = name,
                                      .wait = wait,
                                      .body = arguments,
                                      .result = reply});
}

weir_status_t reply_take_trailer(weir_value_t **reply, void *trailer, size_t size)
{
    weir_value_t *value = *reply;
    if (value->size < size) {
        weir_value_release(value);
        *reply = NULL;
        return fail(WEIR_CORRUPT, "an operator's reply is cut short");
    }
    value->size -= size;
    memcpy(trailer, (const char *)value->data + value->size, size);
    return WEIR_OK;
}
