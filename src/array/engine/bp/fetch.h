/* Reading blocks from a BP file and its subfiles. */
#ifndef WEIR_BP_FETCH_H
#define WEIR_BP_FETCH_H

#include "array/engine/bp/card.h"

typedef enum bp_coding {
    BP_PLAIN,
    BP_DEFLATED,
    BP_TEXT,   /* plain, but without its zero byte */
    BP_INLINE, /* the bytes are with the directions */
    BP_FOREIGN /* likewise, but they are the name of a transform that Weir lacks */
} bp_coding_t;

/* Where a block's bytes are. */
typedef struct bp_spot {
    uint64_t offset, size;
    uint32_t subfile, coding;
} bp_spot_t;

/* What one rank needs to find the blocks of a step. */
typedef struct bp_directions {
    uint64_t inode;
    uint64_t changes; /* as in the source */
    bp_dialect_t dialect;
    weir_bytes_t spots; /* one for each block, by its offset in units of BLOCK_ALIGNMENT */
    weir_bytes_t inlined;
} bp_directions_t;

/* The spot of a block of `bytes`, appending to `inlined` if need be. Fails with WEIR_CORRUPT if it
 * does not lie within the `data_end` bytes of a file that has no subfiles. */
weir_status_t bp_spot_of(const bp_card_t *card, bp_dialect_t dialect, uint64_t bytes,
                         uint64_t data_end, weir_buffer_t *inlined, bp_spot_t *spot);

enum { BP_OPEN_SUBFILES = 64 };

/* Bytes that go to the caller's buffer as they are. */
typedef struct bp_span {
    uint64_t offset, size;
    void *out;
    const char *variable;
    uint32_t subfile;
} bp_span_t;

typedef struct bp_fetcher {
    char *path;
    char *stem; /* the subfiles' name, before its number */
    int fd, folder;
    uint64_t changes; /* that its descriptors show */
    struct {
        int fd;
        uint32_t number;
    } subfiles[BP_OPEN_SUBFILES];
    weir_buffer_t window, inflated;
    bp_spot_t in_inflated;     /* with a size of 0, none */
    ARRAY_OF(bp_span_t) spans; /* that bp_fetch_soon() has put off */
} bp_fetcher_t;

/* Close it even after a failure. */
weir_status_t bp_fetcher_open(bp_fetcher_t *fetcher, const char *path);

/* Opens the file, and again when it has changed. Fails unless it is the one that the directions are
 * for. */
weir_status_t bp_fetcher_attach(bp_fetcher_t *fetcher, const bp_directions_t *directions);

/* Copies one piece of a transfer from the block at `spot`. */
weir_status_t bp_fetch(bp_fetcher_t *fetcher, const bp_directions_t *directions, bp_spot_t spot,
                       const weir_transfer_t *transfer, const weir_piece_t *piece);

/* The same, but a short piece may wait for bp_fetch_finish(), which reads neighbours in one call.
 * That does so only if `status` is WEIR_OK, and in any case forgets them. */
weir_status_t bp_fetch_soon(bp_fetcher_t *fetcher, const bp_directions_t *directions,
                            bp_spot_t spot, const weir_transfer_t *transfer,
                            const weir_piece_t *piece);
weir_status_t bp_fetch_finish(bp_fetcher_t *fetcher, weir_status_t status);

void bp_fetcher_close(bp_fetcher_t *fetcher);

#endif
