/* Where each rank's parts go in the data files. A write is not collective, so a rank can write at
 * once only if it was told its place beforehand. The first rank of a file always is; the others
 * are while their steps keep one size. No I/O is done here. */
#ifndef WEIR_BP_SLOTS_H
#define WEIR_BP_SLOTS_H

#include "base/support.h"

typedef struct bp_slot {
    uint64_t offset, size;
} bp_slot_t;

/* The bytes of a rank's two parts. */
typedef struct bp_usage {
    uint64_t direct, held;
} bp_usage_t;

typedef struct bp_seat {
    size_t file; /* these three are of this step */
    bp_slot_t slot;
    bp_usage_t usage;
    uint64_t last_size;
    uint64_t held_offset; /* set by a plan */
    size_t next_file;     /* the rank's own, unless it is changed before a deal */
    bp_slot_t next_slot;  /* set by a deal */
} bp_seat_t;

static inline uint64_t bp_seat_size(const bp_seat_t *seat)
{
    return seat->usage.direct + seat->usage.held;
}

typedef struct bp_slots {
    size_t ranks, files;
    uint64_t stripe; /* or 0 */
    bp_seat_t *seats;
    uint64_t *ends, *next_ends; /* of the data in each file, before and after this step */
    struct bp_bench *benches;   /* one for each file, during a deal */
    uint64_t extra_offset;
} bp_slots_t;

/* A rank's own file. */
static inline size_t bp_file_of(size_t rank, size_t ranks, size_t files)
{
    return rank ? rank * files / ranks : 0;
}

/* The ends start at 0. Free the slots even after a failure. */
weir_status_t bp_slots_open(bp_slots_t *slots, size_t ranks, size_t files, uint64_t stripe);

/* Where a part of `size` bytes starts, if the file ends at `end`. One that fills a stripe begins
 * one, so that two ranks need not pass its lock between them. */
uint64_t bp_slots_start(const bp_slots_t *slots, uint64_t end, uint64_t size);

/* Gives out the first slots, once the ends are set. `steady` says that each seat's last_size has
 * held for two steps. */
void bp_slots_begin(bp_slots_t *slots, bool steady);

/* Given each seat's usage, places the held parts, and `extra` bytes in file 0. */
void bp_slots_plan(bp_slots_t *slots, uint64_t extra);

/* After a plan: gives each seat a slot in its next file. */
void bp_slots_deal(bp_slots_t *slots);

/* Moves on to the next step, as planned. */
void bp_slots_accept(bp_slots_t *slots);

void bp_slots_free(bp_slots_t *slots);

#endif
