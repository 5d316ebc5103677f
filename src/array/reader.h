/* A reader: reader.c moves it from step to step, follow.c from one location to the next, and
 * read.c, selection.c and statistics.c get at the data. */
#ifndef WEIR_ARRAY_READER_H
#define WEIR_ARRAY_READER_H

#include "array/batch.h"
#include "array/opening.h"
#include "array/plan.h"
#include "array/reporter/usage.h"
#include "array/route.h"
#include "array/view.h"

enum { PLANS_PER_VARIABLE = 4 };

typedef struct lookup {
    plan_t plans[PLANS_PER_VARIABLE];
    unsigned oldest;
    locator_t locator;
} lookup_t;

/* A location that a reader has open. */
typedef struct inlet {
    const location_t *location;
    locations_t resolved; /* holds `location`, unless the reader was opened with it */
    weir_opening_t opening;
    void *self;
    view_t view;          /* while the reader is using another inlet */
    reporter_t *reporter; /* may be NULL */
    uint64_t place;       /* its number there */
} inlet_t;

/* How far a reader has come in following its writer. */
typedef struct trail {
    uint64_t leg;        /* of the last step from home */
    uint64_t next_index; /* there */
    uint64_t shift;      /* from home's step numbers to the reader's */
    uint64_t passed;     /* one more than the index at which a route was last found to be dead */
    bool has_put_off;    /* step `next_index`, to follow a route first */
    route_t route;       /* being followed, unless its kind is ROUTE_HERE */
    uint64_t number;     /* for the step that the route leads to */
    double patience;     /* the deadline for that step to show */
    weir_buffer_t bytes; /* that the route points into */
} trail_t;

struct weir_reader {
    opened_t opened;
    inlet_t *home;
    inlet_t *detour; /* a file that home has pointed to, or NULL */
    trail_t trail;

    /* The inlet in use. */
    inlet_t *inlet;
    const char *label;
    const weir_engine_reader_t *engine;
    void *self;

    bool owes_leave; /* the engine has given a step */
    bool in_step;    /* and every rank has entered it */
    weir_buffer_t shared_record;
    view_t view;
    size_t expected_variable; /* the one after the last that was looked up */
    weir_loan_t *loans;       /* that share pages with the current step */
    scratch_t lent;           /* for weir_borrow(), where the engine lends nothing */

    ARRAY_OF(lookup_t *) lookups; /* by the variable's position, while the layout stands */
    uint64_t looked_up_layout;
    block_list_t located;
    batch_t batch;
    weir_reader_t *history; /* for ranges of steps */
    scratch_t profiles;
    usage_t usage;
};

/* Collective. The inlet takes over `resolved`, if that is not NULL, even after a failure. */
weir_status_t inlet_open(const opened_t *opened, const location_t *location, locations_t *resolved,
                         inlet_t **inlet);
void inlet_close(inlet_t *inlet);

/* Collective: leaves the current step, and turns to another inlet. */
weir_status_t reader_use(weir_reader_t *reader, inlet_t *inlet);

/* Collective: enter the next step, or a given one, of the inlet in use. */
weir_status_t reader_next(weir_reader_t *reader, double timeout);
weir_status_t reader_enter(weir_reader_t *reader, uint64_t index);

/* weir_find_variable(), without the location's name in the error. */
weir_status_t reader_find(weir_reader_t *reader, const char *name,
                          const weir_variable_t **variable);
/* The same, for a caller that goes on to use the values. */
weir_status_t reader_find_to_read(weir_reader_t *reader, const char *name,
                                  const weir_variable_t **variable);
weir_status_t reader_find_block(const weir_variable_t *variable, size_t index,
                                const weir_block_t **block);

/* Puts the location's name before a failure. */
static inline weir_status_t reader_named(const weir_reader_t *reader, weir_status_t status)
{
    return status == WEIR_OK || !reader ? status
                                        : failed_with(status_context(status, "%s", reader->label));
}

/* The cached plan for a box that is not empty. It lasts until the next call. */
weir_status_t reader_plan(weir_reader_t *reader, const weir_variable_t *variable, frame_t box,
                          const plan_t **plan);
/* Sets `located` to the blocks that touch a box. */
weir_status_t reader_locate(weir_reader_t *reader, const weir_variable_t *variable, frame_t box);
void reader_forget_lookups(weir_reader_t *reader);

/* The variable's fill values, or the failure of reading `hole` without one. */
weir_status_t reader_fill_value(weir_reader_t *reader, const weir_variable_t *variable,
                                frame_t hole, fills_t *fills);

/* Fails with WEIR_CORRUPT if the variable is a string and `text` has no end. */
weir_status_t reader_check_text(const weir_variable_t *variable, const char *text, uint64_t bytes);

/* A second reader of the same location, for this rank alone. It closes with the first. */
weir_status_t reader_history(weir_reader_t *reader, weir_reader_t **history);

/* weir_seek() and weir_read_selections(), without the location's name in the error. */
weir_status_t reader_seek(weir_reader_t *reader, uint64_t index);
weir_status_t reader_select(weir_reader_t *reader, const weir_selection_t *selections,
                            size_t count);

/* Sets *data to the engine's own memory if the piece lies together there, and otherwise to NULL. */
weir_status_t reader_lend_piece(weir_reader_t *reader, const weir_variable_t *variable,
                                const weir_piece_t *piece, const void **data);
weir_status_t reader_read_piece(weir_reader_t *reader, const weir_variable_t *variable,
                                const weir_piece_t *piece, void *out);

#endif
