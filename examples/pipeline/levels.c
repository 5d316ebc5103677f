/* A stage that counts float64 arrays' values in ten levels between their least and greatest. The
 * writers find that range in the first pass, so the data is read only once.
 *
 *   [heat]
 *   to = stream:heat?first_pass=./levels.so&vars=T
 *
 *   mpirun -n 4 weir cp stream:heat levels.weir --plugin ./levels.so */
#include <math.h>

#include <weir/pipeline.h>

enum { LEVELS = 10 };

typedef struct range {
    uint64_t count;
    double least, most;
} range_t;

static void widen(range_t *range, double least, double most)
{
    range->least = range->count ? fmin(range->least, least) : least;
    range->most = range->count ? fmax(range->most, most) : most;
    range->count++;
}

static bool is_counted(const weir_part_t *part)
{
    return part->type == WEIR_F64 && part->box.ndim > 0;
}

static void find_range(void *note, const weir_part_t *block)
{
    const double *values = block->data;
    for (uint64_t i = 0; is_counted(block) && i < block->count; i++)
        if (isfinite(values[i]))
            widen(note, values[i], values[i]);
}

static range_t whole; /* of this step */

static weir_status_t merge_ranges(weir_job_t *job)
{
    const range_t *notes = job->notes;
    if (job->note_count == 0)
        return job->fail(WEIR_INVALID, "the writer needs first_pass=levels.so");
    whole = (range_t){0};
    for (size_t i = 0; i < job->note_count; i++)
        if (notes[i].count)
            widen(&whole, notes[i].least, notes[i].most);
    return WEIR_OK;
}

static weir_status_t count_part(weir_job_t *job, const weir_part_t *part)
{
    const double *values = part->data;
    uint64_t counts[LEVELS] = {0};
    for (uint64_t i = 0; is_counted(part) && i < part->count; i++)
        if (isfinite(values[i])) {
            double level = (values[i] - whole.least) / (whole.most - whole.least) * LEVELS;
            counts[(int)fmax(0, fmin(level, LEVELS - 1))]++;
        }
    weir_status_t status = WEIR_OK;
    for (uint64_t level = 0; level < LEVELS && status == WEIR_OK; level++)
        status = job->emit(job, level, &counts[level], sizeof counts[level]);
    return status;
}

static weir_status_t add_up(weir_job_t *job, uint64_t level, const weir_bytes_t *values,
                            size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += *(const uint64_t *)values[i].data;
    return job->write(job, "levels", WEIR_U64, &(weir_box_t){1, {LEVELS}, {level}, {1}}, &total);
}

static weir_status_t write_range(weir_job_t *job)
{
    const double range[] = {whole.least, whole.most};
    return job->rank == 0
               ? job->write(job, "range", WEIR_F64, &(weir_box_t){1, {2}, {0}, {2}}, range)
               : WEIR_OK;
}

const weir_stage_t *weir_stage_plugin(void)
{
    static const weir_stage_t stage = {.size = sizeof stage,
                                       .note_size = sizeof(range_t),
                                       .first_pass = find_range,
                                       .initialise = merge_ranges,
                                       .map = count_part,
                                       .reduce = add_up,
                                       .finalise = write_range};
    return &stage;
}
