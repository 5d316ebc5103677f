#include "array/report.h"

#include <stdlib.h>

#include "array/outline.h"

enum { REPORTS_DROP = 1, REPORTS_OUTLINE = 2 };

void report_encode(const report_t *report, weir_buffer_t *out)
{
    weir_buffer_u8(out, (uint8_t)report->status);
    if (report->status != WEIR_OK) {
        weir_buffer_varint(out, (uint64_t)report->failed_rank);
        weir_buffer_text(out, report->error);
        return;
    }
    weir_buffer_u8(out, (uint8_t)((report->drop ? REPORTS_DROP : 0) |
                                  (report->outline_changed ? REPORTS_OUTLINE : 0)));
    weir_buffer_bytes(out, report->outline.data, report->outline.size);
    weir_buffer_bytes(out, report->summaries.data, report->summaries.size);
    weir_buffer_bytes(out, report->placements.data, report->placements.size);
}

static weir_status_t report_decode(weir_bytes_t bytes, report_t *report)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    *report = (report_t){.status = (weir_status_t)weir_cursor_u8(&in)};
    if (report->status != WEIR_OK) {
        report->failed_rank = (int)weir_cursor_varint(&in);
        report->error = weir_cursor_text(&in);
    } else {
        unsigned flags = weir_cursor_u8(&in);
        report->drop = flags & REPORTS_DROP;
        report->outline_changed = flags & REPORTS_OUTLINE;
        report->outline = weir_cursor_bytes(&in);
        report->summaries = weir_cursor_bytes(&in);
        report->placements = weir_cursor_bytes(&in);
    }
    /* A rank sends nothing when it has no memory to encode its report. */
    return in.failed ? fail_memory() : WEIR_OK;
}

static weir_status_t take(digest_t *digest, size_t source, const report_t *report, report_t *merged)
{
    merged->drop |= report->drop;
    buffer_append(&digest->summaries, report->summaries);
    buffer_append(&digest->placements, report->placements);
    if (!report->outline_changed)
        return WEIR_OK;
    merged->outline_changed = true;
    weir_buffer_clear(&digest->outlines[source]);
    buffer_append(&digest->outlines[source], report->outline);
    return weir_buffer_status(&digest->outlines[source]);
}

static weir_status_t merge_reports(digest_t *digest, const report_t *own,
                                   const branches_t *branches, report_t *merged)
{
    size_t count = branches->count;
    if (!digest->outlines && !(digest->outlines = calloc(count + 1, sizeof *digest->outlines)))
        return fail_memory();
    digest->outline_count = count + 1;
    weir_buffer_clear(&digest->summaries);
    weir_buffer_clear(&digest->placements);
    TRY(take(digest, 0, own, merged));
    for (size_t i = 0; i < count; i++) {
        report_t branch;
        TRY(report_decode(buffer_contents(&branches->parts[i]), &branch));
        if (branch.status != WEIR_OK) {
            *merged = branch;
            return WEIR_OK;
        }
        TRY(take(digest, i + 1, &branch, merged));
    }
    merged->summaries = buffer_contents(&digest->summaries);
    merged->placements = buffer_contents(&digest->placements);
    TRY(weir_buffer_status(&digest->summaries));
    TRY(weir_buffer_status(&digest->placements));
    if (!merged->outline_changed)
        return WEIR_OK;
    weir_buffer_clear(&digest->outline);
    TRY(outlines_merge(digest->outlines, digest->outline_count, &digest->outline));
    merged->outline = buffer_contents(&digest->outline);
    return WEIR_OK;
}

void digest_merge(digest_t *digest, int rank, const branches_t *branches, report_t *report)
{
    failure_t *failure = &digest->failure;
    if (branches->count > 0 && failure->status == WEIR_OK) {
        report_t own = *report;
        *report = (report_t){0};
        /* Ranks that disagree are named in the error, and the one that noticed is not at fault. */
        if (failure_keep(failure, merge_reports(digest, &own, branches, report)) == WEIR_INVALID)
            rank = 0;
    }
    if (failure->status != WEIR_OK)
        *report =
            (report_t){.status = failure->status, .failed_rank = rank, .error = failure->text};
}

void digest_free(digest_t *digest)
{
    for (size_t i = 0; i < digest->outline_count; i++)
        weir_buffer_free(&digest->outlines[i]);
    free(digest->outlines);
    weir_buffer_free(&digest->outline);
    weir_buffer_free(&digest->summaries);
    weir_buffer_free(&digest->placements);
}
