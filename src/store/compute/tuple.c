#include "store/compute/tuple.h"

enum { WHOLE_TUPLE_MAX = REPLY_MAX - (1 << 20), APART_FROM = 1 << 20 };

typedef struct asking {
    uint64_t patient, takes;
} asking_t;

bool tuple_label_of(weir_bytes_t column, tuple_label_t *label)
{
    if (column.size != TUPLE_LABEL_AT + sizeof *label || *(const char *)column.data != TUPLE)
        return false;
    memcpy(label, (const char *)column.data + TUPLE_LABEL_AT, sizeof *label);
    return true;
}

/* The label comes as the key's column, so that the arguments can become the value as they are. */
static weir_status_t append(weir_operation_t *operation, void *context)
{
    (void)context;
    uint64_t next;
    unsigned char name[TUPLE_LABEL_AT + sizeof(tuple_label_t)];
    if (operation->key.column.size != sizeof(tuple_label_t))
        return fail(WEIR_INVALID, "the tuple has no label");
    TRY(row_load_state(operation, &next, sizeof next));
    column_t numbered = COLUMN(TUPLE, next);
    append_bytes(append_bytes(name, column_name(&numbered)), operation->key.column);
    TRY(weir_row_put(operation, (weir_bytes_t){name, sizeof name}, operation->arguments.data,
                     operation->arguments.size));
    next++;
    return row_store_state(operation, &next, sizeof next);
}

static weir_status_t give_oldest(weir_operation_t *operation, void *context)
{
    (void)context;
    asking_t asking;
    weir_bytes_t name, data;
    tuple_label_t label;
    TRY(operation_arguments(operation, &asking, sizeof asking));
    if (!row_first_of(operation, TUPLE, &name))
        return operation_await_turn(operation, asking.patient, "there is no tuple");
    if (!tuple_label_of(name, &label))
        return fail(WEIR_CORRUPT, "the row holds something else; drop it, or choose another tag");
    TRY(weir_row_get(operation, name, &data));
    TRY(operation_append(operation, data.data, data.size));
    TRY(operation_append(operation, &label, sizeof label));
    if (!asking.takes)
        return WEIR_OK;
    TRY(weir_row_drop(operation, name));
    return row_first_of(operation, TUPLE, &name) ? WEIR_OK : row_drop_state(operation);
}

const weir_operator_t tuple_operators[] = {
    {"weir.tuple.put", append, NULL}, {"weir.tuple.get", give_oldest, NULL}, {0}};

static weir_status_t note_seat(weir_pool_t *pool, int seat)
{
    return pool_call(
        pool, &(order_t){.type = ASK_PUT,
                         .by_seat = true,
                         .seat = WEIR_ANY_SEAT,
                         .key = weir_key_bytes(CRITICAL_SEATS_ROW, strlen(CRITICAL_SEATS_ROW),
                                               &seat, sizeof seat)});
}

weir_status_t tuple_put(weir_pool_t *pool, int seat, const char *tag, weir_bytes_t data,
                        const tuple_label_t *label)
{
    row_text_t row;
    TRY(row_text_make(&row, "tuple", tag));
    if (seat != WEIR_ANY_SEAT)
        TRY(seat_check(seat));
    if (seat != WEIR_ANY_SEAT && (label->flags & WEIR_TUPLE_CRITICAL))
        TRY(note_seat(pool, seat));
    bool is_whole = !(label->flags & WEIR_TUPLE_STRIPED);
    if (is_whole && data.size > WHOLE_TUPLE_MAX)
        return fail(WEIR_INVALID, "a tuple of over %s must be striped",
                    size_text(WHOLE_TUPLE_MAX).s);
    tuple_label_t stored = *label;
    if (is_whole && seat != WEIR_ANY_SEAT && data.size >= APART_FROM)
        stored.flags |= TUPLE_APART;
    weir_key_t key = weir_key_bytes(row.s, strlen(row.s), &stored, sizeof stored);
    if (!(stored.flags & TUPLE_IN_STRIPES))
        return operate_at(pool, seat, "weir.tuple.put", key, data, 0, NULL);
    weir_buffer_t manifest = {0};
    weir_status_t status = stripes_put(pool, is_whole ? seat : WEIR_ANY_SEAT, data, &manifest);
    if (status == WEIR_OK) {
        status = operate_at(pool, seat, "weir.tuple.put", key, buffer_contents(&manifest), 0, NULL);
        if (status == WEIR_FULL) /* after a lost pool, it may be in the queue after all */
            stripes_drop(pool, buffer_contents(&manifest));
    }
    weir_buffer_free(&manifest);
    return status;
}

weir_status_t weir_tuple_put(weir_pool_t *pool, int seat, const char *tag, const void *data,
                             size_t size, unsigned flags)
{
    if (flags & ~(unsigned)(WEIR_TUPLE_STRIPED | WEIR_TUPLE_CRITICAL))
        return fail(WEIR_INVALID, "%#x is not a set of flags for a tuple", flags);
    if (!data && size > 0)
        return fail(WEIR_INVALID, "the tuple's data is NULL");
    tuple_label_t label = {{pool->client, pool_next_token(pool)}, flags};
    return tuple_put(pool, seat, tag, (weir_bytes_t){data, size}, &label);
}

typedef struct copy {
    void *data;
    size_t size;
} copy_t;

static weir_status_t join_stripes(weir_pool_t *pool, bool takes, weir_value_t **tuple, copy_t *copy)
{
    weir_value_t *listed = *tuple;
    weir_bytes_t manifest = {listed->data, listed->size};
    *tuple = NULL;
    weir_status_t status = copy ? stripes_copy(pool, manifest, &copy->data, &copy->size)
                                : stripes_get(pool, manifest, tuple);
    if (takes)
        stripes_drop(pool, manifest);
    weir_value_release(listed);
    return status;
}

/* If there is a `copy`, a tuple in stripes goes there, and *tuple stays NULL. */
static weir_status_t get_oldest(weir_pool_t *pool, int seat, const char *tag, double wait,
                                bool takes, weir_value_t **tuple, copy_t *copy)
{
    row_text_t row;
    *tuple = NULL;
    TRY(row_text_make(&row, "tuple", tag));
    asking_t asking = {wait != 0, takes};
    double deadline = clock_deadline(wait);
    /* A reader may find the stripes gone because somebody has taken the tuple meanwhile. */
    for (tuple_label_t label, before = {0};; before = label, wait = clock_left(deadline)) {
        TRY(operate_at(pool, seat, "weir.tuple.get", weir_key(row.s, NULL),
                       (weir_bytes_t){&asking, sizeof asking}, wait, tuple));
        TRY(reply_take_trailer(tuple, &label, sizeof label));
        if (!(label.flags & TUPLE_IN_STRIPES))
            return WEIR_OK;
        weir_status_t status = join_stripes(pool, takes, tuple, copy);
        if (status != WEIR_NOT_FOUND)
            return status;
        if (takes || memcmp(&label, &before, sizeof label) == 0)
            return fail_lost_stripe();
    }
}

weir_status_t weir_tuple_read(weir_pool_t *pool, int seat, const char *tag, double wait,
                              weir_value_t **tuple)
{
    return get_oldest(pool, seat, tag, wait, false, tuple, NULL);
}

weir_status_t weir_tuple_take(weir_pool_t *pool, int seat, const char *tag, double wait,
                              weir_value_t **tuple)
{
    return get_oldest(pool, seat, tag, wait, true, tuple, NULL);
}

weir_status_t weir_tuple_copy(weir_pool_t *pool, int seat, const char *tag, double wait, bool take,
                              void **data, size_t *size)
{
    weir_value_t *tuple;
    copy_t copy = {0};
    *data = NULL;
    *size = 0;
    TRY(get_oldest(pool, seat, tag, wait, take, &tuple, &copy));
    if (tuple && (copy.data = malloc(tuple->size + 1))) {
        copy.size = tuple->size;
        copy_value(copy.data, tuple->data, tuple->size);
    }
    weir_value_release(tuple);
    *data = copy.data;
    *size = copy.size;
    return copy.data ? WEIR_OK : fail_memory();
}
