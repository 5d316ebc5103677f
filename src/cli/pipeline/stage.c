/* --plugin: runs a user's stage on one step. */
#include <inttypes.h>
#include <string.h>

#include "cli/pipeline/pipeline.h"
#include "cli/team.h"

/* A value on its way is its key, its size, and its bytes padded to 8. */
typedef struct pair {
    uint64_t key;
    weir_bytes_t value;
} pair_t;

typedef struct run {
    weir_job_t job; /* first, so that each is the other */
    const pipeline_t *pipeline;
    copier_t *copier;
    bool is_shuffled;
    weir_buffer_t *outboxes; /* by rank */
    weir_buffer_t notes, out, in, pairs, values;
} run_t;

static const char *const no_reason = "it gave no reason";

static weir_status_t emit(weir_job_t *job, uint64_t key, const void *data, size_t size)
{
    run_t *run = (run_t *)job;
    const weir_stage_t *stage = run->pipeline->stage;
    int rank = stage->shuffle ? stage->shuffle(job, key) : (int)(key % (uint64_t)team.ranks);
    if (run->is_shuffled || !stage->reduce)
        return weir_fail(WEIR_INVALID, "it emitted a value that no reduce() will get");
    if (rank < 0 || rank >= team.ranks)
        return weir_fail(WEIR_INVALID, "shuffle() gave rank %d of %d for key %" PRIu64, rank,
                         team.ranks, key);
    weir_buffer_t *outbox = &run->outboxes[rank];
    weir_buffer_u64(outbox, key);
    weir_buffer_u64(outbox, size);
    weir_buffer_raw(outbox, data, size);
    weir_buffer_raw(outbox, &(uint64_t){0}, -size % 8);
    return weir_buffer_status(outbox);
}

static weir_status_t write_block(weir_job_t *job, const char *name, weir_type_t type,
                                 const weir_box_t *box, const void *data)
{
    return weir_write(((run_t *)job)->copier->writer, name, type, box, data);
}

static weir_status_t blame(const run_t *run, const char *phase, weir_status_t status)
{
    return status == WEIR_OK
               ? WEIR_OK
               : weir_fail(status, "%s, in %s() of step %" PRIu64 ": %s", run->pipeline->plugin,
                           phase, run->job.step, weir_last_error());
}

/* The last error is cleared first, so that a bare status is not given an older text. */
#define PHASE(run, name, ...)                                                                      \
    ((run)->pipeline->stage->name                                                                  \
         ? blame(run, #name,                                                                       \
                 (weir_fail(WEIR_OK, "%s", no_reason), (run)->pipeline->stage->name(__VA_ARGS__))) \
         : WEIR_OK)

static weir_status_t read_notes(run_t *run)
{
    const weir_variable_t *notes;
    size_t size = run->pipeline->stage->note_size;
    if (size == 0 || weir_find_variable(run->copier->reader, WEIR_FIRST_PASS, &notes) != WEIR_OK)
        return WEIR_OK;
    if (notes->bytes != notes->block_count * size)
        return weir_fail(WEIR_INVALID, "the writer ran the first pass of another plugin than %s",
                         run->pipeline->plugin);
    TRY(room_for(&run->notes, notes->bytes));
    run->job.notes = run->notes.data;
    run->job.note_count = notes->block_count;
    return weir_read(run->copier->reader, WEIR_FIRST_PASS, WEIR_U8, NULL, run->notes.data,
                     notes->bytes);
}

static weir_status_t map_part(void *context, const weir_part_t *part)
{
    run_t *run = context;
    return PHASE(run, map, &run->job, part);
}

static weir_status_t map_all(run_t *run)
{
    const weir_step_t *step = weir_current_step(run->copier->reader);
    TRY(read_notes(run));
    TRY(PHASE(run, initialise, &run->job));
    for (size_t i = 0; run->pipeline->stage->map && i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        if (copier_wants(run->copier, variable->name) &&
            strcmp(variable->name, WEIR_FIRST_PASS) != 0)
            TRY(each_part(run->pipeline, run->copier, variable, map_part, run));
    }
    return WEIR_OK;
}

static weir_status_t shuffle(run_t *run)
{
    uint64_t *counts = must(calloc((size_t)team.ranks, sizeof *counts));
    for (int rank = 0; rank < team.ranks; rank++) {
        counts[rank] = run->outboxes[rank].size;
        weir_buffer_raw(&run->out, run->outboxes[rank].data, counts[rank]);
        weir_buffer_free(&run->outboxes[rank]);
    }
    run->is_shuffled = true;
    weir_status_t status = team_agree(weir_buffer_status(&run->out));
    if (status == WEIR_OK)
        status = team_exchange(run->out.data, counts, &run->in);
    weir_buffer_free(&run->out);
    free(counts);
    return status;
}

/* Values lie in one buffer in the order in which they are to be given. */
static int compare_pairs(const void *a, const void *b)
{
    const pair_t *x = a, *y = b;
    const char *first = x->value.data, *second = y->value.data;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (first > second) - (first < second);
}

static weir_status_t reduce_all(run_t *run)
{
    for (weir_cursor_t in = weir_cursor(run->in.data, run->in.size); in.left > 0;) {
        pair_t pair = {.key = weir_cursor_u64(&in)};
        pair.value.size = weir_cursor_u64(&in);
        pair.value.data = weir_cursor_raw(&in, pair.value.size + -pair.value.size % 8);
        weir_buffer_raw(&run->pairs, &pair, sizeof pair);
    }
    TRY(weir_buffer_status(&run->pairs));
    pair_t *pairs = (pair_t *)run->pairs.data;
    size_t count = run->pairs.size / sizeof *pairs;
    if (count > 0)
        qsort(pairs, count, sizeof *pairs, compare_pairs);
    TRY(room_for(&run->values, count * sizeof(weir_bytes_t)));
    weir_bytes_t *values = (weir_bytes_t *)run->values.data;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && pairs[end].key == pairs[first].key; end++)
            values[end - first] = pairs[end].value;
        TRY(PHASE(run, reduce, &run->job, pairs[first].key, values, end - first));
    }
    return PHASE(run, finalise, &run->job);
}

weir_status_t stage_step(pipeline_t *pipeline, copier_t *copier)
{
    run_t run = {.job = {.rank = team.rank,
                         .ranks = team.ranks,
                         .step = weir_current_step(copier->reader)->index,
                         .arguments = pipeline->plugin_arguments,
                         .state = pipeline->stage_state,
                         .emit = emit,
                         .write = write_block,
                         .fail = weir_fail},
                 .pipeline = pipeline,
                 .copier = copier,
                 .outboxes = must(calloc((size_t)team.ranks, sizeof(weir_buffer_t)))};
    weir_status_t status = team_agree(map_all(&run));
    if (status == WEIR_OK)
        status = shuffle(&run);
    if (status == WEIR_OK)
        status = reduce_all(&run);
    pipeline->stage_state = run.job.state;
    for (int rank = 0; rank < team.ranks; rank++)
        weir_buffer_free(&run.outboxes[rank]);
    free(run.outboxes);
    weir_buffer_t *buffers[] = {&run.notes, &run.in, &run.pairs, &run.values};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        weir_buffer_free(buffers[i]);
    return status;
}
