/* The kernel of queries and histograms. It is in base so that a server can run it on what it holds.
 *
 * Values of every type are compared as keys: unsigned numbers in the same order. So one loop serves
 * all types, and no 64-bit integer is rounded. */
#ifndef WEIR_BASE_SCAN_H
#define WEIR_BASE_SCAN_H

#include "base/kernel.h"
#include "base/memory.h"

enum {
    SCAN_MAX_DIMS = 16,
    SCAN_MAX_BYTES = 4 << 20, /* of a piece whose matches are listed */
};

typedef struct scan {
    weir_type_t type;
    int ndim;
    fills_t fills;
    uint64_t low, high; /* the keys that match, with both; never a NaN's */
    bool has_bounds;    /* the caller gave some */
    bool lists;         /* the matches themselves are wanted */
    bool tallies;       /* or their statistics */
    bool has_sphere;
    double center[SCAN_MAX_DIMS], radius;
    size_t edge_count; /* of a histogram */
    uint64_t *edges;   /* keys that never fall; a match's slot is how many of them it reaches */
} scan_t;

/* The box `start`, `count` of a C-order array that holds the box `held_start`, `held_count`. */
typedef struct scan_piece {
    const uint64_t *start, *count;
    const uint64_t *held_start, *held_count;
    weir_bytes_t held; /* needs no alignment */
} scan_piece_t;

/* What scans add to. All zeros is an empty one, but for `slots` and `tally`. */
typedef struct haul {
    uint64_t count;
    uint64_t *slots;            /* edge_count + 1 of them, which are the caller's */
    ARRAY_OF(uint32_t) offsets; /* of listed matches: rising positions in the piece, in C order */
    weir_buffer_t values;
    tally_t tally; /* started by the caller. It counts NaN and fills if the scan has no bounds */
} haul_t;

/* The key of a number as statistics hold it for this type. */
uint64_t scan_key(weir_type_t type, weir_number_t number);

/* The least key whose value is at least `bound`, or with `beyond` more than it. False if none is.
 */
bool scan_first_key(weir_type_t type, long double bound, bool beyond, uint64_t *key);

/* A scan that matches every value. */
scan_t scan_everything(weir_type_t type, int ndim, const fills_t *fills);

size_t scan_slot(const scan_t *scan, uint64_t key);

/* How much of a box, which is not empty, lies in the sphere: all of it, if there is none. */
typedef enum cover { COVERS_NONE, COVERS_SOME, COVERS_ALL } cover_t;
cover_t scan_cover(const scan_t *scan, const uint64_t *start, const uint64_t *count);

/* Adds the matches in a piece that is not empty. */
weir_status_t scan_piece(const scan_t *scan, const scan_piece_t *piece, haul_t *haul);

void haul_free(haul_t *haul);

/* ---- At a distance: a request goes to the data, and an answer comes back for each piece ---- */

void scan_encode(const scan_t *scan, weir_buffer_t *request);

/* Whether a piece, which may come from a peer, is not empty and lies within the bytes held. */
bool scan_piece_is_held(int ndim, size_t element_size, const scan_piece_t *piece);

/* Appends the answer for one piece of `ndim` dimensions. Everything may come from a peer: it fails
 * with WEIR_CORRUPT unless the request is sound, and the piece lies within the bytes held. */
weir_status_t scan_answer(weir_bytes_t request, int ndim, const scan_piece_t *piece,
                          weir_buffer_t *answer);

/* As scan_piece() on a piece of so many elements, from its answer. */
weir_status_t scan_take_answer(const scan_t *scan, weir_bytes_t answer, uint64_t elements,
                               haul_t *haul);

#endif
