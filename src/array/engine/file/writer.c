/* The writing side of the engine. Every rank has a deposit, and rank 0 also has the publisher.
 * Under async=on both are handed to the background. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/file/background.h"
#include "array/engine/file/file.h"
#include "array/engine/mode.h"

typedef struct writer {
    group_t group;
    int folder;
    deposit_t deposit;
    publisher_t publisher;
    background_t *background; /* or NULL */
    weir_buffer_t placement;
    uint64_t published; /* steps, by this writer */
    bool may_stand;     /* the current step may be part of the file, whatever settle() is told */
} writer_t;

static uint64_t given_or(uint64_t value, uint64_t otherwise)
{
    return value == WEIR_UNSET ? otherwise : value;
}

static weir_status_t check_numbers(const file_settings_t *given)
{
    if (given->keep == 0 || given->subfiles == 0)
        return fail(WEIR_INVALID, "%s=0: expected 1 or more",
                    given->keep == 0 ? "keep" : "subfiles");
    return stripes_check(given->stripe_count, given->stripe_size);
}

static weir_status_t read_settings(const file_settings_t *given, ledger_settings_t *settings)
{
    bool appends;
    TRY(mode_appends(given->mode, given->rewind, &appends));
    if (given->budget != WEIR_UNSET && !given->async)
        return fail(WEIR_INVALID, "a file has a budget only with async=on");
    /* A checkpoint that is on the device must not give way to one that is only in a cache. */
    bool durable =
        given->sync == SYNC_AUTO ? given->keep != WEIR_UNSET : given->sync == SYNC_COMMIT;
    *settings = (ledger_settings_t){.append = appends,
                                    .rewind = given->rewind,
                                    .durable = durable,
                                    .timeout = given->timeout,
                                    .keep = given_or(given->keep, 0)};
    return check_numbers(given);
}

/* Ranks that each had a folder of their own would scatter a file that nobody could read. */
static weir_status_t join_folder(writer_t *writer, const char *path, uint64_t claim)
{
    handle_t file;
    TRY(folder_open(path, true, &writer->folder));
    weir_status_t status =
        part_open(writer->folder, part_of_writer(PART_CLAIM, claim), O_RDONLY, &file);
    handle_close(&file);
    if (status == WEIR_NOT_FOUND)
        return fail(WEIR_INVALID, "this rank does not see the folder that rank 0 made; "
                                  "write to a file system that all ranks share");
    return status;
}

static weir_status_t lead(writer_t *writer, const weir_opening_t *opening,
                          const ledger_settings_t *settings, weir_resumption_t *resumption)
{
    const file_settings_t *given = opening->settings;
    bool needs_old = settings->rewind != WEIR_UNSET && settings->rewind > 0;
    weir_status_t status = folder_open(opening->path, !needs_old, &writer->folder);
    TRY(needs_old ? status_context(status, "there is nothing to rewind") : status);
    if (given->stripe_count != WEIR_UNSET)
        TRY(folder_stripe(writer->folder, given->stripe_count, given->stripe_size));
    return ledger_open(&writer->publisher.ledger, writer->folder, settings, resumption);
}

/* Gives every rank the folder, and the segment that rank 0 has begun in it. */
static weir_status_t open_folder(writer_t *writer, const weir_opening_t *opening,
                                 const ledger_settings_t *settings, weir_resumption_t *resumption,
                                 segment_t *segment)
{
    bool leads = opening->rank == 0;
    TRY(group_agree(&writer->group, leads ? lead(writer, opening, settings, resumption) : WEIR_OK));
    const head_t *head = &writer->publisher.ledger.head;
    struct {
        uint64_t claim;
        segment_t segment;
    } news = {head->number, leads ? *head_last(head) : (segment_t){0}};
    TRY(group_broadcast(&writer->group, &news, sizeof news));
    *segment = news.segment;
    return leads ? WEIR_OK : join_folder(writer, opening->path, news.claim);
}

/* Unless asked, a rank starts no threads on cores where it or its neighbours are computing. */
static weir_status_t open_packer(file_settings_t settings, int neighbours, packer_t **packer)
{
    if (settings.threads == WEIR_UNSET && (settings.async || !partner_has_room(neighbours)))
        settings.threads = 1;
    return packer_open(&settings, packer);
}

static weir_status_t start(writer_t *writer, const weir_opening_t *opening,
                           weir_resumption_t *resumption)
{
    const file_settings_t *given = opening->settings;
    spread_t *spread = &writer->deposit.spread;
    output_tools_t *tools = &writer->deposit.tools;
    ledger_settings_t settings;
    TRY(read_settings(given, &settings));
    resumption->statistics = given->statistics;
    spread_settings_t spreading = {given_or(given->subfiles, 0),
                                   given_or(given->stripe_size, USUAL_STRIPE), given->adaptive,
                                   settings.keep > 0};
    TRY(spread_open(spread, &writer->group, &spreading));
    TRY(group_agree(&writer->group, open_packer(*given, spread->neighbours, &tools->packer)));
    tools->calls = &plain_calls;
    if (given->tier)
        TRY(group_agree(&writer->group, folder_load_tiers(&tools->calls)));
    settings.calls = tools->calls;
    settings.weave = spread->weave;
    settings.lasting = spread->lasting;

    segment_t segment;
    TRY(open_folder(writer, opening, &settings, resumption, &segment));
    tools->folder = writer->folder;
    tools->durable = settings.durable;
    tools->adaptive = given->adaptive;
    bool is_striped = spread->weave.lanes || given->stripe_count != WEIR_UNSET;
    tools->stripe = given_or(given->stripe_size, is_striped ? USUAL_STRIPE : 0);
    TRY(deposit_open(&writer->deposit, &segment, opening->ranks > 1));
    resumption->in_background = given->async;
    background_settings_t background = {&writer->group, &writer->deposit, &writer->publisher,
                                        given->budget, given->statistics};
    return given->async ? background_start(&writer->background, &background) : WEIR_OK;
}

static void writer_free(writer_t *writer)
{
    failure_t earlier = {0}; /* the caller may be on its way out with an error */
    failure_keep(&earlier, WEIR_IO);
    background_stop(writer->background);
    deposit_close(&writer->deposit);
    publisher_close(&writer->publisher);
    if (writer->folder >= 0)
        close(writer->folder);
    weir_buffer_free(&writer->placement);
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
    if (writer->background)
        return background_put(writer->background, variable, block, data, tally);
    return deposit_block(&writer->deposit, variable, block, data, tally);
}

static weir_status_t writer_reserve(void *self, const weir_block_t *block, void **data)
{
    const writer_t *writer = self;
    return writer->background ? background_reserve(writer->background, block, data) : WEIR_OK;
}

static weir_status_t writer_seal(void *self, weir_share_t *share)
{
    writer_t *writer = self;
    if (writer->background) {
        share->blocked = background_blocked(writer->background);
        return WEIR_OK;
    }
    TRY(deposit_seal(&writer->deposit, &writer->placement, writer->group.ranks == 1));
    *share = (weir_share_t){.placement = buffer_contents(&writer->placement)};
    /* Rank 0 could commit the step, and die before this rank hears of it. */
    writer->may_stand = writer->group.rank != 0;
    return WEIR_OK;
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)counters;
    writer_t *writer = self;
    if (writer->background)
        return background_publish(writer->background, record);
    return publisher_commit(&writer->publisher, writer->deposit.lasting, record, placements,
                            writer->group.ranks, &writer->may_stand);
}

static void writer_settle(void *self, bool published, uint64_t next_step)
{
    (void)next_step;
    writer_t *writer = self;
    if (writer->background) {
        background_settle(writer->background, published);
        return;
    }
    deposit_settle(&writer->deposit, published || writer->may_stand);
    deposit_turn(&writer->deposit, writer->published += published);
    writer->may_stand = false;
}

/* Steps that were lost in the background leave the file unclosed, as a killed writer's is. */
static weir_status_t finish(writer_t *writer)
{
    if (writer->background)
        TRY(background_finish(writer->background));
    background_stop(writer->background);
    writer->background = NULL;
    /* The next writer may add to these data files, so every rank must be done with them first. */
    TRY(group_agree(&writer->group, WEIR_OK));
    return writer->group.rank == 0 ? ledger_finish(&writer->publisher.ledger) : WEIR_OK;
}

static weir_status_t writer_close(void *self, bool finished)
{
    writer_settle(self, false, 0);
    weir_status_t status = finished ? finish(self) : WEIR_OK;
    writer_free(self);
    return status;
}

static weir_status_t writer_remark(void *self, weir_bytes_t remark)
{
    const writer_t *writer = self;
    return writer->background ? background_remark(writer->background, remark)
                              : publisher_remark(&writer->publisher, remark);
}

static weir_status_t writer_advance(void *self, bool wait, uint64_t *pending)
{
    return background_advance(((writer_t *)self)->background, wait, pending);
}

static void writer_hint(void *self, bool computing)
{
    const writer_t *writer = self;
    if (writer->background)
        background_hint(writer->background, computing);
}

const weir_engine_writer_t file_writer = {
    .open = writer_open,
    .put = writer_put,
    .reserve = writer_reserve,
    .seal = writer_seal,
    .publish = writer_publish,
    .settle = writer_settle,
    .close = writer_close,
    .remark = writer_remark,
    .advance = writer_advance,
    .hint = writer_hint,
};
