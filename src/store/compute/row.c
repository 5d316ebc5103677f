/* Reducing and concatenating the values of a row. */
#include <inttypes.h>
#include <stdio.h>

#include "store/compute/compute.h"

typedef struct folding {
    uint64_t columns, patient;
    uint64_t reduction, type, count; /* for a reduction */
} folding_t;

static weir_status_t await_columns(weir_operation_t *operation, const folding_t *folding)
{
    char lack[96];
    snprintf(lack, sizeof lack, "it has %" PRIu64 " of the %" PRIu64 " columns needed",
             weir_row_count(operation), folding->columns);
    return operation_await(operation, folding->patient, lack);
}

static weir_status_t reduce(weir_operation_t *operation, void *context)
{
    (void)context;
    folding_t folding;
    TRY(operation_arguments(operation, &folding, sizeof folding));
    weir_reduction_t reduction = (weir_reduction_t)folding.reduction;
    weir_type_t type = (weir_type_t)folding.type;
    TRY(combine_check(reduction, type));
    if (folding.count == 0 || folding.count > REPLY_MAX / weir_type_size(type))
        return fail(WEIR_INVALID, "a reduction gives from one element to 1 GiB");
    if (weir_row_count(operation) < folding.columns)
        return await_columns(operation, &folding);

    size_t size = folding.count * weir_type_size(type);
    char *result = NULL;
    weir_bytes_t column = {0}, value;
    for (bool more = weir_row_first(operation, column, &column, NULL); more;
         more = weir_row_next(operation, &column, NULL)) {
        TRY(weir_row_get(operation, column, &value));
        if (value.size % size != 0)
            return fail(WEIR_INVALID, "%s has %zu bytes, which is not a multiple of %zu",
                        key_text((weir_key_t){operation->key.row, column}).s, value.size, size);
        for (size_t at = 0; at < value.size; at += size) {
            if (result)
                combine(reduction, type, result, (const char *)value.data + at, folding.count);
            else if ((result = weir_operation_reply(operation, size)))
                memcpy(result, value.data, size);
            else
                return WEIR_FULL;
        }
    }
    return result ? WEIR_OK : fail(WEIR_NOT_FOUND, "its values are all empty");
}

static weir_status_t concatenate(weir_operation_t *operation, void *context)
{
    (void)context;
    folding_t folding;
    TRY(operation_arguments(operation, &folding, sizeof folding));
    if (weir_row_count(operation) < folding.columns)
        return await_columns(operation, &folding);
    weir_bytes_t column = {0}, value;
    for (bool more = weir_row_first(operation, column, &column, NULL); more;
         more = weir_row_next(operation, &column, NULL)) {
        TRY(weir_row_get(operation, column, &value));
        TRY(operation_append(operation, value.data, value.size));
    }
    return WEIR_OK;
}

const weir_operator_t row_operators[] = {
    {"weir.reduce", reduce, NULL}, {"weir.concatenate", concatenate, NULL}, {0}};

weir_status_t weir_reduce_row(weir_pool_t *pool, weir_key_t key, uint64_t columns, double wait,
                              weir_reduction_t reduction, weir_type_t type, void *result,
                              size_t count)
{
    if (!result)
        return fail(WEIR_INVALID, "weir_reduce_row() has nowhere to put the result");
    folding_t folding = {MAX(columns, 1), wait != 0, reduction, type, count};
    weir_value_t *reply;
    TRY(weir_operate(pool, "weir.reduce", (weir_key_t){.row = key.row}, &folding, sizeof folding,
                     wait, &reply));
    TRY(reply_take_trailer(&reply, result, count * weir_type_size(type)));
    weir_value_release(reply);
    return WEIR_OK;
}

weir_status_t weir_concatenate_row(weir_pool_t *pool, weir_key_t key, uint64_t columns, double wait,
                                   weir_value_t **joined)
{
    folding_t folding = {.columns = MAX(columns, 1), .patient = wait != 0};
    return weir_operate(pool, "weir.concatenate", (weir_key_t){.row = key.row}, &folding,
                        sizeof folding, wait, joined);
}
