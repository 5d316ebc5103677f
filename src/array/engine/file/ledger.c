#include "array/engine/file/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Even without sync=commit, a lost node must not take the steps of earlier runs with it. */
static bool head_is_durable(const ledger_t *ledger)
{
    return ledger->durable || ledger->inherits;
}

/* *stands is set once the head is the folder's, whatever fails after that. */
static weir_status_t store_head(ledger_t *ledger, const head_t *head, const handle_t *draft,
                                bool *stands)
{
    TRY(head_store(ledger->folder, head, draft, head_is_durable(ledger)));
    ledger->recorded = *stands = true;
    return head_is_durable(ledger) ? folder_sync(ledger->folder) : WEIR_OK;
}

/* Makes `head` the folder's, which is the moment that old steps are given up. */
static weir_status_t record_head(ledger_t *ledger, const head_t *head, bool *stands)
{
    handle_t draft;
    *stands = false;
    TRY(part_open(ledger->folder, part_of_writer(PART_DRAFT, head->number), O_WRONLY | O_CREAT,
                  &draft));
    weir_status_t status = store_head(ledger, head, &draft, stands);
    handle_close(&draft);
    TRY(status);
    /* A successor that has not seen this head may be building on the parts that it leaves out. */
    TRY(claim_check(&ledger->claim));
    head_sweep(ledger->calls, ledger->folder, head);
    return WEIR_OK;
}

static weir_status_t describe_previous(ledger_t *ledger, archive_t *old, uint64_t steps,
                                       weir_record_t *previous)
{
    step_record_t record;
    weir_status_t status = archive_record(old, steps - 1, &record);
    if (status == WEIR_OK)
        status = archive_describe(old, &record, &ledger->previous, previous);
    if (status == WEIR_CORRUPT)
        return fail(status,
                    "cannot go on from step %" PRIu64 ": %s; leave it out with rewind=%" PRIu64,
                    steps - 1, weir_last_error(), steps - 1);
    return status;
}

/* Decides how many of the old file's steps stay, and describes the last of them. */
static weir_status_t inherit(ledger_t *ledger, archive_t *old, uint64_t rewind,
                             weir_resumption_t *resumption)
{
    uint64_t withheld = 0;
    if (old->head.number && !old->head.closed)
        TRY(archive_extend(old, &withheld));
    uint64_t steps = head_steps(&old->head);
    if (rewind != WEIR_UNSET && rewind > steps)
        return old->head.number
                   ? fail(WEIR_INVALID,
                          "rewind=%" PRIu64 ", but the file has only %" PRIu64 " steps", rewind,
                          steps)
                   : fail(WEIR_NOT_FOUND, "rewind=%" PRIu64 ", but there is no such file", rewind);
    if (rewind > 0 && rewind <= old->head.first_kept)
        return fail(WEIR_INVALID, "rewind=%" PRIu64 ", but the first step that is kept is %" PRIu64,
                    rewind, old->head.first_kept);
    if (withheld && rewind == WEIR_UNSET)
        log_warning("appending after %" PRIu64 " steps; %" PRIu64 " more were stored only in part",
                    steps, withheld);
    resumption->first_step = MIN(steps, rewind);
    ledger->inherits = resumption->first_step > 0;
    if (!ledger->inherits)
        return WEIR_OK;
    TRY(describe_previous(ledger, old, resumption->first_step, &resumption->previous));
    return expiry_resume(&ledger->expiry, old, resumption->first_step);
}

/* Steps are added to the last segment only if no other writer can still have it open: the one
 * before closed it, and none has claimed the file in between. */
static bool reopen_segment(ledger_t *ledger, uint64_t claim, const ledger_settings_t *settings)
{
    const head_t *head = &ledger->head;
    if (!head->closed || head->number + 1 != claim)
        return false;
    const segment_t *last = head_last(head);
    if (last->weave.lanes || last->lasting || last->serial || settings->weave.lanes ||
        settings->keep)
        return false;
    uint64_t size;
    part_t index = segment_index(last);
    if (part_open(ledger->folder, index, O_WRONLY, &ledger->index) != WEIR_OK ||
        handle_size(&ledger->index, &size) != WEIR_OK ||
        size != head_last(head)->steps * sizeof(index_entry_t))
        handle_close(&ledger->index);
    return ledger->index.open;
}

static weir_status_t begin_segment(ledger_t *ledger, segment_t segment)
{
    TRY(io_random(&segment.id, sizeof segment.id));
    segment.id |= 1; /* never 0, which stands for none */
    head_shorten(&ledger->head, segment.first_step);
    if (!ARRAY_RESERVE(ledger->head.segments, ledger->head.segments.count + 1))
        return fail_memory();
    handle_close(&ledger->index);
    TRY(part_open(ledger->folder, segment_index(&segment), O_WRONLY | O_CREAT | O_EXCL,
                  &ledger->index));
    ledger->head.segments.items[ledger->head.segments.count++] = segment;
    /* A head that reached the device before this name did would lead nowhere. */
    return head_is_durable(ledger) ? folder_sync(ledger->folder) : WEIR_OK;
}

/* Leaves the old head in ledger->head, unless it is to be replaced unread. */
static weir_status_t study_old(ledger_t *ledger, const ledger_settings_t *settings,
                               weir_resumption_t *resumption, bool *discards)
{
    if (!settings->append) {
        survey_t survey;
        TRY(folder_survey(ledger->folder, 0, &survey));
        *discards = survey.highest[PART_HEAD] || survey.highest[PART_DATA];
        return WEIR_OK;
    }
    archive_t old = {.folder = ledger->folder};
    weir_status_t status = head_load(ledger->folder, &old.head);
    if (status == WEIR_OK)
        status = inherit(ledger, &old, settings->rewind, resumption);
    ledger->head = old.head;
    archive_free(&old);
    *discards = resumption->first_step < head_steps(&ledger->head);
    return status;
}

weir_status_t ledger_open(ledger_t *ledger, int folder, const ledger_settings_t *settings,
                          weir_resumption_t *resumption)
{
    ledger->folder = folder;
    ledger->calls = settings->calls;
    ledger->durable = settings->durable;
    ledger->expiry.keep = settings->keep;
    TRY(claim_take(&ledger->claim, folder, settings->timeout));
    uint64_t claim = ledger->claim.file.part.number;
    bool discards;
    TRY(study_old(ledger, settings, resumption, &discards));
    if (discards || !reopen_segment(ledger, claim, settings))
        TRY(begin_segment(ledger, (segment_t){.number = claim,
                                              .first_step = resumption->first_step,
                                              .weave = settings->weave,
                                              .lasting = settings->lasting}));
    ledger->head.number = claim;
    ledger->head.closed = false;
    ledger->head.rolling = settings->keep > 0;
    if (ledger->durable)
        TRY(folder_sync_parent(folder));
    /* Old steps are given up only once there is a new one to show for them. */
    return discards ? WEIR_OK : record_head(ledger, &ledger->head, &(bool){false});
}

weir_status_t ledger_prepare(ledger_t *ledger, const weir_record_t *record, uint64_t *first_kept)
{
    const head_t *head = &ledger->head;
    *first_kept = expiry_first_kept(&ledger->expiry, head, head_steps(head) + 1);
    if (!head->rolling)
        return WEIR_OK;
    TRY(expiry_note(&ledger->expiry, record, head_steps(head)));
    segment_t next = *head_last(head);
    if (next.steps == 0)
        return WEIR_OK;
    next.serial++;
    next.first_step += next.steps;
    next.steps = 0;
    return begin_segment(ledger, next);
}

/* Commits the step by a head that counts it, and leaves out those that it pushes past `keep`. */
static weir_status_t roll_head(ledger_t *ledger)
{
    head_t rolled;
    bool stands = false;
    weir_status_t status = expiry_roll(&ledger->expiry, &ledger->head, &rolled);
    if (status == WEIR_OK)
        status = record_head(ledger, &rolled, &stands);
    head_free(stands ? &ledger->head : &rolled);
    if (stands)
        ledger->head = rolled;
    return status;
}

weir_status_t ledger_commit(ledger_t *ledger, uint64_t record_offset, uint32_t record_size)
{
    segment_t *segment = head_last(&ledger->head);
    index_entry_t entry =
        index_entry(segment, head_steps(&ledger->head), record_offset, record_size);
    uint64_t offset = segment->steps * sizeof entry;
    TRY(claim_check(&ledger->claim));
    weir_status_t status = handle_write(&ledger->index, &entry, sizeof entry, offset);
    if (status == WEIR_OK)
        status = handle_flush(&ledger->index, ledger->durable);
    bool stands = status == WEIR_OK;
    if (stands && ledger->head.rolling)
        return roll_head(ledger);
    /* A successor that came since the first check may or may not have counted this step. */
    if (stands)
        status = ledger->recorded ? claim_check(&ledger->claim)
                                  : record_head(ledger, &ledger->head, &stands);
    if (stands)
        segment->steps++;
    else
        handle_cut(&ledger->index, offset);
    return status;
}

/* The claim becomes the head. That needs no free space, and fails if the claim has been taken. */
weir_status_t ledger_finish(ledger_t *ledger)
{
    bool sweep = !ledger->recorded || ledger->head.rolling;
    claim_silence(&ledger->claim);
    ledger->head.closed = true;
    TRY(claim_check(&ledger->claim));
    TRY(store_head(ledger, &ledger->head, &ledger->claim.file, &(bool){false}));
    if (sweep)
        head_sweep(ledger->calls, ledger->folder, &ledger->head);
    return WEIR_OK;
}

static void remove_if_own(part_t part, void *argument)
{
    const ledger_t *ledger = argument;
    if (part.number == ledger->claim.file.part.number && part.kind != PART_CLAIM)
        part_remove(ledger->calls, ledger->folder, part);
}

void ledger_close(ledger_t *ledger)
{
    if (ledger->index.open && !ledger->recorded)
        folder_list(ledger->folder, remove_if_own, ledger);
    handle_close(&ledger->index);
    claim_release(&ledger->claim, ledger->recorded);
    head_free(&ledger->head);
    sections_free(&ledger->previous);
    expiry_free(&ledger->expiry);
}
