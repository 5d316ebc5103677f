/* What is built from operators. Each file has both halves of its feature: the operators that every
 * server registers, and the calls that use them. */
#ifndef WEIR_STORE_COMPUTE_H
#define WEIR_STORE_COMPUTE_H

#include <endian.h>

#include <weir/compute.h>

#include "store/client/pool.h"

extern const weir_operator_t row_operators[], queue_operators[], tuple_operators[],
    mail_operators[], join_operators[], series_operators[], block_operators[];

/* ---- For operators ---- */

/* A column named by a letter and up to three numbers, so that byte order is numeric order. */
typedef struct column {
    unsigned char bytes[1 + 3 * sizeof(uint64_t)];
    size_t size;
} column_t;

column_t column_make(char letter, size_t count, const uint64_t *numbers);
#define COLUMN(letter, ...)                                                                        \
    column_make(letter, COUNT_OF(((uint64_t[]){__VA_ARGS__})), (uint64_t[]){__VA_ARGS__})

static inline weir_bytes_t column_name(const column_t *column)
{
    return (weir_bytes_t){column->bytes, column->size};
}

/* 0 if the name is too short. */
uint64_t column_number(weir_bytes_t name, size_t position);

/* The first column that starts with `letter`. */
bool row_first_of(weir_operation_t *operation, char letter, weir_bytes_t *name);

/* A row's own bookkeeping: a struct in the column "#", which is all zeros if that is absent. */
weir_status_t row_load_state(weir_operation_t *operation, void *state, size_t size);
weir_status_t row_store_state(weir_operation_t *operation, const void *state, size_t size);
weir_status_t row_drop_state(weir_operation_t *operation);

/* Fails with WEIR_INVALID unless the arguments have that size. */
weir_status_t operation_arguments(const weir_operation_t *operation, void *arguments, size_t size);
weir_status_t operation_append(weir_operation_t *operation, const void *data, size_t size);

/* Parks until the row changes. When the wait is over it fails, saying `lack`: with WEIR_TIMEOUT if
 * the caller was `patient`, and otherwise with WEIR_NOT_FOUND. */
weir_status_t operation_await(weir_operation_t *operation, bool patient, const char *lack);
/* The same, by operation_park_in_line(). */
weir_status_t operation_await_turn(weir_operation_t *operation, bool patient, const char *lack);

/* ---- For callers ---- */

typedef struct row_text {
    char s[WEIR_KEY_MAX + 1];
} row_text_t;

/* "KIND:NAME" */
weir_status_t row_text_make(row_text_t *row, const char *kind, const char *name);

/* weir_operate() at a seat, whatever the handle's own placement. */
weir_status_t operate_at(weir_pool_t *pool, int seat, const char *name, weir_key_t key,
                         weir_bytes_t arguments, double wait, weir_value_t **reply);

/* Moves the last `size` bytes of a reply to `trailer`. On failure the reply is released. */
weir_status_t reply_take_trailer(weir_value_t **reply, void *trailer, size_t size);

/* ---- combine.c ---- */

weir_status_t combine_check(weir_reduction_t reduction, weir_type_t type);
/* Reduces `count` elements of `from` into those of `into`. Neither needs alignment. */
void combine(weir_reduction_t reduction, weir_type_t type, void *into, const void *from,
             size_t count);

#endif
