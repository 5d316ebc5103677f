/* DATA_SUM, DATA_MIN, DATA_MAX and DATA_MEAN. Only the root can know which length most members
 * sent, so the daemons below it make a result for each length. */
#include <stdio.h>

#include "overlay/filter/catalog.h"
#include "overlay/filter/numbers.h"

typedef struct elements {
    const numbers_t *numbers;
    combiner_t *combine; /* NULL for a mean */
} elements_t;

/* Below the root a mean is its sums as doubles, and then how many arrays they are of. */
typedef uint64_t divisor_t;

static weir_status_t open_elements(vertex_t *vertex, const spec_t *spec)
{
    elements_t *elements = vertex->state;
    TRY(numbers_named(spec->parameters[0], &elements->numbers));
    elements->combine = vertex->filter == &sum_filter   ? elements->numbers->add
                        : vertex->filter == &min_filter ? elements->numbers->keep_least
                        : vertex->filter == &max_filter ? elements->numbers->keep_greatest
                                                        : NULL;
    return WEIR_OK;
}

static bool is_partial_mean(const vertex_t *vertex, const packet_t *packet)
{
    return vertex->filter == &mean_filter && !is_new_to(vertex, packet);
}

static uint64_t length_of(const packet_t *packet, const void *context)
{
    const vertex_t *vertex = context;
    const elements_t *elements = vertex->state;
    if (is_partial_mean(vertex, packet))
        return (packet->size - sizeof(divisor_t)) / sizeof(double);
    return packet->size >> elements->numbers->shift;
}

static const char *fault_in(const vertex_t *vertex, const packet_t *packet)
{
    const elements_t *elements = vertex->state;
    if (is_partial_mean(vertex, packet))
        return packet->size == 0 || packet->size % sizeof(double) ? DAMAGED_PARTIAL : NULL;
    if (!numbers_fill(elements->numbers, packet->size))
        return NOT_WHOLE_NUMBERS;
    if (!elements->combine &&
        length_of(packet, vertex) * sizeof(double) + sizeof(divisor_t) > vertex->graph->result_max)
        return OVER_RESULT_MAX;
    return NULL;
}

static weir_status_t average(vertex_t *vertex, label_t label, packet_t **inputs, size_t count)
{
    const elements_t *elements = vertex->state;
    bool is_final = vertex->graph->turn.at_root;
    size_t length = length_of(inputs[0], vertex), size = length * sizeof(double);
    void *data;
    TRY(vertex_make(vertex, label, size + (is_final ? 0 : sizeof(divisor_t)), &data));
    double *sums = memset(data, 0, size);
    divisor_t divisor = 0;
    for (size_t i = 0; i < count; i++) {
        const void *array = inputs[i]->data;
        bool is_new = is_new_to(vertex, inputs[i]);
        for (size_t j = 0; j < length; j++)
            sums[j] += is_new ? elements->numbers->real_at(array, j) : ((const double *)array)[j];
        divisor += is_new ? 1 : ((const divisor_t *)array)[length];
    }
    if (!is_final)
        memcpy(sums + length, &divisor, sizeof divisor);
    for (size_t j = 0; is_final && j < length; j++)
        sums[j] /= (double)divisor;
    return WEIR_OK;
}

/* The inputs have one length. The first becomes the result if it has room to name the senders. */
static weir_status_t reduce_alike(vertex_t *vertex, packet_t **inputs, size_t count)
{
    const elements_t *elements = vertex->state;
    label_t label;
    TRY(vertex_label(vertex, inputs, count, &label));
    if (!elements->combine)
        return average(vertex, label, inputs, count);
    packet_t *first = inputs[0];
    void *data = first->data;
    if (label.from.range_count > first->from.range_count || label.from.range_count == 0) {
        TRY(vertex_make(vertex, label, first->size, &data));
        memcpy(data, first->data, first->size);
    } else if (ARRAY_PUSH(vertex->made, first)) {
        inputs[0] = NULL;
        first->tag = label.tag;
        first->weight = label.weight;
        first->from.range_count = label.from.range_count;
        memcpy((void *)first->from.ranges, label.from.ranges,
               label.from.range_count * sizeof *label.from.ranges);
    } else {
        return fail_memory();
    }
    size_t length = first->size >> elements->numbers->shift;
    for (size_t i = 1; i < count; i++)
        elements->combine(data, inputs[i]->data, length);
    return WEIR_OK;
}

static size_t end_of_run(const vertex_t *vertex, const bundle_t *set, size_t start)
{
    uint64_t length = length_of(set->items[start], vertex);
    size_t end = start + 1;
    while (end < set->count && length_of(set->items[end], vertex) == length)
        end++;
    return end;
}

/* Of a sorted set: the length that most sent, other than 0; of several such, the greatest. */
static uint64_t usual_length(const vertex_t *vertex, const bundle_t *set)
{
    uint64_t usual = 0, most = 0;
    for (size_t i = 0; i < set->count;) {
        uint64_t length = length_of(set->items[i], vertex), weight = 0;
        for (size_t end = end_of_run(vertex, set, i); i < end; i++)
            weight += set->items[i]->weight;
        if (length > 0 && weight >= most) {
            usual = length;
            most = weight;
        }
    }
    return usual;
}

static weir_status_t reduce_unlike(vertex_t *vertex, bundle_t *set)
{
    TRY(bundle_sort(set, length_of, vertex));
    size_t usual = usual_length(vertex, set);
    for (size_t start = 0, end; start < set->count; start = end) {
        size_t length = length_of(set->items[start], vertex);
        end = end_of_run(vertex, set, start);
        if (length == usual || !vertex->graph->turn.at_root) {
            TRY(reduce_alike(vertex, set->items + start, end - start));
            continue;
        }
        short_text_t why;
        snprintf(why.s, sizeof why.s, "its length is %zu, and most have %zu", length, usual);
        for (size_t i = start; i < end; i++)
            vertex_complain(vertex, set->items[i]->from, why.s);
    }
    return WEIR_OK;
}

static weir_status_t reduce_elements(vertex_t *vertex, bundle_t *set)
{
    vertex_sift(vertex, set, fault_in);
    if (set->count == 0)
        return WEIR_OK;
    if (end_of_run(vertex, set, 0) < set->count)
        return reduce_unlike(vertex, set);
    return reduce_alike(vertex, set->items, set->count);
}

#define ELEMENTS_FILTER(its_name)                                                                  \
    {                                                                                              \
        .name = (its_name), .usage = "([type])", .most = 1, .role = REDUCES,                       \
        .state_size = sizeof(elements_t), .open = open_elements, .run = reduce_elements            \
    }

const filter_t sum_filter = ELEMENTS_FILTER("DATA_SUM");
const filter_t min_filter = ELEMENTS_FILTER("DATA_MIN");
const filter_t max_filter = ELEMENTS_FILTER("DATA_MAX");
const filter_t mean_filter = ELEMENTS_FILTER("DATA_MEAN");
