/* DATA_MERGE. */
#include <math.h>

#include "overlay/filter/catalog.h"

typedef double combine_fn(double a, double b);

typedef struct pair {
    weir_bytes_t key;
    double value;
} pair_t;

typedef ARRAY_OF(pair_t) pairs_t;

static double add(double a, double b)
{
    return a + b;
}

static weir_status_t open_merge(vertex_t *vertex, const spec_t *spec)
{
    const char *how = spec->parameters[0] ? spec->parameters[0] : "sum";
    combine_fn **combine = vertex->state;
    *combine = words_match(how, "sum")   ? add
               : words_match(how, "min") ? fmin
               : words_match(how, "max") ? fmax
                                         : NULL;
    return *combine ? WEIR_OK : fail(WEIR_INVALID, "'%s' is not sum, min or max", how);
}

static pair_t take_pair(weir_cursor_t *in)
{
    weir_bytes_t key = weir_cursor_bytes(in);
    return (pair_t){key, weir_cursor_f64(in)};
}

static const char *fault_in(const vertex_t *vertex, const packet_t *packet)
{
    weir_cursor_t in = weir_cursor(packet->data, packet->size);
    while (in.left > 0 && !in.failed)
        take_pair(&in);
    if (!in.failed)
        return NULL;
    return is_new_to(vertex, packet) ? "it is not a run of keys and values" : DAMAGED_PARTIAL;
}

static int by_key(const void *a, const void *b)
{
    weir_bytes_t left = ((const pair_t *)a)->key, right = ((const pair_t *)b)->key;
    size_t common = MIN(left.size, right.size);
    int order = common ? memcmp(left.data, right.data, common) : 0;
    return order ? order : (left.size > right.size) - (left.size < right.size);
}

static weir_status_t merge(vertex_t *vertex, const bundle_t *set, pairs_t *pairs,
                           weir_buffer_t *out)
{
    combine_fn *combine = *(combine_fn **)vertex->state;
    for (size_t i = 0; i < set->count; i++)
        for (weir_cursor_t in = weir_cursor(set->items[i]->data, set->items[i]->size); in.left;)
            if (!ARRAY_PUSH(*pairs, take_pair(&in)))
                return fail_memory();
    if (pairs->count > 1)
        qsort(pairs->items, pairs->count, sizeof(pair_t), by_key);
    for (size_t i = 0; i < pairs->count;) {
        pair_t pair = pairs->items[i];
        while (++i < pairs->count && by_key(&pair, &pairs->items[i]) == 0)
            pair.value = combine(pair.value, pairs->items[i].value);
        weir_buffer_bytes(out, pair.key.data, pair.key.size);
        weir_buffer_f64(out, pair.value);
    }
    TRY(weir_buffer_status(out));
    label_t label;
    void *data;
    TRY(vertex_label(vertex, set->items, set->count, &label));
    if (out->size > vertex->graph->result_max)
        return fail(WEIR_FULL, OVER_RESULT_MAX);
    TRY(vertex_make(vertex, label, out->size, &data));
    if (out->size > 0)
        memcpy(data, out->data, out->size);
    return WEIR_OK;
}

static weir_status_t run_merge(vertex_t *vertex, bundle_t *set)
{
    vertex_sift(vertex, set, fault_in);
    pairs_t pairs = {0};
    weir_buffer_t out = {0};
    weir_status_t status = set->count > 0 ? merge(vertex, set, &pairs, &out) : WEIR_OK;
    free(pairs.items);
    weir_buffer_free(&out);
    return status;
}

const filter_t merge_filter = {
    .name = "DATA_MERGE",
    .usage = "([sum|min|max])",
    .most = 1,
    .role = REDUCES,
    .state_size = sizeof(combine_fn *),
    .open = open_merge,
    .run = run_merge,
};
