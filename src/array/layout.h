/* The variables and blocks of a step. Callers' arguments and decoded bytes alike enter through
 * layout_add(), so a layout is always consistent. */
#ifndef WEIR_ARRAY_LAYOUT_H
#define WEIR_ARRAY_LAYOUT_H

#include <weir/array.h>

#include "base/support.h"

enum { BLOCK_ALIGNMENT = 64 };

/* The most bytes in one variable, which keeps every sum of two offsets from overflowing. */
#define LARGEST_VARIABLE ((uint64_t)1 << 62)

typedef struct block {
    weir_block_t shown;
    weir_bytes_t summary; /* of a constant: its encoded statistics, if any */
    struct variable *variable;
    struct block *next; /* of the same variable */
} block_t;

typedef struct variable {
    weir_variable_t shown; /* `blocks` is set by layout_index() */
    block_t *first, *last;
    size_t position; /* among the layout's variables */
    bool joined;     /* local until rank 0 joins its blocks */
} variable_t;

/* All zeros is an empty one. */
typedef struct layout {
    ARRAY_OF(variable_t *) variables;
    ARRAY_OF(block_t *) blocks; /* in the order added */
    names_t by_name;
    scratch_t memory;
} layout_t;

/* One block and its variable, before it is in a layout. It points into what it was made from. */
typedef struct entry {
    weir_variable_t variable;
    weir_block_t block;
    weir_bytes_t summary;
    bool joined;
} entry_t;

/* Checks the name of a `what`: "variable", "attribute" or "dimension". */
weir_status_t name_check(const char *what, const char *name);

/* Makes an entry from the arguments of a write. `text_bytes` is a string's length with its zero. */
weir_status_t entry_from_box(entry_t *entry, const char *name, weir_type_t type,
                             const weir_box_t *box, uint64_t text_bytes);

/* Checks an entry on its own, and works out block.bytes. */
weir_status_t entry_check(entry_t *entry);

entry_t entry_of_block(const block_t *block);

/* Whether adding `entry` would give a block just like `block`. */
bool entry_matches(const entry_t *entry, const block_t *block);

/* Copies in a checked entry. Fails with WEIR_INVALID if it disagrees with its variable. */
weir_status_t layout_add(layout_t *layout, const entry_t *entry);
weir_status_t layout_add_variable(layout_t *layout, const variable_t *variable);

/* Keeps the first `count` blocks. On failure the layout is as it was. */
weir_status_t layout_truncate(layout_t *layout, size_t count);

/* Gives each variable its array of blocks. */
weir_status_t layout_index(layout_t *layout);

void layout_free(layout_t *layout);

/* The encoding is in docs/formats/records.md. Decoding adds to the layout. */
void layout_encode(const layout_t *layout, weir_buffer_t *out);
weir_status_t layout_decode(layout_t *layout, weir_bytes_t bytes);

void variable_encode(const variable_t *variable, weir_buffer_t *out);

/* An encoded variable, of which only the first block has been decoded. It must not be moved. */
typedef struct glimpse {
    weir_bytes_t whole, head, blocks; /* the count lies between the last two */
    uint64_t block_count;
    entry_t first;
    weir_box_t box; /* that `first` points to */
} glimpse_t;

weir_status_t variable_glimpse(weir_bytes_t bytes, glimpse_t *glimpse);

#endif
