/* A reader: reader.c moves it from step to step, and read.c and statistics.c get at the data. */
#ifndef WEIR_ARRAY_READER_H
#define WEIR_ARRAY_READER_H

#include "array/opening.h"
#include "array/plan.h"
#include "array/view.h"

enum { PLANS_PER_VARIABLE = 4 };

typedef struct plan_cache {
    plan_t plans[PLANS_PER_VARIABLE];
    unsigned oldest;
} plan_cache_t;

struct weir_reader {
    opened_t opened;
    const char *label;
    const weir_engine_reader_t *engine;
    void *self;
    weir_opening_t opening;

    bool owes_leave; /* the engine has given a step */
    bool in_step;    /* and every rank has entered it */
    weir_buffer_t shared_record;
    view_t view;
    size_t expected_variable; /* the one after the last that was looked up */
    scratch_t lent;           /* for weir_borrow(), where the engine lends nothing */

    ARRAY_OF(plan_cache_t *) plans; /* by the variable's position, while the layout stands */
    uint64_t planned_layout;
};

/* weir_find_variable(), without the location's name in the error. */
weir_status_t reader_find(weir_reader_t *reader, const char *name,
                          const weir_variable_t **variable);
weir_status_t reader_find_block(const weir_variable_t *variable, size_t index,
                                const weir_block_t **block);

/* Puts the location's name before a failure. */
static inline weir_status_t reader_named(const weir_reader_t *reader, weir_status_t status)
{
    return status == WEIR_OK || !reader ? status : status_context(status, "%s", reader->label);
}

/* The cached plan for a box that is not empty. It lasts until the next call. */
weir_status_t reader_plan(weir_reader_t *reader, const weir_variable_t *variable, frame_t box,
                          const plan_t **plan);
void reader_forget_plans(weir_reader_t *reader);

/* Sets *data to the engine's own memory if the piece lies together there, and otherwise to NULL. */
weir_status_t reader_lend_piece(weir_reader_t *reader, const weir_variable_t *variable,
                                const weir_piece_t *piece, const void **data);
weir_status_t reader_read_piece(weir_reader_t *reader, const weir_variable_t *variable,
                                const weir_piece_t *piece, void *out);

#endif
