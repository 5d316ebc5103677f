/* Decodes one reader's or writer's spool as its bytes come, in parts that may overlap. No I/O. */
#ifndef WEIR_FLOW_PROVENANCE_FOLLOWER_H
#define WEIR_FLOW_PROVENANCE_FOLLOWER_H

#include <weir/array.h>
#include <weir/spool.h>

#include "flow/provenance/recorder.h"

#include "base/support.h"

typedef struct followed_place {
    const char *engine, *real_path;
    bool is_deferred;
} followed_place_t;

/* Where a writer's steps go, from one switch to the next. */
typedef struct followed_list {
    size_t count;
    struct reported_place *places;
    size_t best;               /* the place to read them from */
    const char *best_location; /* "" if none can be read */
} followed_list_t;

typedef struct followed_attribute {
    const char *name;
    weir_type_t type;
    bool is_global, is_list, is_cut;
    uint64_t count;
    weir_bytes_t value; /* whole elements, of at most WEIR_SPOOL_VALUE bytes */
} followed_attribute_t;

/* One record, which lasts for the call that it is given to. Its numbers have been checked. */
typedef struct followed {
    weir_spool_record_t kind;
    weir_bytes_t bytes;
    size_t place, variable;
    uint64_t step;
    double at, time;
    bool flag; /* CLOSE: finished */
    uint64_t ranks;
    const char *host, *program;
    weir_variable_t shape;
    uint64_t extents[WEIR_MAX_DIMS];
    followed_attribute_t attribute;
    uint64_t stride;     /* RANKS: the ranks in a range */
    weir_bytes_t ranges; /* each a min and a max */
} followed_t;

/* All zeros to begin with. */
typedef struct follower {
    uint64_t position;     /* of the next byte */
    weir_buffer_t partial; /* the bytes before it that are not yet a whole frame */
    size_t visited;        /* of the next frame's payload, before a pause */
    bool has_ended;

    const char *name; /* that the program opened */
    bool writes;
    ARRAY_OF(followed_place_t) places;
    ARRAY_OF(followed_list_t) lists;
    ARRAY_OF(const char *) variables;
    scratch_t texts;

    /* Of the last STEP. */
    ARRAY_OF(reported_value_t) values;
    ARRAY_OF(size_t) numbers;
} follower_t;

typedef weir_status_t followed_fn(const follower_t *follower, const followed_t *record,
                                  void *context);

/* Takes the bytes from `offset` on, unless that leaves a gap. After a failure the position is that
 * of the frame that failed. A visit that gives WEIR_BUSY has taken its record and asks for a pause,
 * which is no failure: when its frame is fed again, the record after it comes next. */
weir_status_t follower_feed(follower_t *follower, uint64_t offset, weir_bytes_t bytes,
                            followed_fn *visit, void *context);

/* Decodes the next record. Of those seen before, only a STEP may be decoded again. */
weir_status_t follower_decode(follower_t *follower, weir_cursor_t *in, followed_t *record);

void follower_free(follower_t *follower);

#endif
