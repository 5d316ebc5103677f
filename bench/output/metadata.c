/* output-metadata RANKS
 *
 * Simulated ranks, with a block each. Rank 0's merge is run on their encoded reports, and then a
 * file of as many blocks is read. Prints the figures as JSON. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "array/engine/file/step.h"
#include "array/merge.h"
#include "array/summary.h"

enum { ROW = 10, SIDE = 2, VOLUME = SIDE * SIDE * SIDE, LOOKUPS = 20000 };

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s", weir_last_error());
}

/* The ranks form a grid of ROW by ROW by as many as it takes. */
static weir_box_t box_of(uint64_t rank, uint64_t ranks)
{
    return (weir_box_t){3,
                        {ranks / ROW / ROW * SIDE, (uint64_t)ROW * SIDE, (uint64_t)ROW * SIDE},
                        {rank / ROW / ROW * SIDE, rank / ROW % ROW * SIDE, rank % ROW * SIDE},
                        {SIDE, SIDE, SIDE}};
}

static void make_report(int rank, int ranks, int step, weir_buffer_t *out)
{
    weir_box_t box = box_of((uint64_t)rank, (uint64_t)ranks);
    weir_buffer_t encoded = {0}, summaries = {0}, placement = {0};
    layout_t layout = {0};
    entry_t entry;
    check(entry_from_box(&entry, "T", WEIR_F64, &box, 1));
    entry.block.rank = rank;
    check(layout_add(&layout, &entry));
    if (step == 0)
        layout_encode(&layout, &encoded);
    tally_t tally;
    tally_start(&tally, WEIR_F64, NULL);
    kernel_pass(&(pass_t){.tally = &tally}, &(double){rank + step}, sizeof(double));
    weir_buffer_varint(&summaries, 1);
    summary_encode(&tally, &summaries);
    weir_buffer_varint(&placement, 1);
    share_encode(&(share_t){8, 1, (uint64_t)rank / 100, 100 * GIB, 100 * MIB, 1}, &placement);
    report_encode(&(report_t){.layout_changed = step == 0,
                              .layout = buffer_contents(&encoded),
                              .summaries = buffer_contents(&summaries),
                              .placement = buffer_contents(&placement)},
                  out);
    layout_free(&layout);
    weir_buffer_free(&encoded);
    weir_buffer_free(&summaries);
    weir_buffer_free(&placement);
}

static double peak_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)KIB * (double)usage.ru_maxrss;
}

/* In the first step the ranks send their layouts; in the second these have not changed. */
static void merge_step(merge_t *merge, int ranks, int step, const char *name)
{
    weir_buffer_t reports = {0}, one = {0}, stored = {0};
    for (int rank = 0; rank < ranks; rank++) {
        weir_buffer_clear(&one);
        make_report(rank, ranks, step, &one);
        weir_buffer_bytes(&reports, one.data, one.size);
    }
    notes_t notes = {0};
    weir_record_t record = {.step = (uint64_t)step};
    double began = clock_now();
    weir_cursor_t in = weir_cursor(reports.data, reports.size);
    for (int rank = 0; rank < ranks; rank++) {
        report_t report;
        check(report_decode(weir_cursor_bytes(&in), &report));
        check(merge_report(merge, rank, &report));
    }
    check(merge_draft(merge, &notes, &record));
    step_record_encode(&(step_record_t){0}, merge->placements, ranks, &stored);
    merge_accept(merge, &notes, &record);
    double seconds = clock_now() - began;
    if (merge->published.blocks.count != (size_t)ranks)
        errx(1, "the merge has %zu blocks", merge->published.blocks.count);
    size_t bytes = stored.size;
    for (int i = 0; i < WEIR_SECTION_COUNT; i++)
        bytes += record.changed & 1U << i ? record.sections[i].size : 0;
    printf("\"%s_ms\": %g, \"%s_report_bytes\": %zu, \"%s_stored_bytes\": %zu, ", name,
           1e3 * seconds, name, reports.size, name, bytes);
    weir_buffer_free(&reports);
    weir_buffer_free(&one);
    weir_buffer_free(&stored);
}

static void write_blocks(uint64_t blocks)
{
    weir_writer_t *writer;
    check(weir_writer_open(&writer, "run.weir", NULL));
    for (uint64_t block = 0; block < blocks; block++) {
        weir_box_t box = box_of(block, blocks);
        check(weir_write(writer, "T", WEIR_U64, &box, (uint64_t[VOLUME]){block}));
    }
    check(weir_commit(writer));
    check(weir_writer_close(writer));
}

static void read_block(weir_reader_t *reader, uint64_t block, uint64_t blocks)
{
    uint64_t values[VOLUME];
    weir_box_t box = box_of(block, blocks);
    check(weir_read(reader, "T", WEIR_U64, &box, values, sizeof values));
    if (values[0] != block)
        errx(1, "a box holds another block's values");
}

static void look_up_boxes(uint64_t blocks)
{
    weir_reader_t *reader;
    double began = clock_now();
    check(weir_reader_open(&reader, "run.weir", NULL));
    check(weir_next_step(reader, 0));
    read_block(reader, blocks / 2, blocks);
    read_block(reader, 0, blocks);
    double opened = clock_now();
    for (uint64_t i = 0; i < LOOKUPS; i++)
        read_block(reader, i % blocks, blocks);
    printf("\"open_ms\": %g, \"lookup_us\": %g", 1e3 * (opened - began),
           1e6 * (clock_now() - opened) / LOOKUPS);
    check(weir_reader_close(reader));
}

int main(int argc, char **argv)
{
    int ranks = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (ranks < 1 || ranks % (ROW * ROW))
        errx(2, "expected RANKS, a multiple of %d", ROW * ROW);
    merge_t merge;
    double before = peak_bytes();
    printf("{");
    check(merge_open(&merge, ranks));
    merge_step(&merge, ranks, 0, "first");
    merge_step(&merge, ranks, 1, "later");
    printf("\"merge_memory_bytes\": %g, ", peak_bytes() - before);
    merge_close(&merge);
    write_blocks((uint64_t)ranks);
    look_up_boxes((uint64_t)ranks);
    puts("}");
    return 0;
}
