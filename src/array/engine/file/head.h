/* The head of a file: which index and data files hold its steps, and whether it is closed. */
#ifndef WEIR_FILE_HEAD_H
#define WEIR_FILE_HEAD_H

#include "array/engine/file/handle.h"

/* Consecutive steps that share one index and one set of data files. */
typedef struct segment {
    uint64_t number, serial; /* in the names of those files */
    uint64_t id;             /* random, and so tells it from the segments of any other file */
    uint64_t first_step;
    uint64_t steps; /* the last segment of an unclosed file may have more in its index */
    weave_t weave;
    uint64_t lasting; /* if not 0, the records and constants are in the subfiles below this */
} segment_t;

static inline part_t segment_index(const segment_t *segment)
{
    return (part_t){.kind = PART_INDEX, .number = segment->number, .serial = segment->serial};
}

static inline part_t segment_data(const segment_t *segment, uint64_t subfile)
{
    return (part_t){PART_DATA, segment->number, segment->serial, subfile, segment->weave};
}

/* Orders segments by their names, for qsort() and bsearch(). */
int segment_compare(const void *a, const void *b);

/* All zeros is no head. Any other has at least one segment. */
typedef struct head {
    uint64_t number; /* of the claim under which it was written */
    bool closed;
    bool rolling;        /* unclosed, and replaced at each commit, so it counts every step */
    bool flawed;         /* one of its two stored copies is damaged */
    uint64_t first_kept; /* earlier steps are gone, but for constants that later ones hold */
    ARRAY_OF(segment_t) segments;
} head_t;

static inline segment_t *head_last(const head_t *head)
{
    return &head->segments.items[head->segments.count - 1];
}

/* One past the last step. */
static inline uint64_t head_steps(const head_t *head)
{
    return head->segments.count ? head_last(head)->first_step + head_last(head)->steps : 0;
}

/* The first segment that holds `step` or a later one; failing that the last, which may come to. */
const segment_t *head_find(const head_t *head, uint64_t step);

/* Drops every step from `steps` on, and the segments that this leaves empty. */
void head_shorten(head_t *head, uint64_t steps);

void head_encode(const head_t *head, weir_buffer_t *out);
weir_status_t head_decode(weir_cursor_t *in, head_t *head);

/* As it is stored: twice, since without it no step could be found. */
void head_encode_copies(const head_t *head, weir_buffer_t *out);

/* Reads the folder's newest head. With none, it succeeds and leaves head->number 0. */
weir_status_t head_load(int folder, head_t *head);

/* Writes the head over the open part `draft`, and renames that to be the folder's newest head. */
weir_status_t head_store(int folder, const head_t *head, const handle_t *draft, bool durable);

/* Removes the parts that a stored head leaves out, but not those of steps still to come. */
void head_sweep(const weir_file_calls_t *calls, int folder, const head_t *head);

void head_free(head_t *head);

#endif
