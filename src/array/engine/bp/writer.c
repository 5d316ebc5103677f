/* Each rank writes its own parts. Rank 0 says where, and records the step once they all have. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/bp/ledger.h"
#include "array/engine/file/opener.h"

typedef enum verdict { CANCELLED, ALL_WRITTEN, WRITE_HELD } verdict_t;

/* What rank 0 tells each rank in a commit. */
typedef struct order {
    uint64_t verdict, held_offset;
    bp_slot_t next_slot;
} order_t;

typedef struct writer {
    group_t group;
    bp_share_t share;
    order_t order;
    bool has_order;
    opener_t opener;     /* of this rank's subfile */
    bp_ledger_t *ledger; /* on rank 0, as are the orders */
    order_t *orders;
} writer_t;

static bool indexes_each_step(const writer_t *writer)
{
    return writer->share.settings->index == BP_INDEX_AT_COMMIT;
}

static weir_status_t flush(const writer_t *writer)
{
    const bp_output_t *output = &writer->share.output;
    if (!writer->share.settings->sync)
        return indexes_each_step(writer) ? io_write_back(output->fd, output->path) : WEIR_OK;
    return fdatasync(output->fd) == 0 ? WEIR_OK : fail_errno("cannot flush '%s'", output->path);
}

static weir_status_t open_data(void *argument)
{
    bp_share_t *share = argument;
    bp_output_t *output = &share->output;
    int flags = O_WRONLY | O_CLOEXEC | (share->heading.has_subfiles ? O_CREAT : 0);
    if (output->fd < 0)
        output->fd = open(output->path, flags, 0666);
    return output->fd < 0 ? fail_errno("cannot open '%s'", output->path) : WEIR_OK;
}

static weir_status_t need_data(writer_t *writer)
{
    opener_await(&writer->opener);
    return open_data(&writer->share);
}

static void free_writer(writer_t *writer)
{
    opener_await(&writer->opener);
    bp_share_free(&writer->share);
    if (writer->ledger)
        bp_ledger_close(writer->ledger);
    free(writer->ledger);
    free(writer->orders);
    free(writer);
}

static weir_status_t open_ledger(writer_t *writer, const weir_opening_t *opening,
                                 weir_resumption_t *resumption, weir_buffer_t *briefing)
{
    writer->orders = calloc((size_t)opening->ranks, sizeof *writer->orders);
    bp_ledger_t *ledger = writer->ledger = writer->orders ? calloc(1, sizeof *ledger) : NULL;
    if (!ledger)
        return fail_memory();
    ledger->heading.group = writer->share.heading.group;
    TRY(bp_ledger_open(ledger, opening, resumption));
    const char *path = bp_site_data_path(&ledger->site);
    if (!path)
        return fail_memory();
    weir_buffer_u32(briefing, ledger->heading.time);
    weir_buffer_u8(briefing, ledger->heading.fortran);
    weir_buffer_u64(briefing, ledger->site.subfiles);
    weir_buffer_u8(briefing, ledger->site.is_draft);
    weir_buffer_text(briefing, path);
    for (int rank = 0; rank < opening->ranks; rank++)
        writer->orders[rank].next_slot = ledger->slots.seats[rank].slot;
    return weir_buffer_status(briefing);
}

static weir_status_t open_output(writer_t *writer, weir_bytes_t briefing)
{
    bp_share_t *share = &writer->share;
    weir_cursor_t in = weir_cursor(briefing.data, briefing.size);
    share->slot = writer->order.next_slot;
    share->heading.time = weir_cursor_u32(&in);
    share->heading.fortran = weir_cursor_u8(&in);
    uint64_t subfiles = weir_cursor_u64(&in);
    bool is_new = weir_cursor_u8(&in);
    const char *path = weir_cursor_text(&in);
    share->heading.has_subfiles = subfiles > 0;
    size_t number = bp_file_of((size_t)writer->group.rank, (size_t)writer->group.ranks, subfiles);
    char *name;
    if ((subfiles ? asprintf(&name, "%s.%zu", path, number) : asprintf(&name, "%s", path)) < 0)
        return fail_memory();
    share->output = (bp_output_t){-1, name};
    if (!is_new || subfiles <= 1)
        return open_data(share);
    opener_start(&writer->opener, open_data, share);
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
    weir_buffer_t briefing = {0};
    weir_status_t status =
        opening->rank == 0 ? open_ledger(writer, opening, resumption, &briefing) : WEIR_OK;
    status = group_share(&writer->group, status, &briefing);
    if (status == WEIR_OK)
        status =
            group_scatter(&writer->group, writer->orders, &writer->order, sizeof writer->order);
    if (status == WEIR_OK)
        status = open_output(writer, buffer_contents(&briefing));
    weir_buffer_free(&briefing);
    return status;
}

static weir_status_t writer_open(const weir_opening_t *opening, void **self,
                                 weir_resumption_t *resumption)
{
    const bp_settings_t *settings = opening->settings;
    const group_t group = {opening->group, opening->rank, opening->ranks};
    *resumption = (weir_resumption_t){.statistics = settings->statistics != BP_STATISTICS_OFF};
    writer_t *writer = calloc(1, sizeof *writer);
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
    return writer->share.direct.block_count ? flush(writer) : WEIR_OK;
}

static weir_status_t write_held(writer_t *writer)
{
    bp_share_t *share = &writer->share;
    if (!share->held.block_count)
        return WEIR_OK;
    TRY(bp_packet_finish(&share->held, &share->output, writer->order.held_offset));
    return flush(writer);
}

/* Collective. */
static weir_status_t obey(writer_t *writer)
{
    writer->has_order = true;
    TRY(group_scatter(&writer->group, writer->orders, &writer->order, sizeof writer->order));
    return writer->order.verdict == WRITE_HELD ? group_agree(&writer->group, write_held(writer))
                                               : WEIR_OK;
}

static void give_orders(writer_t *writer)
{
    const bp_slots_t *slots = &writer->ledger->slots;
    verdict_t verdict = ALL_WRITTEN;
    for (size_t rank = 0; rank < slots->ranks; rank++)
        verdict = slots->seats[rank].usage.held ? WRITE_HELD : verdict;
    /* If an index is to lie where the slots would, the ranks get none and hold their blocks. */
    for (size_t rank = 0; rank < slots->ranks; rank++)
        writer->orders[rank] =
            (order_t){verdict, slots->seats[rank].held_offset,
                      indexes_each_step(writer) ? (bp_slot_t){0} : slots->seats[rank].next_slot};
}

static weir_status_t writer_publish(void *self, const weir_record_t *record,
                                    const weir_bytes_t *placements, weir_counters_t *counters)
{
    (void)counters;
    writer_t *writer = self;
    TRY(bp_ledger_prepare(writer->ledger, record, placements, &writer->share.output));
    if (bp_packet_size(&writer->ledger->labelled))
        TRY(flush(writer));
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
        writer->share.slot = writer->order.next_slot;
        writer->share.heading.time++;
    } else if (writer->ledger && writer->has_order) {
        bp_labels_forget(&writer->ledger->labels);
    }
    writer->has_order = false;
    bp_share_clear(&writer->share);
}

/* Every rank's file is closed first, which on NFS is when its data reaches the server. */
static weir_status_t finish(writer_t *writer)
{
    bp_output_t *output = &writer->share.output;
    weir_status_t status = need_data(writer);
    if (status == WEIR_OK && close(output->fd) != 0)
        status = fail_errno("cannot write '%s'", output->path);
    output->fd = -1;
    TRY(group_agree(&writer->group, status));
    return writer->ledger ? bp_ledger_finish(writer->ledger) : WEIR_OK;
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
