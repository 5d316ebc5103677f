/* Which subfiles a rank writes to, and which of them takes the next block.
 *
 * A subfile is written by one node only. Its ranks take space in it through a counter in their
 * shared memory, and then write side by side, so no rank copies or waits for another's data. */
#ifndef WEIR_FILE_SPREAD_H
#define WEIR_FILE_SPREAD_H

#include <stdatomic.h>

#include <weir/engine.h>

#include "array/engine/file/folder.h"
#include "array/engine/file/gauge.h"
#include "array/engine/file/node.h"

enum {
    MOST_CHOICES = 8,                    /* subfiles that one rank chooses among */
    MOST_STEPS_APART = WEIR_MOST_PENDING /* that two ranks of a node may be writing */
};

/* What a node knows of one of its subfiles. All zeros to begin with. */
typedef struct subfile {
    /* By segment, in turn: the low byte of the turn, and below that the subfile's end. */
    _Alignas(64) _Atomic uint64_t ends[MOST_STEPS_APART];
    gauge_t gauge;
} subfile_t;

/* Takes `size` bytes at the end of a segment's subfile, but not before `least`. Gives their offset,
 * a multiple of `alignment`. */
uint64_t subfile_take(subfile_t *state, uint64_t serial, uint64_t least, uint64_t alignment,
                      uint64_t size);

/* Moves the end back, for a rank that has the subfile to itself. */
void subfile_rewind(subfile_t *state, uint64_t serial, uint64_t end);

typedef struct choice {
    uint64_t subfile;
    subfile_t *state;
    bool shared; /* with other ranks */
    bool away;   /* it is a lane in another node's data file */
} choice_t;

typedef struct spread_settings {
    uint64_t files; /* 0 for one a node */
    uint64_t stripe;
    bool adaptive;
    bool rolling; /* records and constants go apart, to outlast the rest */
} spread_settings_t;

/* All zeros to begin with. */
typedef struct spread {
    weave_t weave;
    uint64_t lasting; /* as in segment_t */
    int neighbours;   /* the ranks on this node, with this one */
    /* The first is the rank's own. With `rolling`, the one after the last is for constants. */
    choice_t choices[MOST_CHOICES + 1];
    size_t choice_count;
    size_t last_host; /* the choice on another node that took a block last */

    subfile_t *states;
    size_t states_size;
} spread_t;

/* Collective. Call spread_close() even after a failure. */
weir_status_t spread_open(spread_t *spread, const group_t *group,
                          const spread_settings_t *settings);

/* Gives a block to the choice that should be done with it soonest, and tells that one's gauge. */
size_t spread_choose(spread_t *spread, uint64_t bytes, double now);

/* `step` counts this writer's steps, from 1. */
void spread_end_step(spread_t *spread, uint64_t step);
void spread_close(spread_t *spread);

#endif
