/* A reader rank's view of the writer's ranks: a connection to each that it reads from, the memory
 * mapped from those on its node, and copies of small payloads from the rest.
 * Every call but the last, and those for turns, is made under the endpoint's lock. */
#ifndef WEIR_STREAM_SOURCE_H
#define WEIR_STREAM_SOURCE_H

#include "array/engine/stream/placement.h"

typedef struct mapping {
    weir_region_key_t key;
    weir_request_t *request; /* until it is mapped */
    weir_bytes_t memory;
    bool is_gone; /* to be unmapped when the step is left */
} mapping_t;

typedef struct payload {
    extents_t extents;
    weir_request_t *pull; /* of the whole payload into `copy` */
    scratch_t memory;
    const char *copy;
    uint64_t copy_size;
} payload_t;

typedef struct source {
    struct sources *all;
    int rank;
    weir_connection_t *connection;
    ARRAY_OF(mapping_t) mappings;
    bool is_decoded, is_scheduled; /* for the current step */
    payload_t payloads[PAYLOAD_KINDS];

    /* For the read in progress. */
    ARRAY_OF(weir_rma_piece_t) pieces;
    size_t asked; /* of those */
    weir_request_t *request;
    bool is_involved, must_confirm;
} source_t;

typedef struct writer_rank {
    const char *address;
    weir_bytes_t placement; /* in the current step */
    source_t *source;       /* made when first needed */
} writer_rank_t;

/* Set `endpoint` and leave the rest zero. */
typedef struct sources {
    weir_endpoint_t *endpoint;
    weir_buffer_t roster;
    weir_secret_t secret;
    uint64_t member; /* the writer's id for this reader */
    writer_rank_t *ranks;
    size_t rank_count;
    ARRAY_OF(source_t *) made;

    bool in_step;
    uint64_t step;
    uint64_t step_to_secure; /* plus 1 */
} sources_t;

weir_status_t sources_open(sources_t *sources);

/* Takes the roster. `first` is the connection to rank 0, or NULL if this rank has none. */
weir_status_t sources_meet(sources_t *sources, weir_bytes_t roster, weir_connection_t *first);

/* The source for a rank of the writer, connected and, within a step, with its extents decoded. */
weir_status_t sources_get(sources_t *sources, int rank, source_t **source);

/* `placements` must last until sources_leave(). */
weir_status_t sources_enter(sources_t *sources, uint64_t step, weir_bytes_t placements);
void sources_leave(sources_t *sources);

/* Whether all of the current step can be read without the writer. */
bool sources_have_step(sources_t *sources);

/* Starts to ask for a turn, or leaves *request NULL if a transfer needs none. */
void source_ask_turn(const source_t *source, weir_request_t **request);
/* Waits for that, and frees it. If it has failed, the transfer will say why. */
void source_await_turn(weir_request_t *request);

/* Finds a block. *data is its bytes if they are, or can cheaply be, in this process, and is
 * otherwise NULL. It may wait. */
weir_status_t source_find(source_t *source, int payload, const weir_block_t *block,
                          const extent_t **extent, const void **data);

/* After the endpoint has closed. */
void sources_free(sources_t *sources);

#endif
