/* Runs a filter from a user's library. */
#include "overlay/filter/catalog.h"

typedef struct host {
    weir_filter_instance_t instance; /* first, since the library hands it back */
    vertex_t *vertex;
    ARRAY_OF(weir_filter_input_t) inputs;
    bundle_t counted; /* the inputs during run(), on loan; NULL for one that is left out */
} host_t;

static void leave_out(weir_filter_instance_t *instance, size_t index, const char *why)
{
    host_t *host = (host_t *)instance;
    if (index >= host->counted.count || !host->counted.items[index])
        return;
    vertex_complain(host->vertex, host->counted.items[index]->from, why ? why : "no reason given");
    host->counted.items[index] = NULL;
}

static weir_status_t emit(weir_filter_instance_t *instance, uint32_t tag, const void *data,
                          size_t size)
{
    host_t *host = (host_t *)instance;
    if (host->counted.count == 0 || (size > 0 && !data))
        return fail(WEIR_INVALID, "emit() needs data, and works only within run()");
    if (size > host->vertex->graph->result_max)
        return fail(WEIR_FULL, OVER_RESULT_MAX);
    label_t label;
    void *copy;
    TRY(vertex_label(host->vertex, host->counted.items, host->counted.count, &label));
    if (label.weight == 0)
        return WEIR_OK;
    label.tag = tag;
    TRY(vertex_make(host->vertex, label, size, &copy));
    if (size > 0)
        memcpy(copy, data, size);
    return WEIR_OK;
}

/* For a filter that fails without a word. */
static void clear_last_error(void)
{
    (void)weir_fail(WEIR_INVALID, "the filter failed, and gave no reason");
}

static weir_status_t open_user(vertex_t *vertex, const spec_t *spec)
{
    host_t *host = vertex->state;
    const weir_filter_t *user = vertex->user;
    host->vertex = vertex;
    host->instance = (weir_filter_instance_t){.size = sizeof host->instance,
                                              .is_upstream = vertex->graph->upstream,
                                              .leave_out = leave_out,
                                              .emit = emit,
                                              .fail = weir_fail};
    vertex->role = user->kind == WEIR_FILTER_MAP      ? FORWARDS
                   : user->kind == WEIR_FILTER_REDUCE ? REDUCES
                                                      : AT_ROOT;
    if (!user->open)
        return spec->count > 0 ? fail(WEIR_INVALID, "it takes no parameters") : WEIR_OK;
    clear_last_error();
    return user->open(&host->instance, spec->parameters, spec->count);
}

/* Adds to vertex->made. */
static weir_status_t call(vertex_t *vertex, packet_t *const *packets, size_t count)
{
    host_t *host = vertex->state;
    if (!ARRAY_RESERVE(host->inputs, count) || !ARRAY_RESERVE(host->counted, count))
        return fail_memory();
    for (size_t i = 0; i < count; i++) {
        packet_t *packet = host->counted.items[i] = packets[i];
        host->inputs.items[i] =
            (weir_filter_input_t){packet_bytes(packet), packet->from, packet->weight, packet->tag,
                                  !is_new_to(vertex, packet)};
    }
    size_t made_before = vertex->made.count;
    host->instance.at_root = vertex->graph->turn.at_root;
    host->counted.count = count;
    clear_last_error();
    weir_status_t status = vertex->user->run(&host->instance, host->inputs.items, count);
    if (status != WEIR_OK) {
        failure_t failure = {0};
        failure_keep(&failure, status);
        for (size_t i = 0; i < count; i++)
            leave_out(&host->instance, i, failure.text);
        while (vertex->made.count > made_before)
            free(vertex->made.items[--vertex->made.count]);
    }
    host->counted.count = 0;
    return WEIR_OK;
}

static weir_status_t map_each(vertex_t *vertex, bundle_t *set)
{
    for (size_t i = 0; i < set->count; i++) {
        packet_t *packet = set->items[i];
        if (is_new_to(vertex, packet)) {
            TRY(call(vertex, &packet, 1));
        } else {
            set->items[i] = NULL;
            TRY(bundle_add(&vertex->made, packet));
        }
    }
    return WEIR_OK;
}

static weir_status_t run_user(vertex_t *vertex, bundle_t *set)
{
    TRY(vertex->user->kind == WEIR_FILTER_MAP ? map_each(vertex, set)
                                              : call(vertex, set->items, set->count));
    bundle_clear(set);
    return WEIR_OK;
}

static void close_user(vertex_t *vertex)
{
    host_t *host = vertex->state;
    if (vertex->user->close)
        vertex->user->close(host->instance.state);
    free(host->inputs.items);
    free((void *)host->counted.items);
}

const filter_t user_filter = {
    .name = "a user's filter",
    .usage = "",
    .most = MOST_PARAMETERS,
    .state_size = sizeof(host_t),
    .open = open_user,
    .run = run_user,
    .close = close_user,
};
