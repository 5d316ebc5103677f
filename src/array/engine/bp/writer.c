/* Each rank writes its own parts. Rank 0 says where, and records the step once they all have. */
#include <stdlib.h>

#include "array/engine/bp/balance.h"
#include "array/engine/bp/ledger.h"
#include "array/engine/bp/outlet.h"

typedef enum verdict { CANCELLED, ALL_WRITTEN, WRITE_HELD } verdict_t;

/* What rank 0 tells each rank in a commit. */
typedef struct order {
    uint64_t verdict, held_offset;
    uint64_t probe_offset; /* in its own subfile, or WEIR_UNSET */
    uint64_t next_file;
    bp_slot_t next_slot;
} order_t;

typedef struct writer {
    group_t group;
    bp_share_t share;
    order_t order;
    bool has_order;
    bp_outlet_t outlet;
    uint64_t file;          /* that takes this step */
    weir_buffer_t briefing; /* holds the outlet's stems */
    bool adapts;
    bp_ledger_t *ledger; /* on rank 0, as is the rest */
    order_t *orders;
    bp_balance_t balance;
    gathered_t timings;
} writer_t;

static bool indexes_each_step(const writer_t *writer)
{
    return writer->share.settings->index == BP_INDEX_AT_COMMIT;
}

/* On NFS, a rank that may leave a subfile must not leave its bytes in the cache. */
static weir_status_t flush(const writer_t *writer, bp_output_t *output)
{
    bool durable = writer->share.settings->sync;
    return durable || indexes_each_step(writer) || writer->adapts ? bp_output_flush(output, durable)
                                                                  : WEIR_OK;
}

static weir_status_t need_data(writer_t *writer)
{
    return bp_outlet_reach(&writer->outlet, writer->file, &writer->share.output);
}

static void free_writer(writer_t *writer)
{
    bp_outlet_close(&writer->outlet);
    bp_share_free(&writer->share);
    weir_buffer_free(&writer->briefing);
    if (writer->ledger)
        bp_ledger_close(writer->ledger);
    free(writer->ledger);
    free(writer->orders);
    bp_balance_free(&writer->balance);
    gathered_free(&writer->timings);
    free(writer);
}

/* If an index is to lie where the slots would, the ranks get none and hold their blocks. */
static void order_slots(writer_t *writer, bool index_follows)
{
    const bp_slots_t *slots = &writer->ledger->slots;
    for (size_t rank = 0; rank < slots->ranks; rank++) {
        writer->orders[rank].next_file = slots->seats[rank].next_file;
        writer->orders[rank].next_slot =
            index_follows ? (bp_slot_t){0} : slots->seats[rank].next_slot;
    }
}

/* A probe goes past the end of the data, where the next step or the index will replace it. */
static void order_probes(writer_t *writer)
{
    const bp_slots_t *slots = &writer->ledger->slots;
    for (size_t rank = 0, next = 0; rank < slots->ranks; rank++) {
        bool probes = bp_balance_wants_probes(&writer->balance) &&
                      bp_file_of(rank, slots->ranks, slots->files) == next;
        writer->orders[rank].probe_offset = probes ? slots->next_ends[next++] : WEIR_UNSET;
    }
}

/* Collective. */
static weir_status_t hear_order(writer_t *writer)
{
    return group_scatter(&writer->group, writer->orders, &writer->order, sizeof writer->order);
}

static void take_slot(writer_t *writer)
{
    writer->file = writer->order.next_file;
    writer->share.slot = writer->order.next_slot;
}

/* Collective, while no rank is writing. Rank 0 hears the timings, and chooses the next files. */
static weir_status_t rebalance(writer_t *writer, bp_timing_t timing)
{
    if (writer->order.probe_offset != WEIR_UNSET)
        timing.probe = bp_outlet_probe(&writer->outlet, writer->order.probe_offset,
                                       writer->share.settings->sync);
    TRY(group_gather(&writer->group, (weir_bytes_t){&timing, sizeof timing}, &writer->timings));
    if (writer->ledger)
        bp_balance_plan(&writer->balance, &writer->ledger->slots, writer->timings.parts);
    return WEIR_OK;
}

static weir_status_t open_ledger(writer_t *writer, const weir_opening_t *opening,
                                 weir_resumption_t *resumption)
{
    weir_buffer_t *briefing = &writer->briefing;
    writer->orders = calloc((size_t)opening->ranks, sizeof *writer->orders);
    bp_ledger_t *ledger = writer->ledger = writer->orders ? calloc(1, sizeof *ledger) : NULL;
    if (!ledger)
        return fail_memory();
    ledger->heading.group = writer->share.heading.group;
    TRY(bp_ledger_open(ledger, opening, resumption));
    const char *stem = bp_site_data_path(&ledger->site, ledger->site.is_draft);
    const char *lasting_stem = bp_site_data_path(&ledger->site, false);
    if (!stem || !lasting_stem)
        return fail_memory();
    weir_buffer_u32(briefing, ledger->heading.time);
    weir_buffer_u8(briefing, ledger->heading.fortran);
    weir_buffer_u64(briefing, ledger->site.subfiles);
    weir_buffer_u8(briefing, ledger->site.is_draft);
    weir_buffer_text(briefing, stem);
    weir_buffer_text(briefing, lasting_stem);
    order_slots(writer, false);
    order_probes(writer);
    if (writer->share.settings->adaptive)
        TRY(bp_balance_open(&writer->balance, ledger->slots.files));
    return weir_buffer_status(briefing);
}

static weir_status_t open_output(writer_t *writer)
{
    bp_share_t *share = &writer->share;
    weir_cursor_t in = weir_cursor(writer->briefing.data, writer->briefing.size);
    share->heading.time = weir_cursor_u32(&in);
    share->heading.fortran = weir_cursor_u8(&in);
    uint64_t subfiles = weir_cursor_u64(&in);
    bool is_new = weir_cursor_u8(&in);
    writer->outlet.stem = weir_cursor_text(&in);
    writer->outlet.lasting_stem = weir_cursor_text(&in);
    share->heading.has_subfiles = subfiles > 0;
    writer->adapts = share->settings->adaptive && subfiles > 1;
    take_slot(writer);
    return bp_outlet_open(&writer->outlet, writer->file, subfiles, is_new);
}

/* Collective. The probes keep even the first step off a slow target. */
static weir_status_t choose_first_files(writer_t *writer)
{
    TRY(rebalance(writer, (bp_timing_t){0}));
    if (writer->ledger) {
        bp_slots_begin(&writer->ledger->slots, false);
        order_slots(writer, false);
    }
    TRY(hear_order(writer));
    take_slot(writer);
    return WEIR_OK;
}

static weir_status_t read_settings(writer_t *writer, const bp_settings_t *settings)
{
    TRY(bp_share_open(&writer->share, settings));
    writer->share.heading.group = settings->group ? settings->group : "weir";
    if (strlen(writer->share.heading.group) > WEIR_MAX_NAME)
        return fail(WEIR_INVALID, "the name of a group has at most %d bytes", WEIR_MAX_NAME);
    return WEIR_OK;
}

static weir_status_t start(writer_t *writer, const weir_opening_t *opening,
                           weir_resumption_t *resumption)
{
    weir_status_t status = opening->rank == 0 ? open_ledger(writer, opening, resumption) : WEIR_OK;
    TRY(group_share(&writer->group, status, &writer->briefing));
    TRY(hear_order(writer));
    status = open_output(writer);
    if (!writer->adapts)
        return status;
    TRY(group_agree(&writer->group, status));
    return choose_first_files(writer);
}

static weir_status_t writer_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    const bp_settings_t *settings = opening->settings;
    const group_t group = {opening->group, opening->rank, opening->ranks};
    *resumption = (weir_resumption_t){.statistics = settings->statistics != BP_STATISTICS_OFF};
    writer_t *writer = calloc(1, sizeof *writer);
    if (writer)
        writer->outlet = BP_OUTLET_INIT;
    weir_status_t status =
        group_agree(&group, writer ? read_settings(writer, settings) : fail_memory());
    if (!writer)
        return fail_memory();
    writer->group = group;
    if (status == WEIR_OK)
        status = start(writer, opening, resumption);
    if (status == WEIR_OK)
        *self = writer;
    else
        free_writer(writer);
    return status;
}

static weir_status_t writer_put(void *self, const weir_variable_t *variable,
                                const weir_block_t *block, const void *data, weir_tally_t *tally)
{
    TRY(need_data(self));
    return bp_share_put(&((writer_t *)self)->share, variable, block, data, tally);
}

static weir_status_t writer_seal(void *self, weir_share_t *share)
{
    writer_t *writer = self;
    TRY(need_data(writer));
    TRY(bp_share_seal(&writer->share, &share->placement));
    return writer->share.direct.block_count ? flush(writer, writer->share.output) : WEIR_OK;
}

static weir_status_t write_held(writer_t *writer)
{
    bp_share_t *share = &writer->share;
    if (!share->held.block_count)
        return WEIR_OK;
    TRY(bp_packet_finish(&share->held, share->output, writer->order.held_offset));
    return flush(writer, share->output);
}

static void deal_slots(writer_t *writer)
{
    bp_slots_deal(&writer->ledger->slots);
    order_slots(writer, indexes_each_step(writer));
}

/* Collective. */
static weir_status_t obey(writer_t *writer)
{
    writer->has_order = true;
    TRY(hear_order(writer));
    if (writer->order.verdict == CANCELLED)
        return WEIR_OK;
    const bp_output_t *output = writer->share.output;
    double direct = output->seconds;
    if (writer->order.verdict == WRITE_HELD)
        TRY(group_agree(&writer->group, write_held(writer)));
    if (!writer->adapts)
        return WEIR_OK;
    TRY(rebalance(writer, (bp_timing_t){.direct = direct, .held = output->seconds - direct}));
    if (writer->ledger)
        deal_slots(writer);
    return hear_order(writer);
}

static void give_orders(writer_t *writer)
{
    const bp_slots_t *slots = &writer->ledger->slots;
    verdict_t verdict = ALL_WRITTEN;
    for (size_t rank = 0; rank < slots->ranks; rank++)
        verdict = slots->seats[rank].usage.held ? WRITE_HELD : verdict;
    for (size_t rank = 0; rank < slots->ranks; rank++) {
        writer->orders[rank].verdict = verdict;
        writer->orders[rank].held_offset = slots->seats[rank].held_offset;
    }
    if (writer->adapts)
        order_probes(writer);
    else
        deal_slots(writer);
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)counters;
    writer_t *writer = self;
    TRY(bp_ledger_prepare(writer->ledger, record, placements, &writer->outlet.own));
    if (bp_packet_size(&writer->ledger->labelled))
        TRY(flush(writer, &writer->outlet.own));
    give_orders(writer);
    TRY(obey(writer));
    TRY(bp_ledger_commit(writer->ledger));
    return indexes_each_step(writer)
               ? status_context(bp_ledger_finish(writer->ledger),
                                "the step is in the journal, but the file has no index")
               : WEIR_OK;
}

static weir_status_t writer_attend(void *self)
{
    writer_t *writer = self;
    if (writer->has_order)
        return WEIR_OK;
    for (int rank = 0; writer->orders && rank < writer->group.ranks; rank++)
        writer->orders[rank].verdict = CANCELLED;
    return obey(writer);
}

static void writer_settle(void *self, bool published, uint64_t next_step)
{
    (void)next_step;
    writer_t *writer = self;
    if (published) {
        take_slot(writer);
        writer->share.heading.time++;
    } else if (writer->ledger && writer->has_order) {
        bp_labels_forget(&writer->ledger->labels);
    }
    writer->has_order = false;
    bp_outlet_settle(&writer->outlet, published);
    bp_share_clear(&writer->share);
}

static weir_status_t finish(writer_t *writer)
{
    TRY(group_agree(&writer->group, bp_outlet_finish(&writer->outlet)));
    if (!writer->ledger)
        return WEIR_OK;
    TRY(bp_ledger_finish(writer->ledger));
    return bp_site_end(&writer->ledger->site);
}

static weir_status_t writer_close(void *self, bool finished)
{
    weir_status_t status = finished ? finish(self) : WEIR_OK;
    free_writer(self);
    return status;
}

static weir_status_t writer_remark(void *self, weir_bytes_t remark)
{
    return bp_ledger_remark(((writer_t *)self)->ledger, remark);
}

const weir_engine_writer_t bp_writer = {
    .open = writer_open,
    .put = writer_put,
    .seal = writer_seal,
    .publish = writer_publish,
    .settle = writer_settle,
    .close = writer_close,
    .attend = writer_attend,
    .remark = writer_remark,
};
