/* Rank 0 alone reads the index, and tells the others where each step's blocks are. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/engine/bp/bp.h"
#include "array/engine/bp/describe.h"
#include "array/engine/bp/presence.h"
#include "array/remark.h"

#define SHORTEST_PAUSE 0.001
#define LONGEST_PAUSE 0.02

typedef struct reader {
    bp_fetcher_t fetcher;
    bp_directions_t directions;

    bp_source_t source; /* on rank 0, as is the rest */
    bp_lookout_t lookout;
    bp_timeline_t timeline;
    uint64_t edition; /* of the index that the timeline is of */
    bp_describer_t describer;
    uint64_t next_step;
    bool found_damaged;
} reader_t;

static void reader_close(void *self)
{
    reader_t *reader = self;
    bp_describer_free(&reader->describer);
    bp_timeline_free(&reader->timeline);
    bp_source_close(&reader->source);
    bp_fetcher_close(&reader->fetcher);
    free(reader);
}

static weir_status_t reader_open(const weir_opening_t *opening, void **self)
{
    const bp_settings_t *settings = opening->settings;
    reader_t *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory();
    weir_status_t status = bp_fetcher_open(&reader->fetcher, opening->path);
    reader->source = bp_source(reader->fetcher.path);
    reader->lookout =
        (bp_lookout_t){.follows_run = opening->follows_run || settings->follow == BP_FOLLOW_RUN,
                       .timeout = settings->timeout};
    reader->timeline = (bp_timeline_t){.index = &reader->source.index, .group = settings->group};
    reader->describer = (bp_describer_t){.source = &reader->source,
                                         .timeline = &reader->timeline,
                                         .fetcher = &reader->fetcher,
                                         .as_adios = settings->view,
                                         .skip = settings->unsupported};
    if (status == WEIR_OK)
        *self = reader;
    else
        reader_close(reader);
    return status;
}

static weir_status_t check_group(const reader_t *reader)
{
    const bp_index_t *index = &reader->source.index;
    nearest_t nearest = {.typed = reader->timeline.group};
    if (!nearest.typed || reader->source.state == BP_LIVE || !index->groups.count ||
        names_find(&index->by_group, nearest.typed))
        return WEIR_OK;
    for (size_t i = 0; i < index->groups.count; i++)
        nearest_offer(&nearest, index->groups.items[i]);
    return fail(WEIR_INVALID, "it has no group '%s'; the nearest is '%s'", nearest.typed,
                nearest.word);
}

static weir_status_t refresh(reader_t *reader)
{
    weir_status_t status = bp_source_refresh(&reader->source);
    if (reader->edition != reader->source.edition)
        bp_timeline_free(&reader->timeline);
    reader->edition = reader->source.edition;
    TRY(status);
    TRY(check_group(reader));
    if ((status = bp_timeline_update(&reader->timeline)) != WEIR_OK)
        bp_timeline_free(&reader->timeline);
    return status;
}

static weir_status_t go_to(reader_t *reader, uint64_t step, weir_record_t *record)
{
    weir_status_t status = bp_describe(&reader->describer, step, record);
    reader->next_step = step + (status == WEIR_OK || status == WEIR_CORRUPT);
    return status;
}

static bool has_next(const reader_t *reader)
{
    return reader->next_step < reader->timeline.steps.count;
}

/* For a file that has no next step and shows no live writer. One may be there all the same, or have
 * added a step before it went. */
static weir_status_t ask_after_writer(reader_t *reader, bp_state_t *state)
{
    bp_source_t *source = &reader->source;
    uint64_t edition = source->edition;
    TRY(bp_presence_ask(&reader->lookout, source, state));
    if (*state == BP_LIVE)
        return WEIR_OK;
    TRY(refresh(reader));
    if (source->edition != edition || source->state == BP_LIVE)
        *state = BP_LIVE; /* until the next look */
    return WEIR_OK;
}

/* Gives WEIR_NOT_FOUND if the next step may yet come. */
static weir_status_t look_for_next(reader_t *reader)
{
    weir_status_t status = refresh(reader);
    bp_state_t state = reader->source.state;
    /* On NFS, a file in the middle of a commit may show neither its index nor its journal. */
    if ((status == WEIR_CORRUPT && state == BP_UNREAD) ||
        (status == WEIR_OK && state != BP_LIVE && !has_next(reader)))
        status = ask_after_writer(reader, &state);
    /* A caller may go on after WEIR_CORRUPT, and here there is no later step to go on to. */
    if (status == WEIR_CORRUPT && reader->found_damaged)
        return WEIR_IO;
    reader->found_damaged = status == WEIR_CORRUPT;
    if (status != WEIR_OK || has_next(reader))
        return status;
    if (state == BP_LIVE)
        return fail(WEIR_NOT_FOUND, "its writer has not committed another");
    if (state == BP_ABANDONED)
        return fail(WEIR_PEER_LOST, "its writer did not close it; it has %zu steps",
                    reader->timeline.steps.count);
    return fail(WEIR_END, "it has no more steps");
}

static weir_status_t reader_next(void *self, double timeout, weir_record_t *record)
{
    reader_t *reader = self;
    double deadline = clock_deadline(timeout), pause = SHORTEST_PAUSE;
    while (!has_next(reader)) {
        weir_status_t status = look_for_next(reader);
        if (status == WEIR_OK)
            break;
        if (status != WEIR_NOT_FOUND)
            return status;
        double left = deadline - clock_now();
        if (left <= 0)
            return fail(WEIR_TIMEOUT, "no step yet: %s", weir_last_error());
        clock_sleep(MIN(pause, left));
        pause = MIN(2 * pause, LONGEST_PAUSE);
    }
    return go_to(reader, reader->next_step, record);
}

static weir_status_t reader_count(void *self, uint64_t *steps)
{
    reader_t *reader = self;
    TRY(refresh(reader));
    *steps = reader->timeline.steps.count;
    return WEIR_OK;
}

static weir_status_t reader_seek(void *self, uint64_t step, weir_record_t *record)
{
    reader_t *reader = self;
    if (step >= reader->timeline.steps.count)
        TRY(refresh(reader));
    if (step >= reader->timeline.steps.count)
        return fail(WEIR_NOT_FOUND, "there is no step %" PRIu64 ": it has %zu", step,
                    reader->timeline.steps.count);
    return go_to(reader, step, record);
}

static weir_status_t reader_enter(void *self, const weir_step_t *step, weir_bytes_t directions)
{
    (void)step;
    reader_t *reader = self;
    reader->directions = bp_directions(directions);
    return bp_fetcher_attach(&reader->fetcher, &reader->directions);
}

static weir_status_t fetch_pieces(reader_t *reader, const weir_transfer_t *transfer)
{
    const char *spots = reader->directions.spots.data;
    for (size_t i = 0; i < transfer->piece_count; i++) {
        const weir_piece_t *piece = &transfer->pieces[i];
        bp_spot_t spot;
        memcpy(&spot, spots + piece->block->offset / BLOCK_ALIGNMENT * sizeof spot, sizeof spot);
        TRY(bp_fetch_soon(&reader->fetcher, &reader->directions, spot, transfer, piece));
    }
    return WEIR_OK;
}

static weir_status_t reader_read_batch(void *self, const weir_transfer_t *transfers, size_t count)
{
    reader_t *reader = self;
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++)
        status = fetch_pieces(reader, &transfers[i]);
    return bp_fetch_finish(&reader->fetcher, status);
}

static weir_status_t reader_read(void *self, const weir_transfer_t *transfer)
{
    return reader_read_batch(self, transfer, 1);
}

/* A remark follows the step of its time, whose number depends on the groups that are read. */
static weir_status_t add_remark(const bp_timeline_t *timeline, const bp_version_t *version,
                                weir_buffer_t *out)
{
    const bp_step_t *last = bp_timeline_find(timeline, version->time);
    bp_card_t card;
    remark_t remark;
    if (!last)
        return WEIR_OK;
    bp_timeline_card(timeline, version->ref, true, &card);
    TRY(remark_decode(card.value, &remark));
    remark.profile.end_step = (uint64_t)(last - timeline->steps.items) + 1;
    weir_buffer_t bytes = {0};
    remark_encode(&remark, &bytes);
    weir_buffer_bytes(out, bytes.data, bytes.size);
    weir_status_t status = weir_buffer_status(&bytes);
    weir_buffer_free(&bytes);
    return status;
}

static weir_status_t reader_remarks(void *self, weir_buffer_t *out)
{
    const bp_timeline_t *timeline = &((reader_t *)self)->timeline;
    const bp_history_t *history =
        names_find(&timeline->attribute_names, BP_HINTS "/" BP_HINT_REMARK);
    for (size_t i = 0; history && i < history->versions.count; i++)
        TRY(add_remark(timeline, &history->versions.items[i], out));
    return weir_buffer_status(out);
}

const weir_engine_reader_t bp_reader = {
    .open = reader_open,
    .next = reader_next,
    .seek = reader_seek,
    .count = reader_count,
    .enter = reader_enter,
    .read = reader_read,
    .read_batch = reader_read_batch,
    .close = reader_close,
    .remarks = reader_remarks,
};
