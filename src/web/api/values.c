/* The values of one step: reduced for a screen, at one point, or in bins. */
#include <weir/query.h>

#include "web/api/subject.h"
#include "web/data/sample.h"

enum { MOST_BINS = 4096, TEXT_BYTES = 1 << 20 };

/* ---- /api/values ---- */

static weir_status_t read_sizes(const request_t *request, int kept, uint64_t *sizes)
{
    const char *at = parameter(request, "size");
    int given = 0;
    for (; at && given < MOST_KEPT && take_count(&at, &sizes[given]) && sizes[given] > 0; given++)
        at += *at == ',' && at[1];
    if (at && (*at || given == 0 || (given != 1 && given != kept) || sizes[given % MOST_KEPT] == 0))
        return fail(WEIR_INVALID, "size is a number above 0, or one for each kept dimension");
    for (int k = given; k < MOST_KEPT; k++)
        sizes[k] = given ? sizes[0] : kept < 2 ? 2048 : kept == 2 ? 1024 : 64;
    return WEIR_OK;
}

static json_t *sample_json(const quantity_t *quantity, const region_t *asked,
                           const sample_t *sample)
{
    const region_t *region = &sample->region;
    json_t *head = quantity_json(quantity), *shape = json_array(), *axes = json_array();
    for (int k = 0; k < region->kept_count; k++) {
        int d = region->kept[k];
        json_t *axis = axis_json(&sample->axes[k]);
        json_object_update_new(axis, OBJECT("dimension", json_integer(d), "start",
                                            count_json(region->box.start[d]), "stride",
                                            count_json(region->stride[d]), "coordinates",
                                            json_boolean(sample->axes[k].has_coordinates)));
        json_array_append_new(axes, axis);
        json_array_append_new(shape, count_json(region->box.count[d]));
    }
    weir_buffer_t select = {0};
    region_print(asked, &select);
    json_object_update_new(head, OBJECT("full_shape", extents_json(quantity->ndim, quantity->shape),
                                        "select", text_json((char *)select.data), "shape", shape,
                                        "min", number_json(sample->min), "max",
                                        number_json(sample->max), "axes", axes));
    weir_buffer_free(&select);
    return head;
}

static weir_status_t answer_values(request_t *request, quantity_t *quantity)
{
    const char *type = parameter(request, "type");
    if (type && !is_among(type, "float32 float64"))
        return fail(WEIR_INVALID, "type is float32 or float64");
    region_t region;
    uint64_t sizes[MOST_KEPT] = {1, 1, 1};
    TRY(region_parse(&region, quantity->ndim, quantity->shape, parameter(request, "select"), 2));
    TRY(read_sizes(request, region.kept_count, sizes));
    sample_t sample;
    weir_status_t status =
        sample_take(&sample, quantity, &region, sizes, !type || is_among(type, "float32"));
    if (status != WEIR_OK) {
        sample_free(&sample);
        return status;
    }
    array_t arrays[MOST_ARRAYS + 1] = {{"values", sample.values, sample.count, sample.is_single},
                                       {"low", sample.low, sample.count, false},
                                       {"high", sample.high, sample.count, false}};
    for (int k = 0; k < region.kept_count; k++)
        arrays[3 + k] =
            (array_t){(const char *const[]){"axis0", "axis1", "axis2"}[k], sample.coordinates[k],
                      sample.region.box.count[region.kept[k]], false};
    return reply_arrays(request, sample_json(quantity, &region, &sample), arrays);
}

static weir_status_t get_values(request_t *request)
{
    TRY(check_array_format(request));
    return subject_answer(request, answer_values);
}

/* ---- /api/point ---- */

static weir_status_t answer_point(request_t *request, quantity_t *quantity)
{
    region_t region;
    const char *select = parameter(request, "select");
    TRY(region_parse(&region, quantity->ndim, quantity->shape, select, WEIR_MAX_DIMS));
    if (region.kept_count > 0)
        return fail(WEIR_INVALID, "select must give one index for each dimension");
    const double *values;
    const void *element;
    double places[WEIR_MAX_DIMS];
    TRY(quantity_read(quantity, &region, &values));
    double value = values[0];
    TRY(quantity_read_stored(quantity, &region, &element));
    for (int d = 0; d < region.box.ndim; d++) {
        axis_t axis = axis_of(quantity, d);
        TRY(axis_read(&axis, region.box.start[d], 1, 1, &places[d]));
    }
    json_t *answer = quantity_json(quantity), *coordinates = json_array();
    for (int d = 0; d < region.box.ndim; d++)
        json_array_append_new(coordinates, number_json(places[d]));
    short_text_t text = element_text(quantity_stored_type(quantity), element);
    json_object_update_new(answer, OBJECT("value", number_json(value), "text",
                                          json_string(isnan(value) ? "masked" : text.s),
                                          "coordinates", coordinates));
    return reply_json(request, answer);
}

/* Gives WEIR_END if the variable is no text. */
static weir_status_t answer_text(request_t *request, quantity_t *quantity)
{
    source_t *source = quantity->sources[0];
    uint64_t index = quantity->steps.end - 1, reach;
    const weir_variable_t *variable;
    TRY(parameter_count(request, "step", 0, UINT64_MAX, &index));
    TRY(read_reach(request, &reach));
    for (;; reach--, index--) {
        if (quantity->expression || source_seek(source, index) != WEIR_OK)
            return WEIR_END;
        if (weir_find_variable(source->reader, quantity->name, &variable) == WEIR_OK)
            break;
        if (reach == 0 || index <= quantity->steps.first)
            return WEIR_END;
    }
    if (!type_is_text(variable->type))
        return WEIR_END;
    if (variable->bytes > TEXT_BYTES)
        return fail(WEIR_FULL, "the text is larger than %s", size_text(TEXT_BYTES).s);
    char *text = calloc(variable->bytes + 1, 1);
    weir_status_t status = text ? weir_read(source->reader, variable->name, variable->type, NULL,
                                            text, variable->bytes)
                                : fail_memory();
    const weir_step_t *step = weir_current_step(source->reader);
    if (status == WEIR_OK)
        status = reply_json(request, OBJECT("step", count_json(step->index), "time",
                                            number_json(step->has_time ? step->time : NAN), "value",
                                            json_null(), "text", text_json(text), "coordinates",
                                            json_array()));
    free(text);
    return status;
}

static weir_status_t get_point(request_t *request)
{
    quantity_t quantity;
    weir_status_t status = subject_open(request, &quantity);
    if (status == WEIR_OK)
        status = answer_text(request, &quantity);
    bool is_number = status == WEIR_END;
    TRY(quantity_close(&quantity, is_number ? WEIR_OK : status));
    return is_number ? subject_answer(request, answer_point) : WEIR_OK;
}

/* ---- /api/histogram ---- */

typedef struct histogram {
    weir_bins_t bins;
    uint64_t counts[MOST_BINS], below, above, seen;
} histogram_t;

static void widen_bins(void *context, uint64_t done, const double *values, size_t count)
{
    spread_t *spread = context;
    (void)done;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i])) {
            spread->min = spread->min <= values[i] ? spread->min : values[i];
            spread->max = spread->max >= values[i] ? spread->max : values[i];
        }
}

static weir_status_t choose_range(const request_t *request, quantity_t *quantity,
                                  const region_t *region, weir_bins_t *bins)
{
    TRY(parameter_number(request, "min", &bins->min));
    TRY(parameter_number(request, "max", &bins->max));
    if (!isnan(bins->min) && !isnan(bins->max))
        return WEIR_OK;
    spread_t spread = {NAN, NAN, NAN};
    const weir_variable_t *variable = quantity_variable(quantity);
    if (variable && variable->kind == WEIR_GLOBAL && !parameter(request, "select"))
        TRY(quantity_spread(quantity, NULL, &spread));
    if (!isfinite(spread.min) || !isfinite(spread.max)) {
        spread = (spread_t){NAN, NAN, NAN};
        TRY(quantity_scan(quantity, region, widen_bins, &spread));
    }
    bins->min = isnan(bins->min) ? fmin(spread.min, bins->max) : bins->min;
    bins->max = isnan(bins->max) ? fmax(spread.max, bins->min) : bins->max;
    if (isnan(bins->min))
        bins->min = bins->max = 0.5;
    double least = fmax(fabs(bins->min) * 1e-11, bins->min == bins->max ? 0.5 : 0);
    if (bins->max - bins->min < least) {
        bins->min -= least;
        bins->max += least;
    }
    return WEIR_OK;
}

static void count_slab(void *context, uint64_t done, const double *values, size_t count)
{
    histogram_t *histogram = context;
    uint64_t counts[MOST_BINS];
    weir_findings_t findings = {.size = sizeof findings};
    (void)done;
    if (weir_histogram_of(WEIR_F64, values, count, NULL, &histogram->bins, counts, &findings) !=
        WEIR_OK)
        return;
    for (size_t i = 0; i < histogram->bins.count; i++)
        histogram->counts[i] += counts[i];
    histogram->below += findings.below;
    histogram->above += findings.above;
    histogram->seen += count;
}

static weir_status_t answer_histogram(request_t *request, quantity_t *quantity)
{
    region_t region;
    uint64_t count = 64;
    TRY(parameter_count(request, "bins", 1, MOST_BINS, &count));
    TRY(region_parse(&region, quantity->ndim, quantity->shape, parameter(request, "select"),
                     WEIR_MAX_DIMS));
    histogram_t histogram = {
        .bins = *WEIR_BINS(.count = count, .min = NAN, .max = NAN, .closed = true)};
    TRY(choose_range(request, quantity, &region, &histogram.bins));
    TRY(weir_bins_breaks(&histogram.bins, NULL));
    TRY(quantity_scan(quantity, &region, count_slab, &histogram));

    double *counts = calloc(count, sizeof *counts), *edges = calloc(count + 1, sizeof *edges);
    if (!counts || !edges || histogram.seen != region_volume(&region) ||
        weir_bins_breaks(&histogram.bins, edges) != WEIR_OK) {
        free(counts);
        free(edges);
        return fail_memory();
    }
    uint64_t masked = histogram.seen - histogram.below - histogram.above;
    for (size_t i = 0; i < count; i++) {
        counts[i] = (double)histogram.counts[i];
        masked -= histogram.counts[i];
    }
    json_t *head = quantity_json(quantity);
    json_object_update_new(head,
                           OBJECT("min", number_json(edges[0]), "max", number_json(edges[count]),
                                  "below", count_json(histogram.below), "above",
                                  count_json(histogram.above), "masked", count_json(masked)));
    return reply_arrays(
        request, head,
        (array_t[]){{"counts", counts, count, false}, {"edges", edges, count + 1, false}, {0}});
}

static weir_status_t get_histogram(request_t *request)
{
    TRY(check_array_format(request));
    return subject_answer(request, answer_histogram);
}

const route_t value_routes[] = {
    {"GET", "values", ROLE_READ, SUBJECT_AT "size type format", get_values, LOAD_HEAVY},
    {"GET", "point", ROLE_READ, SUBJECT_AT, get_point, LOAD_HEAVY},
    {"GET", "histogram", ROLE_READ, SUBJECT_AT "bins min max format", get_histogram, LOAD_HEAVY},
    {0},
};
