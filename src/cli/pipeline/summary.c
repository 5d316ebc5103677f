/* --reduce and --histogram. Each rank asks about its slab of an array, so statistics and a pool's
 * servers spare it the reading; rank 0 adds the answers up, and writes them. */
#include <math.h>
#include <stdio.h>

#include "cli/pipeline/pipeline.h"
#include "cli/team.h"
#include "cli/value.h"

enum { LEAST, MOST, MEAN, DEVIATION, SUM, COUNT };

const char *const reduction_names[] = {"min", "max", "mean", "deviation", "sum", "count", NULL};

typedef struct share {
    const weir_variable_t *variable;
    bool is_mine;
    weir_box_t box;
    weir_query_t query;
} share_t;

/* A local array has no box, and so goes whole to one rank. */
static void find_share(const pipeline_t *pipeline, const copier_t *copier, size_t position,
                       share_t *share)
{
    const weir_variable_t *variable = share->variable;
    share->query = (weir_query_t){.size = sizeof share->query};
    share->is_mine =
        variable->kind == WEIR_GLOBAL || position % (size_t)team.ranks == (size_t)team.rank;
    if (variable->kind != WEIR_GLOBAL)
        return;
    cut_t cut = cut_of(pipeline, copier, variable);
    weir_box_t *box = &share->box;
    *box = cut.box;
    for (int d = 0; d < box->ndim; d++)
        box->start[d] = cut.start[d];
    int d = 0;
    while (d < box->ndim - 1 && box->count[d] < (uint64_t)team.ranks)
        d++;
    box->start[d] += team_share(box->count[d], team.rank);
    box->count[d] = team_share(box->count[d], team.rank + 1) - team_share(box->count[d], team.rank);
    share->query.box = box;
}

typedef struct name {
    char s[WEIR_MAX_NAME + 16];
} name_t;

static name_t name_of(const share_t *share, const char *what)
{
    name_t name;
    snprintf(name.s, sizeof name.s, "%s_%s", share->variable->name, what);
    return name;
}

static void merge(weir_type_t type, weir_statistics_t *into, const weir_statistics_t *other)
{
    if (into->count == 0 || other->count == 0) {
        *into = into->count ? *into : *other;
        return;
    }
    if (number_of(type, other->exact_min) < number_of(type, into->exact_min))
        into->exact_min = other->exact_min;
    if (number_of(type, other->exact_max) > number_of(type, into->exact_max))
        into->exact_max = other->exact_max;
    into->count += other->count;
    long double theirs = (long double)other->count / into->count, ours = 1 - theirs;
    long double apart = (long double)other->mean - into->mean;
    into->deviation =
        (double)sqrtl(ours * into->deviation * into->deviation +
                      theirs * other->deviation * other->deviation + ours * theirs * apart * apart);
    into->mean = (double)(ours * into->mean + theirs * other->mean);
}

/* With no values, an integer array has no minimum or maximum to write. */
static weir_status_t write_reductions(const pipeline_t *pipeline, weir_writer_t *writer,
                                      const share_t *share, const weir_statistics_t *all)
{
    weir_type_t type = share->variable->type;
    weir_type_t wide = is_floating(type) ? WEIR_F64 : type <= WEIR_I64 ? WEIR_I64 : WEIR_U64;
    const weir_number_t none = {.f = NAN};
    const struct {
        weir_type_t type;
        weir_number_t value;
    } results[] = {
        [LEAST] = {wide, all->count ? all->exact_min : none},
        [MOST] = {wide, all->count ? all->exact_max : none},
        [MEAN] = {WEIR_F64, {.f = all->count ? all->mean : NAN}},
        [DEVIATION] = {WEIR_F64, {.f = all->count ? all->deviation : NAN}},
        [SUM] = {WEIR_F64, {.f = all->count ? all->mean * (double)all->count : 0}},
        [COUNT] = {WEIR_U64, {.u = all->count}},
    };
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (pipeline->reductions & 1U << i && (all->count || i > MOST || wide == WEIR_F64))
            TRY(weir_write(writer, name_of(share, reduction_names[i]).s, results[i].type, NULL,
                           &results[i].value));
    return WEIR_OK;
}

static weir_status_t reduce(const pipeline_t *pipeline, copier_t *copier, const share_t *share)
{
    weir_statistics_t mine = {.size = sizeof mine};
    TRY(team_agree(share->is_mine ? weir_query_statistics(copier->reader, share->variable->name,
                                                          &share->query, &mine, NULL)
                                  : WEIR_OK));
    weir_statistics_t *all = must(calloc(team.rank == 0 ? (size_t)team.ranks : 1, sizeof *all));
    weir_status_t status = team_gather(&mine, sizeof mine, all);
    for (int rank = 1; team.rank == 0 && rank < team.ranks; rank++)
        merge(share->variable->type, all, &all[rank]);
    if (status == WEIR_OK && team.rank == 0)
        status = write_reductions(pipeline, copier->writer, share, all);
    free(all);
    return team_agree(status);
}

/* After the bins' counts come those of the values below and above them. */
static weir_status_t write_histogram(const weir_bins_t *bins, weir_writer_t *writer,
                                     const share_t *share, const uint64_t *counts)
{
    name_t name = name_of(share, "histogram");
    weir_attribute_t breaks = {"breaks", WEIR_F64, true, bins->count + 1, bins->breaks};
    TRY(weir_set_attribute(writer, name.s, &breaks));
    TRY(weir_write(writer, name.s, WEIR_U64, &(weir_box_t){1, {bins->count}, {0}, {bins->count}},
                   counts));
    TRY(weir_write(writer, name_of(share, "below").s, WEIR_U64, NULL, &counts[bins->count]));
    return weir_write(writer, name_of(share, "above").s, WEIR_U64, NULL, &counts[bins->count + 1]);
}

static weir_status_t count_bins(const weir_bins_t *bins, copier_t *copier, const share_t *share)
{
    uint64_t *counts = must(calloc(bins->count + 2, sizeof *counts));
    weir_findings_t findings = {.size = sizeof findings};
    weir_status_t status =
        team_agree(share->is_mine ? weir_histogram(copier->reader, share->variable->name,
                                                   &share->query, bins, counts, &findings)
                                  : WEIR_OK);
    counts[bins->count] = findings.below;
    counts[bins->count + 1] = findings.above;
    if (status == WEIR_OK)
        status = team_sum(counts, bins->count + 2);
    if (status == WEIR_OK && team.rank == 0)
        status = write_histogram(bins, copier->writer, share, counts);
    free(counts);
    return team_agree(status);
}

weir_status_t summarise_step(const pipeline_t *pipeline, copier_t *copier)
{
    const weir_step_t *step = weir_current_step(copier->reader);
    for (size_t i = 0; i < step->variable_count; i++) {
        share_t share = {.variable = step->variables[i]};
        if (!copier_wants(copier, share.variable->name))
            continue;
        if (share.variable->kind == WEIR_SCALAR || is_text(share.variable->type)) {
            TRY(team_agree(parts_copy(pipeline, copier, share.variable)));
            continue;
        }
        find_share(pipeline, copier, i, &share);
        if (pipeline->reductions)
            TRY(reduce(pipeline, copier, &share));
        if (pipeline->bins.breaks)
            TRY(count_bins(&pipeline->bins, copier, &share));
    }
    return WEIR_OK;
}
