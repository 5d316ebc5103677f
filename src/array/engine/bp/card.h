/* What an index says of one block of a variable, or one value of an attribute. ADIOS calls this a
 * set of characteristics. */
#ifndef WEIR_BP_CARD_H
#define WEIR_BP_CARD_H

#include "array/engine/bp/format.h"

enum {
    BP_ITEM_VALUE = 0,
    BP_ITEM_MIN = 1,
    BP_ITEM_MAX = 2,
    BP_ITEM_OFFSET = 3,
    BP_ITEM_DIMENSIONS = 4,
    BP_ITEM_VARIABLE = 5,
    BP_ITEM_PAYLOAD = 6,
    BP_ITEM_SUBFILE = 7,
    BP_ITEM_TIME = 8,
    BP_ITEM_BITMAP = 9,
    BP_ITEM_STATISTICS = 10,
    BP_ITEM_TRANSFORM = 11
};

/* The bits of the bitmap, in the order that the statistics are stored. */
enum { BP_MIN, BP_MAX, BP_COUNT, BP_SUM, BP_SUM_SQUARE, BP_HISTOGRAM, BP_FINITE, BP_STATISTICS };

/* A complex block has statistics of its magnitudes, its real parts and its imaginary parts. */
enum { BP_MOST_ASPECTS = 3 };

/* Where a block or attribute lies. */
typedef struct bp_place {
    uint64_t offset, payload; /* of its header, and of its data */
    uint32_t subfile, time;
} bp_place_t;

/* The bytes lie in the index, in the file's byte order; those that it lacks have NULL data. */
typedef struct bp_card {
    bp_place_t place;
    uint8_t type; /* this and the dimensions are those before any transform */
    int ndim;
    weir_bytes_t dimensions; /* a count, a shape and a start for each */
    weir_bytes_t value;
    uint64_t value_count;
    uint32_t variable; /* that an attribute refers to */
    weir_bytes_t transform, transform_details;
    uint64_t stored;                                         /* bytes after a transform */
    weir_bytes_t statistics[BP_MOST_ASPECTS][BP_STATISTICS]; /* of the aspects that it has */
} bp_card_t;

/* Fails the cursor if the card is malformed. `type` is that of its entry. */
void bp_card_decode(bp_in_t *in, uint8_t type, bool is_attribute, bp_card_t *card);

/* Where a block's data ends in its file. For a string it may be two bytes further. */
uint64_t bp_card_data_end(const bp_card_t *card, bp_dialect_t dialect);

/* The bytes of one statistic other than a histogram. */
size_t bp_statistic_size(uint8_t type, int statistic);

/* A card that is being appended to `out`. */
typedef struct bp_draft {
    weir_buffer_t *out;
    size_t start;
    unsigned items;
} bp_draft_t;

/* `place` may be NULL, as it is in a process group. */
bp_draft_t bp_card_begin(weir_buffer_t *out, const bp_place_t *place);
/* Starts an item, whose bytes the caller appends. */
void bp_card_item(bp_draft_t *draft, uint8_t item);
void bp_card_end(const bp_draft_t *draft);

/* One block, as its writer knows it. */
typedef struct bp_extent {
    const weir_variable_t *variable;
    const weir_block_t *block;
    bool fortran;
    bool deflated, shrank; /* if zlib was tried but did not shrink it, it is stored as it is */
    uint64_t stored;
} bp_extent_t;

/* Appends the dimensions of an array, and its transform. */
void bp_card_extent(bp_draft_t *draft, const bp_extent_t *extent);

#endif
