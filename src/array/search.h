/* One query or histogram, in the current step. */
#ifndef WEIR_ARRAY_SEARCH_H
#define WEIR_ARRAY_SEARCH_H

#include <weir/query.h>

#include "array/reader.h"

typedef struct search {
    weir_reader_t *reader;
    const weir_variable_t *variable;
    scan_t scan;
    bool hopeless;                                       /* no element can match */
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS]; /* where to look in a global array */
    weir_found_t *found;
    void *context;
    haul_t haul;
    weir_findings_t findings;

    weir_buffer_t slab, points, request;
    ARRAY_OF(weir_piece_t) waiting; /* slabs for the engine to scan */
    scratch_t extents;              /* of those */
} search_t;

/* Finds the variable, and turns the query, which may be NULL, into a scan. */
weir_status_t search_prepare(search_t *search, weir_reader_t *reader, const char *name,
                             const weir_query_t *query);

weir_status_t search_run(search_t *search);

/* In place of search_run(): one block as it was written, and then whatever the engine still owes.
 */
weir_status_t search_block(search_t *search, const weir_block_t *block);
weir_status_t search_flush(search_t *search);

/* Gives the findings, if `status` is no failure and they are wanted, and frees the search. */
weir_status_t search_finish(search_t *search, weir_status_t status, weir_findings_t *findings);

#endif
