/* The index at the end of a BP file, in memory. Cards are kept as they are encoded, so that adding
 * a step and writing the index out are copies. */
#ifndef WEIR_BP_INDEX_H
#define WEIR_BP_INDEX_H

#include "array/engine/bp/card.h"

/* What one process wrote at one time: in ADIOS's words, a process group. */
typedef struct bp_part {
    uint32_t group; /* among the index's groups */
    uint32_t rank, time;
    uint32_t subfile; /* not stored; see bp_timeline_resolve() */
    uint64_t offset;
    bool fortran;
    const char *time_name; /* of an old `time-index` dimension, or "" */
} bp_part_t;

/* A variable or attribute. ADIOS takes the form of all its cards from the first, so a name has an
 * entry for each form. */
typedef struct bp_entry {
    const char *path, *name, *full_name;
    uint32_t group, id, position;
    uint8_t type;
    uint64_t count;
    weir_buffer_t cards;
    size_t split_bytes;            /* of the cards, that bp_index_split() has dealt out */
    const struct bp_entry *origin; /* in a piece of a split index: the entry that it is a part of */
} bp_entry_t;

typedef struct bp_entries {
    ARRAY_OF(bp_entry_t *) list;
    names_t by_key;
} bp_entries_t;

/* All zeros is an empty one. */
typedef struct bp_index {
    bp_dialect_t dialect;
    ARRAY_OF(const char *) groups;
    names_t by_group;
    ARRAY_OF(bp_part_t) parts;
    size_t split_parts; /* that bp_index_split() has dealt out */
    bp_entries_t variables, attributes;
    uint32_t last_id;
    weir_buffer_t key;
    scratch_t memory;
} bp_index_t;

enum { BP_FOOTER_SIZE = 28 };

/* The last bytes of a file. */
typedef struct bp_footer {
    uint64_t parts, variables, attributes; /* offsets of the three lists */
    bp_dialect_t dialect;
} bp_footer_t;

/* Fails with WEIR_CORRUPT unless the file, of `size` bytes, ends as a BP file does. */
weir_status_t bp_footer_read(int fd, uint64_t size, const char *path, bp_footer_t *footer);

/* Adds what an encoded index holds; `bytes` ends with its footer. The first sets the dialect. */
weir_status_t bp_index_absorb(bp_index_t *index, weir_bytes_t bytes);

/* Appends the index and its footer, for a file in which it will start at `offset`. */
weir_status_t bp_index_encode(const bp_index_t *index, uint64_t offset, weir_buffer_t *out);

/* Finds or adds a group. */
weir_status_t bp_index_group(bp_index_t *index, const char *name, uint32_t *group);

/* Adds `count` cards to the entry that is like `like`, in its path, name, group and type, and whose
 * cards are like the first of these. A new entry takes like->id, or if that is 0 the next one. */
weir_status_t bp_index_add(bp_index_t *index, bool is_attribute, const bp_entry_t *like,
                           weir_bytes_t cards, uint64_t count);

/* Adds to each of `count` indexes what its subfile has gained since the last call. The parts must
 * know their subfiles. After a failure it must not be called again. */
weir_status_t bp_index_split(bp_index_t *index, bp_index_t *pieces, size_t count);

/* Forgets the parts and cards. Entries stay, but are not encoded while they have no cards. */
void bp_index_clear(bp_index_t *index);
void bp_index_free(bp_index_t *index);

#endif
