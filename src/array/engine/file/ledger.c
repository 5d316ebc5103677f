#include "array/engine/file/ledger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Even without sync=commit, a lost node must not take the steps of earlier runs with it. */
static bool head_is_durable(const ledger_t *ledger)
{
    return ledger->durable || ledger->inherits;
}

static weir_status_t store_head(ledger_t *ledger, const handle_t *draft)
{
    TRY(head_store(ledger->folder, &ledger->head, draft, head_is_durable(ledger)));
    ledger->recorded = true;
    return head_is_durable(ledger) ? folder_sync(ledger->folder) : WEIR_OK;
}

/* Makes this writer's head the folder's, which is the moment that an old file is replaced. */
static weir_status_t record_head(ledger_t *ledger)
{
    handle_t draft;
    TRY(part_open(ledger->folder, (part_t){PART_DRAFT, ledger->head.number, 0}, O_WRONLY | O_CREAT,
                  &draft));
    weir_status_t status = store_head(ledger, &draft);
    handle_close(&draft);
    TRY(status);
    /* A successor that has not seen this head may be building on the parts that it leaves out. */
    TRY(claim_check(&ledger->claim));
    head_sweep(ledger->folder, &ledger->head);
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
    if (withheld && rewind == WEIR_UNSET)
        log_warning("appending after %" PRIu64 " steps; %" PRIu64 " more were stored only in part",
                    steps, withheld);
    resumption->first_step = MIN(steps, rewind);
    ledger->inherits = resumption->first_step > 0;
    return ledger->inherits
               ? describe_previous(ledger, old, resumption->first_step, &resumption->previous)
               : WEIR_OK;
}

/* Steps are added to the last segment only if no other writer can still have it open: the one
 * before closed it, and none has claimed the file in between. */
static bool reopen_segment(ledger_t *ledger, uint64_t claim)
{
    const head_t *head = &ledger->head;
    if (!head->closed || head->number + 1 != claim)
        return false;
    uint64_t size;
    part_t index = {PART_INDEX, head_last(head)->number, 0};
    if (part_open(ledger->folder, index, O_WRONLY, &ledger->index) != WEIR_OK ||
        handle_size(&ledger->index, &size) != WEIR_OK ||
        size != head_last(head)->steps * sizeof(index_entry_t))
        handle_close(&ledger->index);
    return ledger->index.open;
}

static weir_status_t begin_segment(ledger_t *ledger, uint64_t claim, uint64_t first_step)
{
    segment_t segment = {.number = claim, .first_step = first_step};
    TRY(io_random(&segment.id, sizeof segment.id));
    segment.id |= 1; /* never 0, which stands for none */
    head_shorten(&ledger->head, first_step);
    if (!ARRAY_PUSH(ledger->head.segments, segment))
        return fail_memory();
    return part_open(ledger->folder, (part_t){PART_INDEX, claim, 0}, O_WRONLY | O_CREAT | O_EXCL,
                     &ledger->index);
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
    ledger->durable = settings->durable;
    TRY(claim_take(&ledger->claim, folder, settings->timeout));
    uint64_t claim = ledger->claim.file.part.number;
    bool discards;
    TRY(study_old(ledger, settings, resumption, &discards));
    if (discards || !reopen_segment(ledger, claim))
        TRY(begin_segment(ledger, claim, resumption->first_step));
    ledger->head.number = claim;
    ledger->head.closed = false;
    if (ledger->durable)
        TRY(folder_sync_parent(folder));
    /* Old steps are given up only once there is a new one to show for them. */
    return discards ? WEIR_OK : record_head(ledger);
}

weir_status_t ledger_commit(ledger_t *ledger, uint64_t record_offset, uint32_t record_size)
{
    segment_t *segment = head_last(&ledger->head);
    index_entry_t entry =
        index_entry(segment, head_steps(&ledger->head), record_offset, record_size);
    uint64_t offset = segment->steps * sizeof entry;
    TRY(claim_check(&ledger->claim));
    weir_status_t status =
        io_write_at(ledger->index.fd, &entry, sizeof entry, offset, ledger->index.name.s);
    if (status == WEIR_OK)
        status = handle_flush(&ledger->index, ledger->durable);
    bool stands = status == WEIR_OK;
    if (stands) {
        /* A successor that came since the first check may or may not have counted this step. */
        status = ledger->recorded ? claim_check(&ledger->claim) : record_head(ledger);
        stands = ledger->recorded;
    }
    if (stands)
        segment->steps++;
    else
        handle_cut(&ledger->index, offset);
    return status;
}

/* The claim becomes the head. That needs no free space, and fails if the claim has been taken. */
weir_status_t ledger_finish(ledger_t *ledger)
{
    bool sweep = !ledger->recorded;
    claim_silence(&ledger->claim);
    ledger->head.closed = true;
    TRY(claim_check(&ledger->claim));
    TRY(store_head(ledger, &ledger->claim.file));
    if (sweep)
        head_sweep(ledger->folder, &ledger->head);
    return WEIR_OK;
}

static void remove_if_own(part_t part, void *argument)
{
    const ledger_t *ledger = argument;
    if (part.number == ledger->claim.file.part.number && part.kind != PART_CLAIM)
        part_remove(ledger->folder, part);
}

void ledger_close(ledger_t *ledger)
{
    if (ledger->index.open && !ledger->recorded)
        folder_list(ledger->folder, remove_if_own, ledger);
    handle_close(&ledger->index);
    claim_release(&ledger->claim, ledger->recorded);
    head_free(&ledger->head);
    sections_free(&ledger->previous);
}
