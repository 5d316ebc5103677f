#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cli/bins.h"
#include "cli/constant.h"
#include "cli/message.h"
#include "cli/numbers.h"
#include "cli/region.h"
#include "cli/source.h"
#include "cli/value.h"

typedef struct query {
    const char *name;
    bool one_step, totals, summarises;
    uint64_t step;
    weir_bound_t min, max, above, below;
    region_t region;
    size_t center_ndim;
    double center[WEIR_MAX_DIMS], radius;
    weir_bins_t bins;

    source_t source;
    const weir_variable_t *variable;
    name_map_t constants;
    uint64_t scanned, skipped, in_place;
} query_t;

/* ---- One step ---- */

static weir_status_t print_matches(void *context, const weir_matches_t *matches)
{
    const query_t *query = context;
    const weir_variable_t *variable = query->variable;
    progress_hide();
    for (size_t i = 0; i < matches->count; i++) {
        printf("%" PRIu64 " ", query->source.step->index);
        if (variable->kind == WEIR_LOCAL)
            printf("%zu:", matches->block);
        for (int d = 0; d < variable->ndim; d++)
            printf("%s%" PRIu64, d ? "," : "", matches->points[i * (size_t)variable->ndim + d]);
        printf("%s %s\n", variable->ndim ? "" : "-",
               element_text(variable->type, matches->values, i).s);
    }
    progress_show();
    return flush_output();
}

static weir_status_t print_histogram(query_t *query, const weir_query_t *conditions,
                                     weir_findings_t *findings)
{
    const weir_bins_t *bins = &query->bins;
    uint64_t *counts = must(calloc(bins->count, sizeof *counts)), step = query->source.step->index;
    weir_status_t status =
        weir_histogram(query->source.reader, query->name, conditions, bins, counts, findings);
    for (size_t i = 0; status == WEIR_OK && i < bins->count + 2; i++) {
        bool is_below = i == 0, is_above = i == bins->count + 1;
        uint64_t count = is_below ? findings->below : is_above ? findings->above : counts[i - 1];
        if (count > 0 || !(is_below || is_above))
            print_line("%" PRIu64 " %s %s %" PRIu64, step,
                       number_text(WEIR_F64, is_below ? -INFINITY : bins->breaks[i - 1]).s,
                       number_text(WEIR_F64, is_above ? INFINITY : bins->breaks[i]).s, count);
    }
    free(counts);
    return status;
}

static weir_status_t print_summary(query_t *query, const weir_query_t *conditions,
                                   weir_findings_t *findings)
{
    weir_type_t type = query->variable->type;
    weir_statistics_t found = {.size = sizeof found};
    TRY(weir_query_statistics(query->source.reader, query->name, conditions, &found, findings));
    print_line("%" PRIu64 " %" PRIu64 " %s %s %s %s", query->source.step->index, found.count,
               number_text(type, found.count ? number_of(type, found.exact_min) : NAN).s,
               number_text(type, found.count ? number_of(type, found.exact_max) : NAN).s,
               number_text(WEIR_F64, found.mean).s, number_text(WEIR_F64, found.deviation).s);
    return WEIR_OK;
}

/* A float32 that prints as 0.1 is to match the bound 0.1. */
static weir_bound_t fitted(weir_bound_t bound, weir_type_t type)
{
    if (type == WEIR_F32 && bound.type == WEIR_F64 && fabs(bound.value.f) <= 0x1.fffffep127)
        bound.value.f = (float)bound.value.f;
    return bound;
}

static weir_status_t query_step(query_t *query)
{
    const weir_variable_t *variable = query->variable;
    weir_type_t type = variable->type;
    weir_box_t box;
    TRY(region_box(&query->region, variable, &box));
    if (query->center_ndim && query->center_ndim != (size_t)variable->ndim)
        return weir_fail(WEIR_INVALID, "--center has %zu coordinates, but %s is %s",
                         query->center_ndim, query->name, shape_text(variable).s);
    const weir_query_t *conditions =
        WEIR_QUERY(.min = fitted(query->min, type), .max = fitted(query->max, type),
                   .above = fitted(query->above, type), .below = fitted(query->below, type),
                   .box = variable->kind == WEIR_GLOBAL ? &box : NULL,
                   .center = query->center_ndim ? query->center : NULL, .radius = query->radius);
    weir_findings_t findings = {.size = sizeof findings};
    progress_step(0);
    if (query->bins.breaks)
        TRY(print_histogram(query, conditions, &findings));
    else if (query->summarises)
        TRY(print_summary(query, conditions, &findings));
    else
        TRY(weir_query(query->source.reader, query->name, conditions,
                       query->totals ? NULL : print_matches, query, &findings));
    if (query->totals)
        print_line("%" PRIu64 " %" PRIu64, query->source.step->index, findings.count);
    progress_bytes(findings.scanned_bytes);
    query->scanned += findings.scanned_bytes;
    query->skipped += findings.skipped_bytes;
    query->in_place += findings.in_place_bytes;
    return flush_output();
}

/* ---- Choosing steps ---- */

static weir_status_t query_every_step(query_t *query)
{
    source_t *source = &query->source;
    bool found = false;
    for (weir_status_t status; (status = source_next(source)) != WEIR_END;) {
        TRY(status);
        if (weir_find_variable(source->reader, query->name, &query->variable) != WEIR_OK ||
            constant_was_met(&query->constants, query->variable))
            continue;
        TRY(query_step(query));
        found = true;
    }
    return found ? WEIR_OK : source_lacks(source, query->name);
}

static weir_status_t query_location(query_t *query, const char *name)
{
    source_t *source = &query->source;
    TRY(source_open(source, name,
                    SOURCE_FILE_AS_IT_IS | (query->one_step ? 0 : SOURCE_NEWEST_STEP)));
    progress_start(query->one_step ? 1 : source->count, true);
    if (query->one_step) {
        TRY(source_seek_exactly(source, query->step));
        TRY(weir_find_variable(source->reader, query->name, &query->variable));
    }
    TRY(query->one_step ? query_step(query) : query_every_step(query));
    source_leave(source);
    return WEIR_OK;
}

/* ---- Arguments ---- */

/* An integer stays one, since a double would round a large one. */
static weir_status_t parse_bound(const arguments_t *arguments, const char *flag,
                                 weir_bound_t *bound)
{
    const char *text = flag_value(arguments, flag);
    if (!text)
        return WEIR_OK;
    char *end;
    errno = 0;
    *bound = strchr(text, '-') ? WEIR_SIGNED(strtoll(text, &end, 10))
                               : WEIR_UNSIGNED(strtoull(text, &end, 10));
    if (errno == 0 && end != text && !*end)
        return WEIR_OK;
    bound->type = WEIR_F64;
    if (parse_reals(text, ',', &bound->value.f, 1) && !isnan(bound->value.f))
        return WEIR_OK;
    return weir_fail(WEIR_INVALID, "--%s takes a number, as in 273.15 or 1e-3", flag);
}

static weir_status_t parse(query_t *query, const arguments_t *arguments)
{
    const char *bins = flag_value(arguments, "histogram");
    const char *center = flag_value(arguments, "center"), *radius = flag_value(arguments, "radius");
    query->one_step = flag_value(arguments, "step") != NULL;
    query->totals = flag_value(arguments, "total") != NULL;
    query->summarises = flag_value(arguments, "summary") != NULL;
    TRY(flag_parse(arguments, "step", WEIR_OPTION_COUNT, &query->step));
    TRY(parse_bound(arguments, "min", &query->min));
    TRY(parse_bound(arguments, "max", &query->max));
    TRY(parse_bound(arguments, "above", &query->above));
    TRY(parse_bound(arguments, "below", &query->below));
    TRY(region_parse(&query->region, arguments));
    if ((center || radius) &&
        !(center && radius && parse_reals(radius, ',', &query->radius, 1) &&
          (query->center_ndim = parse_reals(center, ',', query->center, WEIR_MAX_DIMS))))
        return weir_fail(WEIR_INVALID, "a sphere needs both, as in --center 10,20 --radius 5");
    if (query->totals + query->summarises + (bins != NULL) > 1)
        return weir_fail(WEIR_INVALID, "give only one of --total, --summary and --histogram");
    return bins ? bins_parse(bins, &query->bins) : WEIR_OK;
}

static int run(const arguments_t *arguments)
{
    query_t query = {.name = arguments->operands.items[1]};
    int exit_status = parse(&query, arguments) == WEIR_OK
                          ? conclude(query_location(&query, arguments->operands.items[0]))
                          : misuse(arguments->command, "%s", weir_last_error());
    if (exit_status == 0 && flag_value(arguments, "verbose"))
        say("scanned %s, of which %s in servers; statistics answered for %s",
            size_text(query.scanned).s, size_text(query.in_place).s, size_text(query.skipped).s);
    free((void *)query.bins.breaks);
    name_map_free(&query.constants);
    source_close(&query.source);
    return exit_status;
}

const command_t query_command = {
    .name = "query",
    .operands = "LOC VAR",
    .least = 2,
    .most = 2,
    .summary = "Find, count, summarise or bin the values in a range or a region",
    .details =
        "Each line has a step, an element's indices and its value. NaN and fill values match\n"
        "nothing. Without --step it takes every step of a file, or the newest of a stream.",
    .flags = {{.name = "min", .value = "X", .help = "values of at least X"},
              {.name = "max", .value = "X", .help = "values of at most X"},
              {.name = "above", .value = "X", .help = "values over X"},
              {.name = "below", .value = "X", .help = "values under X"},
              {.name = "step", .value = "N", .help = "only step N, counting from 0"},
              {.name = "start", .value = "A,B", .help = "a box's first index in each dimension"},
              {.name = "count", .value = "C,D", .help = "its elements in each dimension"},
              {.name = "center", .value = "A,B", .help = "a sphere's center, in indices"},
              {.name = "radius", .value = "R", .help = "its radius"},
              {.name = "total", .help = "print each step's number of matches"},
              {.name = "summary", .help = "print their count, min, max, mean and deviation"},
              {.name = "histogram",
               .value = "BINS",
               .help = "print each bin's breaks and count: MIN:MAX:COUNT, or breaks A,B,C"},
              {.name = "verbose", .help = "say how much had to be read"}},
    .run = run,
};
