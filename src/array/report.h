/* What a rank, or a branch of the tree of ranks, reports about a step. */
#ifndef WEIR_ARRAY_REPORT_H
#define WEIR_ARRAY_REPORT_H

#include "base/support.h"

typedef struct report {
    weir_status_t status; /* of the lowest rank that failed */
    int failed_rank;
    const char *error;
    bool drop;
    bool outline_changed; /* since the last report; if not, `outline` is empty */
    weir_bytes_t outline;
    weir_bytes_t summaries;  /* of each rank in turn */
    weir_bytes_t placements; /* the same, each led by its size */
} report_t;

void report_encode(const report_t *report, weir_buffer_t *out);

/* What a rank keeps in order to merge its branches' reports with its own. All zeros to begin with.
 */
typedef struct digest {
    failure_t failure;       /* of this rank, in this step */
    weir_buffer_t *outlines; /* the latest of the rank, and of each branch */
    size_t outline_count;
    weir_buffer_t outline, summaries, placements;
} digest_t;

/* Makes a rank's `report` that of its whole subtree, which points into the digest or the branches.
 * After a failure, every rank must report its outline again. */
void digest_merge(digest_t *digest, int rank, const branches_t *branches, report_t *report);
void digest_free(digest_t *digest);

#endif
