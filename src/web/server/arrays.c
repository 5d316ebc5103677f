/* An object with arrays of numbers, sent a piece at a time. docs/dashboard/api.md has both forms.
 */
#include "web/server/request.h"

enum { PIECE = 1 << 14 }; /* numbers */

typedef struct sending {
    bool is_binary;
    char *head;
    array_t arrays[MOST_ARRAYS + 1];
    const array_t *array; /* the one being sent, or NULL before the head */
    size_t done;
} sending_t;

static size_t width_of(const array_t *array)
{
    return array->is_single ? sizeof(float) : sizeof(double);
}

static void put_head(const sending_t *sending, weir_buffer_t *out)
{
    size_t length = strlen(sending->head), padded = align_up(4 + length, 8) - 4;
    if (sending->is_binary) {
        weir_buffer_u32(out, (uint32_t)padded);
        buffer_print(out, "%-*s", (int)padded, sending->head);
    } else {
        put_bytes(out, sending->head, length - 1); /* the arrays go before its last brace */
    }
}

static void put_numbers(const array_t *array, size_t first, size_t end, weir_buffer_t *out)
{
    if (first == 0)
        buffer_print(out, ",\"%s\":[", array->name);
    for (size_t i = first; i < end; i++) {
        double value = array->is_single ? ((float *)array->data)[i] : ((double *)array->data)[i];
        buffer_print(out, "%s%s", i ? "," : "",
                     isfinite(value) ? real_text(value, array->is_single).s : "null");
    }
    if (end == array->count)
        buffer_print(out, "]");
}

static weir_status_t next_piece(void *state, weir_buffer_t *out)
{
    sending_t *sending = state;
    const array_t *array = sending->array;
    if (!sending->head)
        return fail_memory();
    if (!array) {
        put_head(sending, out);
        sending->array = sending->arrays;
        return WEIR_OK;
    }
    if (!array->name) {
        if (!sending->is_binary)
            buffer_print(out, "}");
        return WEIR_END;
    }
    size_t first = sending->done, end = MIN(first + PIECE, array->count), width = width_of(array);
    if (sending->is_binary) {
        put_bytes(out, (char *)array->data + first * width, (end - first) * width);
        put_bytes(out, "\0\0\0\0", end * width % 8);
    } else {
        put_numbers(array, first, end, out);
    }
    sending->done = end < array->count ? end : 0;
    sending->array += end == array->count;
    return WEIR_OK;
}

static void close_sending(void *state, weir_status_t outcome)
{
    sending_t *sending = state;
    (void)outcome;
    for (const array_t *array = sending->arrays; array->name; array++)
        free(array->data);
    free(sending->head);
    free(sending);
}

weir_status_t reply_arrays(request_t *request, json_t *head, const array_t *arrays)
{
    const char *format = parameter(request, "format");
    sending_t *sending = calloc(1, sizeof *sending);
    json_t *table = json_object();
    size_t bytes = 0;
    for (size_t count = 0; arrays->name; arrays++) {
        if (!sending || !arrays->data) {
            free(arrays->data);
            continue;
        }
        sending->arrays[count++] = *arrays;
        json_object_set_new(table, arrays->name,
                            OBJECT("type", json_string(arrays->is_single ? "float32" : "float64"),
                                   "offset", count_json(bytes), "count",
                                   count_json(arrays->count)));
        bytes += align_up(arrays->count * width_of(arrays), 8);
    }
    if (sending && (sending->is_binary = format && is_among(format, "binary")))
        json_object_set(head, "arrays", table);
    if (sending)
        sending->head = json_dumps(head, JSON_COMPACT);
    json_decref(table);
    json_decref(head);
    if (!sending)
        return fail_memory();
    return reply_stream(request,
                        sending->is_binary ? "application/octet-stream" : "application/json",
                        (producer_t){next_piece, close_sending, sending, PIECE, bytes});
}
