/* The writing side of the engine. Every rank has an output, and rank 0 also has the ledger. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/file/file.h"
#include "array/engine/file/ledger.h"
#include "array/engine/file/output.h"

typedef struct writer {
    group_t group;
    int folder;
    packer_t *packer;
    output_t output;
    weir_buffer_t placement;
    bool may_stand; /* the current step may be part of the file, whatever settle() is told */

    ledger_t ledger;
    step_record_t last;  /* the record last published, for its sections */
    bool last_is_usable; /* no step has been lost since, so `changed` bits refer to it */
    weir_buffer_t record;
} writer_t;

static weir_status_t read_settings(const file_settings_t *given, ledger_settings_t *settings,
                                   packer_t **packer)
{
    static const weir_option_t choice = {
        .key = "mode", .kind = WEIR_OPTION_CHOICE, .choices = "create|append"};
    int mode = given->rewind == WEIR_UNSET ? MODE_CREATE : MODE_APPEND;
    if (given->mode)
        TRY(weir_option_parse(&choice, given->mode, &mode));
    if (mode == MODE_CREATE && given->rewind != WEIR_UNSET)
        return fail(WEIR_INVALID,
                    "mode=create discards the steps that rewind keeps; give only one");
    *settings = (ledger_settings_t){mode == MODE_APPEND, given->rewind, given->sync == SYNC_COMMIT,
                                    given->timeout};
    return packer_open(given, packer);
}

/* Ranks that each had a folder of their own would scatter a file that nobody could read. */
static weir_status_t join_folder(writer_t *writer, const char *path, uint64_t claim)
{
    handle_t file;
    TRY(folder_open(path, true, &writer->folder));
    weir_status_t status =
        part_open(writer->folder, (part_t){PART_CLAIM, claim, 0}, O_RDONLY, &file);
    handle_close(&file);
    if (status == WEIR_NOT_FOUND)
        return fail(WEIR_INVALID, "this rank does not see the folder that rank 0 made; "
                                  "write to a file system that all ranks share");
    return status;
}

static weir_status_t lead(writer_t *writer, const char *path, const ledger_settings_t *settings,
                          weir_resumption_t *resumption)
{
    bool needs_old = settings->rewind != WEIR_UNSET && settings->rewind > 0;
    weir_status_t status = folder_open(path, !needs_old, &writer->folder);
    TRY(needs_old ? status_context(status, "there is nothing to rewind") : status);
    return ledger_open(&writer->ledger, writer->folder, settings, resumption);
}

static weir_status_t start(writer_t *writer, const weir_opening_t *opening,
                           weir_resumption_t *resumption)
{
    const file_settings_t *given = opening->settings;
    ledger_settings_t settings;
    TRY(group_agree(&writer->group, read_settings(given, &settings, &writer->packer)));
    resumption->statistics = given->statistics;
    bool leads = opening->rank == 0;
    TRY(group_agree(&writer->group,
                    leads ? lead(writer, opening->path, &settings, resumption) : WEIR_OK));

    const head_t *head = &writer->ledger.head;
    struct {
        uint64_t claim, segment;
    } numbers = {head->number, leads ? head_last(head)->number : 0};
    TRY(group_broadcast(&writer->group, &numbers, sizeof numbers));
    if (!leads)
        TRY(join_folder(writer, opening->path, numbers.claim));
    part_t data = {PART_DATA, numbers.segment, (uint64_t)opening->rank};
    return output_open(&writer->output, writer->folder, data, writer->packer, settings.durable);
}

static void writer_free(writer_t *writer)
{
    failure_t earlier = {0}; /* the caller may be on its way out with an error */
    failure_keep(&earlier, WEIR_IO);
    output_close(&writer->output);
    packer_close(writer->packer);
    ledger_close(&writer->ledger);
    if (writer->folder >= 0)
        close(writer->folder);
    weir_buffer_free(&writer->placement);
    weir_buffer_free(&writer->record);
    free(writer);
    failure_raise(&earlier);
}

static weir_status_t writer_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    group_t group = {opening->group, opening->rank, opening->ranks};
    writer_t *writer = calloc(1, sizeof *writer);
    weir_status_t status = group_agree(&group, writer ? WEIR_OK : fail_memory());
    if (!writer)
        return status;
    writer->group = group;
    writer->folder = -1;
    if (status == WEIR_OK)
        status = start(writer, opening, resumption);
    if (status == WEIR_OK)
        *self = writer;
    else
        writer_free(writer);
    return status;
}

static weir_status_t writer_put(void *self, const weir_variable_t *variable,
                                const weir_block_t *block, const void *data, weir_tally_t *tally)
{
    writer_t *writer = self;
    return output_block(&writer->output, variable, block, data, tally);
}

static weir_status_t writer_seal(void *self, weir_share_t *share)
{
    writer_t *writer = self;
    weir_buffer_clear(&writer->placement);
    TRY(output_seal(&writer->output, &writer->placement));
    *share = (weir_share_t){.placement = buffer_contents(&writer->placement)};
    if (writer->group.rank == 0)
        return WEIR_OK; /* its bytes go out with the record */
    TRY(output_flush(&writer->output));
    /* Rank 0 could commit the step, and die before this rank hears of it. */
    writer->may_stand = true;
    return WEIR_OK;
}

static weir_status_t store_sections(writer_t *writer, const weir_record_t *record)
{
    for (int i = 0; i < WEIR_SECTION_COUNT; i++) {
        if (writer->last_is_usable && !(record->changed & 1U << i))
            continue;
        weir_bytes_t bytes = record->sections[i];
        extent_t *extent = &writer->last.sections[i];
        *extent = (extent_t){0, bytes.size, kernel_checksum(bytes.data, bytes.size)};
        if (bytes.size)
            TRY(output_bytes(&writer->output, bytes, &extent->offset));
    }
    return WEIR_OK;
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)counters;
    writer_t *writer = self;
    const head_t *head = &writer->ledger.head;
    step_record_t *stored = &writer->last;
    stored->segment_id = head_last(head)->id;
    stored->step = head_steps(head);
    stored->has_time = record->has_time;
    stored->time = record->time;
    TRY(store_sections(writer, record));

    uint64_t offset;
    weir_buffer_clear(&writer->record);
    step_record_encode(stored, placements, writer->group.ranks, &writer->record);
    TRY(weir_buffer_status(&writer->record));
    TRY(output_bytes(&writer->output, buffer_contents(&writer->record), &offset));
    TRY(output_flush(&writer->output));
    weir_status_t status = ledger_commit(&writer->ledger, offset, (uint32_t)writer->record.size);
    writer->may_stand = head_steps(head) > stored->step;
    return status;
}

static void writer_settle(void *self, bool published, uint64_t next_step)
{
    (void)next_step;
    writer_t *writer = self;
    output_settle(&writer->output, published || writer->may_stand);
    writer->may_stand = false;
    writer->last_is_usable = published;
}

static weir_status_t writer_close(void *self, bool finished)
{
    writer_t *writer = self;
    output_settle(&writer->output, false);
    /* The next writer may add to these data files, so every rank must be done with them first. */
    weir_status_t status = finished ? group_agree(&writer->group, WEIR_OK) : WEIR_OK;
    if (finished && status == WEIR_OK && writer->group.rank == 0)
        status = ledger_finish(&writer->ledger);
    writer_free(writer);
    return status;
}

const weir_engine_writer_t file_writer = {
    .open = writer_open,
    .put = writer_put,
    .seal = writer_seal,
    .publish = writer_publish,
    .settle = writer_settle,
    .close = writer_close,
};
