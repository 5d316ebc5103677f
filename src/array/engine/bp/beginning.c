/* How a ledger starts: on a new file, or where an old one left off. */
#include <inttypes.h>
#include <unistd.h>

#include "array/engine/bp/describe.h"
#include "array/engine/bp/ledger.h"

/* What is read of an old file. */
typedef struct past {
    bp_source_t source;
    bp_timeline_t timeline;
    bp_fetcher_t fetcher;
    bp_describer_t describer;
} past_t;

static weir_status_t open_slots(bp_slots_t *slots, const weir_opening_t *opening, uint64_t subfiles)
{
    size_t ranks = (size_t)opening->ranks;
    return bp_slots_open(slots, ranks, MAX(1, MIN(subfiles, ranks)), bp_stripe(opening->settings));
}

static weir_status_t create(bp_ledger_t *ledger, const weir_opening_t *opening)
{
    const bp_settings_t *settings = opening->settings;
    uint64_t usual = settings->adaptive && opening->ranks > 1 ? (uint64_t)opening->ranks : 0;
    uint64_t subfiles = settings->subfiles == WEIR_UNSET ? usual : settings->subfiles;
    ledger->index.dialect = (bp_dialect_t){.version = 3, .has_subfiles = subfiles > 0};
    ledger->heading.time = 1;
    ledger->heading.fortran = settings->order;
    ledger->heading.has_subfiles = subfiles > 0;
    TRY(open_slots(&ledger->slots, opening, subfiles));
    bp_slots_begin(&ledger->slots, false);
    return bp_site_create(&ledger->site, subfiles ? ledger->slots.files : 0);
}

static weir_status_t check_appendable(const bp_dialect_t *dialect, const bp_settings_t *settings)
{
    if (dialect->swapped || dialect->version < 2)
        return fail(WEIR_UNSUPPORTED, "cannot append to a %s BP file; copy it first, with weir cp",
                    dialect->swapped ? "big-endian" : "version 1");
    if (settings->subfiles != WEIR_UNSET && (settings->subfiles > 0) != dialect->has_subfiles)
        return fail(WEIR_INVALID, "subfiles=%" PRIu64 ", but the file has %s; leave the option out",
                    settings->subfiles, dialect->has_subfiles ? "subfiles" : "none");
    return WEIR_OK;
}

/* Most often each rank has written one part, to the subfile of its own number, and rank 0 perhaps
 * one for attributes. That spares sorting the blocks. */
static bool give_subfiles_by_rank(const bp_index_t *index, const bp_step_t *step, uint64_t subfiles)
{
    bp_part_t *parts = index->parts.items;
    const uint32_t *numbers = step->parts.items;
    if (step->parts.count != subfiles && step->parts.count != subfiles + 1)
        return false;
    for (size_t i = 0; i < step->parts.count; i++)
        parts[numbers[i]].subfile = i < subfiles ? BP_NO_SUBFILE : 0;
    uint64_t header = bp_packet_header_size(index->groups.items[parts[numbers[0]].group]);
    const bp_part_t *extra = step->parts.count > subfiles ? &parts[numbers[subfiles]] : NULL;
    for (size_t i = 0; i < step->blocks.count; i++) {
        const bp_block_t *block = &step->blocks.items[i];
        bp_part_t *part = &parts[numbers[block->subfile]];
        if (block->offset == part->offset + header)
            part->subfile = block->subfile;
        else if (extra && block->subfile && block->offset == extra->offset + header)
            return false; /* rank 0 may have updated the step in another subfile */
    }
    for (size_t i = 0; i < step->parts.count; i++)
        if (parts[numbers[i]].subfile != parts[numbers[i]].rank)
            return false;
    return true;
}

/* The subfiles' own indexes are made again at the close, so every part must know its subfile. */
static weir_status_t count_subfiles(const bp_timeline_t *timeline, uint64_t *count)
{
    *count = 0;
    for (size_t s = 0; timeline->index->dialect.has_subfiles && s < timeline->steps.count; s++) {
        bp_step_t *step = &timeline->steps.items[s];
        uint64_t used = 0;
        for (size_t i = 0; i < step->blocks.count; i++)
            used = MAX(used, (uint64_t)step->blocks.items[i].subfile + 1);
        if (!give_subfiles_by_rank(timeline->index, step, used))
            TRY(bp_timeline_resolve(timeline, step));
        *count = MAX(*count, used);
    }
    return WEIR_OK;
}

/* The size of the part that `rank` wrote first in a step, or 0 if that cannot be told. */
static uint64_t part_size(const past_t *past, const bp_step_t *step, size_t rank)
{
    const bp_index_t *index = &past->source.index;
    uint32_t number = rank < step->parts.count ? step->parts.items[rank] : 0;
    if (rank >= step->parts.count || index->parts.items[number].rank != rank)
        return 0;
    uint64_t start = index->parts.items[number].offset;
    uint64_t end = number + 1 < index->parts.count ? index->parts.items[number + 1].offset
                                                   : past->source.data_end;
    return end > start && end <= past->source.data_end ? end - start : 0;
}

/* A program that reopens its file for each step has slots too, if its last two were alike. */
static bool recall_sizes(const past_t *past, bp_slots_t *slots)
{
    const bp_step_t *last = &past->timeline.steps.items[past->timeline.steps.count - 1];
    bool steady = past->timeline.steps.count > 1 && !past->source.index.dialect.has_subfiles;
    for (size_t rank = 0; steady && rank < slots->ranks; rank++) {
        uint64_t size = slots->seats[rank].last_size = part_size(past, last, rank);
        uint64_t before = part_size(past, last - 1, rank);
        /* Either may include the gap before the next stripe. */
        steady = size && bp_slots_start(slots, size, size) == bp_slots_start(slots, before, before);
    }
    return steady;
}

/* Attributes and constants carry on from the last step of this writer's own group. */
static weir_status_t recall_step(bp_ledger_t *ledger, past_t *past, weir_record_t *previous)
{
    const bp_index_t *index = &past->source.index;
    if (index->groups.count > 1 || !names_find(&index->by_group, ledger->heading.group)) {
        bp_timeline_free(&past->timeline);
        past->timeline.group = ledger->heading.group;
        TRY(bp_timeline_update(&past->timeline));
    }
    if (!past->timeline.steps.count)
        return WEIR_OK;
    TRY(bp_describe(&past->describer, past->timeline.steps.count - 1, previous));
    for (int section = 0; section < WEIR_SECTION_COUNT; section++) {
        ledger->previous[section] = past->describer.sections[section];
        past->describer.sections[section] = (weir_buffer_t){0};
    }
    previous->directions = (weir_bytes_t){0};
    return notes_apply(&ledger->labels.stored, previous->sections[WEIR_SECTION_NOTES]);
}

/* An update's parts are listed after the step's others. Were two at one offset, a reader could
 * not tell which is in which subfile, so the new ones start beyond all the old. */
static void pass_old_parts(const bp_index_t *index, bp_slots_t *slots, uint32_t time)
{
    uint64_t least = 0;
    for (size_t i = 0; i < index->parts.count; i++)
        if (index->parts.items[i].time == time)
            least = MAX(least, index->parts.items[i].offset + 1);
    for (size_t file = 0; file < slots->files; file++)
        slots->ends[file] = MAX(slots->ends[file], least);
}

static weir_status_t reopen(bp_ledger_t *ledger, const weir_opening_t *opening, past_t *past,
                            weir_resumption_t *resumption)
{
    const bp_settings_t *settings = opening->settings;
    bp_index_t *index = &past->source.index;
    TRY(check_appendable(&index->dialect, settings));
    TRY(bp_timeline_update(&past->timeline));
    size_t steps = past->timeline.steps.count;
    uint32_t last = past->timeline.steps.items[steps - 1].time;
    ledger->heading.time = last + (settings->mode == BP_APPEND && last < UINT32_MAX);
    ledger->heading.fortran = index->parts.items->fortran;
    ledger->heading.has_subfiles = index->dialect.has_subfiles;

    uint64_t subfiles;
    TRY(count_subfiles(&past->timeline, &subfiles));
    /* The last ones may have been too slow to be given any block. */
    while (settings->adaptive && index->dialect.has_subfiles &&
           access(bp_subfile_path(&ledger->site, ledger->site.folder, subfiles).s, F_OK) == 0)
        subfiles++;
    if (settings->adaptive && !index->dialect.has_subfiles && opening->ranks > 1)
        log_warning("'%s' has no subfiles, so adaptive=on can move nothing", opening->path);
    subfiles = settings->subfiles == WEIR_UNSET ? subfiles : settings->subfiles;
    bp_slots_t *slots = &ledger->slots;
    TRY(open_slots(slots, opening, subfiles));
    bool steady = recall_sizes(past, slots);
    TRY(recall_step(ledger, past, &resumption->previous));
    resumption->first_step = steps;
    resumption->previous.step = steps - 1;

    if (index->dialect.has_subfiles)
        TRY(bp_site_stripe(&ledger->site, ledger->site.folder));
    ledger->index = *index;
    *index = (bp_index_t){0};
    TRY(bp_site_reopen(&ledger->site, &ledger->index,
                       past->source.state == BP_CLOSED ? past->source.data_end : WEIR_UNSET,
                       slots->ends, slots->files));
    if (settings->mode == BP_UPDATE && ledger->heading.has_subfiles)
        pass_old_parts(&ledger->index, slots, last);
    bp_slots_begin(slots, steady);
    return WEIR_OK;
}

static weir_status_t append(bp_ledger_t *ledger, const weir_opening_t *opening, past_t *past,
                            weir_resumption_t *resumption)
{
    struct stat about;
    TRY(bp_fetcher_open(&past->fetcher, ledger->site.path));
    weir_status_t status = bp_source_refresh(&past->source);
    bool is_empty = status == WEIR_OK ? !past->source.index.parts.count
                    : stat(ledger->site.path, &about) != 0
                        ? status == WEIR_NOT_FOUND
                        : !about.st_size && stat(ledger->site.journal_path, &about) != 0;
    if (is_empty)
        return create(ledger, opening);
    TRY(status_context(status, "cannot append"));
    return reopen(ledger, opening, past, resumption);
}

weir_status_t bp_ledger_open(bp_ledger_t *ledger, const weir_opening_t *opening,
                             weir_resumption_t *resumption)
{
    const bp_settings_t *settings = opening->settings;
    ledger->as_adios = ledger->labels.repeats = settings->view;
    TRY(bp_site_claim(&ledger->site, opening->path, settings));
    if (settings->mode == BP_CREATE)
        return create(ledger, opening);
    past_t past = {.source = bp_source(ledger->site.path), .timeline.index = &past.source.index};
    past.describer = (bp_describer_t){.source = &past.source,
                                      .timeline = &past.timeline,
                                      .fetcher = &past.fetcher,
                                      .skip = true,
                                      .quiet = true};
    weir_status_t status = append(ledger, opening, &past, resumption);
    bp_describer_free(&past.describer);
    bp_timeline_free(&past.timeline);
    bp_fetcher_close(&past.fetcher);
    bp_source_close(&past.source);
    return status;
}
