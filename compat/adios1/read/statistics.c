/* adios_inq_var_stat(): from what a BP file stores with its blocks, or else from Weir's own. */
#include <math.h>

#include "outcome.h"
#include "read/inquire.h"

enum { MOST_PARTS = 3 }; /* of a complex number: the magnitude, the real and the imaginary */

typedef struct part {
    long double min, max, count, sum, square;
} part_t;

typedef struct tally {
    part_t parts[MOST_PARTS];
    bool is_used, lacks_range, lacks_sums;
    bool has_void; /* a block that is all NaN */
} tally_t;

typedef struct survey {
    file_t *file;
    info_t *info;
    int parts;
    type_t type; /* of a minimum */
} survey_t;

static void tally_add(tally_t *total, const tally_t *more)
{
    total->lacks_range |= more->lacks_range;
    total->lacks_sums |= more->lacks_sums;
    total->has_void |= more->has_void;
    for (int p = 0; more->is_used && p < MOST_PARTS; p++) {
        part_t *to = &total->parts[p];
        const part_t *from = &more->parts[p];
        *to = !total->is_used ? *from
                              : (part_t){fminl(to->min, from->min), fmaxl(to->max, from->max),
                                         to->count + from->count, to->sum + from->sum,
                                         to->square + from->square};
    }
    total->is_used |= more->is_used;
}

static bool load_note(const weir_variable_t *variable, const char *name, size_t index,
                      long double *value)
{
    const weir_attribute_t *note = NOTE_OF(variable, name);
    bool exists = note && index < note->count;
    if (exists)
        *value = number_at(type_from_weir(note->type), note->data, index);
    return exists;
}

static void tally_stored(const survey_t *survey, const weir_variable_t *variable, size_t block,
                         tally_t *tally)
{
    long double finite = 1;
    load_note(variable, "bp:finite", block * (size_t)survey->parts, &finite);
    tally->is_used = finite != 0;
    tally->has_void = !tally->is_used;
    for (int p = 0; p < survey->parts; p++) {
        part_t *part = &tally->parts[p];
        size_t at = block * (size_t)survey->parts + (size_t)p;
        tally->lacks_range |= !load_note(variable, "bp:min", at, &part->min) ||
                              !load_note(variable, "bp:max", at, &part->max);
        tally->lacks_sums |= !load_note(variable, "bp:count", at, &part->count) ||
                             !load_note(variable, "bp:sum", at, &part->sum) ||
                             !load_note(variable, "bp:sum_square", at, &part->square);
    }
}

static int tally_complex(const survey_t *survey, const weir_variable_t *variable, size_t block,
                         tally_t *tally)
{
    const void *data;
    TRY(code_of(weir_borrow_block(survey->file->source->reader, variable->name, variable->type,
                                  block, &data),
                err_file_read_error));
    type_t half = variable->type == WEIR_C64 ? adios_real : adios_double;
    for (size_t i = 0; i < variable->blocks[block]->bytes / type_size(half); i += 2) {
        long double real = number_at(half, data, i), imaginary = number_at(half, data, i + 1);
        long double values[] = {hypotl(real, imaginary), real, imaginary};
        tally_t one = {.is_used = !isnan(values[0])};
        for (int p = 0; p < MOST_PARTS; p++)
            one.parts[p] = (part_t){values[p], values[p], 1, values[p], values[p] * values[p]};
        tally_add(tally, &one);
    }
    return 0;
}

static long double exact(weir_type_t type, weir_number_t number)
{
    return type <= WEIR_I64   ? (long double)number.i
           : type <= WEIR_U64 ? (long double)number.u
                              : (long double)number.f;
}

static int tally_block(const survey_t *survey, const weir_variable_t *variable, size_t block,
                       tally_t *tally)
{
    if (!variable->blocks[block]->bytes)
        return 0;
    if (survey->file->source->is_bp && variable->ndim) {
        tally_stored(survey, variable, block, tally);
        return 0;
    }
    if (survey->parts > 1)
        return tally_complex(survey, variable, block, tally);
    weir_statistics_t own = {.size = sizeof own};
    TRY(code_of(weir_statistics(survey->file->source->reader, variable->name, block, &own),
                err_file_read_error));
    long double count = own.count, mean = own.mean, deviation = own.deviation;
    tally->is_used = own.count > 0;
    tally->has_void = !tally->is_used;
    tally->parts[0] =
        (part_t){exact(variable->type, own.exact_min), exact(variable->type, own.exact_max), count,
                 mean * count, (deviation * deviation + mean * mean) * count};
    return 0;
}

static void give(const survey_t *survey, const tally_t *tally, void **min, void **max,
                 double **mean, double **deviation)
{
    size_t parts = (size_t)survey->parts, size = type_size(survey->type);
    if (tally->lacks_range || (tally->has_void && !tally->is_used))
        return;
    *min = info_take(survey->info, parts, size);
    *max = info_take(survey->info, parts, size);
    if (!tally->lacks_sums) {
        *mean = info_take(survey->info, parts, sizeof **mean);
        *deviation = info_take(survey->info, parts, sizeof **deviation);
    }
    for (size_t p = 0; tally->is_used && p < parts; p++) {
        const part_t *part = &tally->parts[p];
        number_store(survey->type, (char *)*min + p * size, part->min);
        number_store(survey->type, (char *)*max + p * size, part->max);
        if (!tally->lacks_sums && part->count > 0) {
            long double average = part->sum / part->count;
            (*mean)[p] = (double)average;
            (*deviation)[p] =
                (double)sqrtl(fmaxl(part->square / part->count - average * average, 0));
        }
    }
}

static void add_histogram(info_t *info, ADIOS_VARSTAT *result, const weir_variable_t *variable,
                          int step)
{
    const weir_attribute_t *breaks = NOTE_OF(variable, "bp:breaks"),
                           *counts = NOTE_OF(variable, "bp:frequencies");
    if (!breaks || !counts || !breaks->count)
        return;
    size_t bins = breaks->count + 1;
    struct ADIOS_HIST *histogram = result->histogram;
    if (!histogram) {
        histogram = result->histogram = info_take(info, 1, sizeof *histogram);
        histogram->num_breaks = (uint32_t)breaks->count;
        histogram->breaks =
            list_add(&info->owned, copy_of(breaks->data, breaks->count * sizeof(double)));
        histogram->min = histogram->breaks[0];
        histogram->max = histogram->breaks[breaks->count - 1];
        histogram->gfrequencies = info_take(info, bins, sizeof(uint32_t));
        histogram->frequencies = info_take(info, (size_t)info->shown.nsteps, sizeof(uint32_t *));
        for (int i = 0; i < info->shown.nsteps; i++)
            histogram->frequencies[i] = info_take(info, bins, sizeof(uint32_t));
    }
    for (size_t i = 0; histogram->num_breaks == breaks->count && i < counts->count; i++) {
        histogram->frequencies[step][i % bins] += ((const uint32_t *)counts->data)[i];
        histogram->gfrequencies[i % bins] += ((const uint32_t *)counts->data)[i];
    }
}

#define TAKE_LISTS(lists, count)                                                                   \
    do {                                                                                           \
        (lists) = info_take(survey->info, 1, sizeof *(lists));                                     \
        (lists)->mins = info_take(survey->info, (size_t)(count), sizeof(void *));                  \
        (lists)->maxs = info_take(survey->info, (size_t)(count), sizeof(void *));                  \
        (lists)->avgs = info_take(survey->info, (size_t)(count), sizeof(void *));                  \
        (lists)->std_devs = info_take(survey->info, (size_t)(count), sizeof(void *));              \
    } while (0)

#define GIVE_TO(lists, index, tally)                                                               \
    give(survey, tally, &(lists)->mins[index], &(lists)->maxs[index], &(lists)->avgs[index],       \
         &(lists)->std_devs[index])

static int survey_steps(const survey_t *survey, const entry_t *entry, bool of_steps, bool of_blocks)
{
    ADIOS_VARINFO *shown = &survey->info->shown;
    ADIOS_VARSTAT *result = info_take(survey->info, 1, sizeof *result);
    if (of_steps)
        TAKE_LISTS(result->steps, shown->nsteps);
    if (of_blocks)
        TAKE_LISTS(result->blocks, shown->sum_nblocks);
    tally_t all = {.lacks_range = entry->type == adios_string};
    for (int step = 0, number = 0; entry->type != adios_string && step < shown->nsteps; step++) {
        const weir_variable_t *variable;
        tally_t of_step = {0};
        TRY(file_enter(survey->file, entry, step, &variable));
        for (size_t block = 0; block < variable->block_count; block++, number++) {
            tally_t of_block = {0};
            TRY(tally_block(survey, variable, block, &of_block));
            tally_add(&of_step, &of_block);
            if (of_blocks)
                GIVE_TO(result->blocks, number, &of_block);
        }
        tally_add(&all, &of_step);
        if (of_steps)
            GIVE_TO(result->steps, step, &of_step);
        add_histogram(survey->info, result, variable, step);
    }
    give(survey, &all, &result->min, &result->max, &result->avg, &result->std_dev);
    shown->statistics = result;
    return 0;
}

int adios_inq_var_stat(ADIOS_FILE *shown, ADIOS_VARINFO *info, int of_steps, int of_blocks)
{
    TAKE_FILE(shown, adios_errno);
    const entry_t *entry;
    int code = info_entry(file, info, &entry);
    if (code)
        return report(code);
    bool is_complex = entry->type == adios_complex || entry->type == adios_double_complex;
    survey_t survey = {file, (info_t *)info, is_complex ? MOST_PARTS : 1,
                       is_complex ? adios_double : entry->type};
    return report(survey_steps(&survey, entry, of_steps, of_blocks));
}
