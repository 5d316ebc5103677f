/* output-metadata RANKS
 *
 * Simulated ranks, with a block each. Their reports are merged up the tree, one rank after another,
 * and then a file of as many blocks is read. Prints the figures as JSON. */
#include <err.h>
#include <ftw.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/file/step.h"
#include "array/merge.h"
#include "array/outline.h"
#include "array/summary.h"
#include "base/tree.h"

enum { ROW = 10, SIDE = 2, VOLUME = SIDE * SIDE * SIDE, LOOKUPS = 20000 };

/* In the working folder, whose file system is the one to measure. */
static char folder[32];

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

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

typedef struct rank {
    weir_buffer_t outline, summaries, placement;
    branches_t branches;
    digest_t digest;
} rank_t;

/* In the first step a rank sends its layout; in the second that has not changed. */
static report_t own_report(rank_t *self, int rank, int ranks, int step)
{
    weir_box_t box = box_of((uint64_t)rank, (uint64_t)ranks);
    weir_buffer_t placement = {0};
    weir_buffer_clear(&self->outline);
    weir_buffer_clear(&self->summaries);
    weir_buffer_clear(&self->placement);
    layout_t layout = {0};
    entry_t entry;
    check(entry_from_box(&entry, "T", WEIR_F64, &box, 1));
    entry.block.rank = rank;
    check(layout_add(&layout, &entry));
    if (step == 0)
        outline_encode(&layout, &self->outline);
    tally_t tally;
    tally_start(&tally, WEIR_F64, NULL);
    kernel_pass(&(pass_t){.tally = &tally}, &(double){rank + step}, sizeof(double));
    weir_buffer_varint(&self->summaries, 1);
    summary_encode(&tally, &self->summaries);
    weir_buffer_varint(&placement, 1);
    share_encode(&(share_t){8, 1, (uint64_t)rank / 100, 100 * GIB, 100 * MIB, 1}, &placement);
    weir_buffer_bytes(&self->placement, placement.data, placement.size);
    layout_free(&layout);
    weir_buffer_free(&placement);
    return (report_t){.outline_changed = step == 0,
                      .outline = buffer_contents(&self->outline),
                      .summaries = buffer_contents(&self->summaries),
                      .placements = buffer_contents(&self->placement)};
}

typedef struct job {
    int ranks, step;
    rank_t *all;
    merge_t merge;
    double root_seconds;
    size_t root_memory, heard_bytes, stored_bytes;
} job_t;

static size_t allocated(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void publish(job_t *job, const report_t *report)
{
    notes_t notes = {0};
    weir_record_t record = {.step = (uint64_t)job->step};
    weir_buffer_t stored = {0};
    if (job->step == 0)
        check(merge_open(&job->merge, job->ranks));
    check(merge_report(&job->merge, report));
    check(merge_draft(&job->merge, &notes, &record));
    step_record_encode(&(step_record_t){0}, job->merge.placements, job->ranks, &stored);
    merge_accept(&job->merge, &notes, &record);
    job->stored_bytes = stored.size;
    for (int i = 0; i < WEIR_SECTION_COUNT; i++)
        job->stored_bytes += record.changed & 1U << i ? record.sections[i].size : 0;
    weir_buffer_free(&stored);
}

/* Returns the seconds on the slowest way up from a leaf, since branches work side by side. */
static double merge_subtree(job_t *job, int rank,
                            weir_buffer_t *told) /* NOLINT(misc-no-recursion) */
{
    rank_t *self = &job->all[rank];
    branches_t *branches = &self->branches;
    tree_node_t node;
    place_in_tree(rank, job->ranks, &node);
    branches->count = (size_t)node.child_count;
    if (!branches->parts && !(branches->parts = calloc(branches->count + 1, sizeof *told)))
        errx(1, "out of memory");
    double below = 0;
    size_t heard = 0;
    for (size_t i = 0; i < branches->count; i++) {
        below = fmax(below, merge_subtree(job, node.children[i], &branches->parts[i]));
        heard += branches->parts[i].size;
    }
    report_t report = own_report(self, rank, job->ranks, job->step);
    size_t memory = told ? 0 : allocated();
    double began = clock_now();
    digest_merge(&self->digest, rank, branches, &report);
    if (told) {
        weir_buffer_clear(told);
        report_encode(&report, told);
        return below + clock_now() - began;
    }
    publish(job, &report);
    job->root_seconds = clock_now() - began;
    job->root_memory = allocated() - memory + heard;
    job->heard_bytes = heard;
    return below + job->root_seconds;
}

static void merge_step(job_t *job, const char *name)
{
    double seconds = merge_subtree(job, 0, NULL);
    layout_t layout = {0};
    check(layout_decode(&layout, buffer_contents(&job->merge.sections[WEIR_SECTION_LAYOUT])));
    if (layout.blocks.count != (size_t)job->ranks)
        errx(1, "the merge has %zu blocks", layout.blocks.count);
    layout_free(&layout);
    const struct {
        const char *name;
        double value;
    } figures[] = {{"ms", 1e3 * seconds},
                   {"root_ms", 1e3 * job->root_seconds},
                   {"root_memory_bytes", (double)job->root_memory},
                   {"heard_bytes", (double)job->heard_bytes},
                   {"stored_bytes", (double)job->stored_bytes}};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        printf("\"%s_%s\": %g, ", name, figures[i].name, figures[i].value);
    job->step++;
}

static void write_blocks(uint64_t blocks)
{
    weir_writer_t *writer;
    check(weir_writer_open(&writer, folder, NULL));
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
    check(weir_reader_open(&reader, folder, NULL));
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
    static job_t job;
    job = (job_t){.ranks = ranks, .all = calloc((size_t)ranks, sizeof(rank_t))};
    if (!job.all)
        errx(1, "out of memory");
    printf("{");
    merge_step(&job, "first");
    merge_step(&job, "later");
    snprintf(folder, sizeof folder, "metadata-%d.weir", (int)getpid());
    atexit(remove_folder);
    write_blocks((uint64_t)ranks);
    look_up_boxes((uint64_t)ranks);
    puts("}");
    return 0;
}
