/* Rank 0's part in committing to one destination: from the report of all ranks to a record. */
#ifndef WEIR_ARRAY_MERGE_H
#define WEIR_ARRAY_MERGE_H

#include <weir/engine.h>

#include "array/notes.h"
#include "array/report.h"

/* The variables of a step, as far as later steps need them. */
typedef struct cast {
    layout_t samples;        /* the first block of each */
    weir_buffer_t constants; /* an outline */
} cast_t;

typedef struct merge {
    int ranks;
    weir_buffer_t outline; /* the latest that was reported */
    weir_bytes_t *placements;
    bool outline_changed; /* since the last step that was published */
    uint64_t notes_version;
    weir_buffer_t route;         /* a statement that goes with the notes */
    uint64_t replaceable_before; /* constants from earlier steps than this may be written anew */

    cast_t published, candidate;
    weir_buffer_t sections[WEIR_SECTION_COUNT]; /* as last published */
    weir_buffer_t drafts[WEIR_SECTION_COUNT];
    bool has_published;
} merge_t;

weir_status_t merge_open(merge_t *merge, int ranks);

/* Carries on the constants and attributes of the step before an append. */
weir_status_t merge_resume(merge_t *merge, const weir_record_t *previous, notes_t *notes);

/* The report must last until the step is published. */
weir_status_t merge_report(merge_t *merge, const report_t *report);

/* Gives the steps from now on this route. */
void merge_set_route(merge_t *merge, weir_bytes_t route);

/* Sets the record's sections and `changed`. Call merge_accept() if it is then published. */
weir_status_t merge_draft(merge_t *merge, const notes_t *notes, weir_record_t *record);
void merge_accept(merge_t *merge, const notes_t *notes, const weir_record_t *record);

void merge_close(merge_t *merge);

#endif
