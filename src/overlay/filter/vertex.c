#include "overlay/filter/vertex.h"

#include <inttypes.h>
#include <stdio.h>

enum { SECONDS_BETWEEN_COMPLAINTS = 10 };

void vertex_complain(vertex_t *vertex, weir_tree_set_t from, const char *why)
{
    double now = vertex->graph->turn.now;
    if (now < vertex->quiet_until) {
        vertex->unlogged++;
        return;
    }
    short_text_t others = {""}, earlier = {""};
    uint64_t senders = weir_tree_set_size(from);
    if (senders > 1)
        snprintf(others.s, sizeof others.s, " and %" PRIu64 " more", senders - 1);
    if (vertex->unlogged > 0)
        snprintf(earlier.s, sizeof earlier.s, " (and %" PRIu64 " buffers since the last such line)",
                 vertex->unlogged);
    log_warning("filter '%s' left out what rank %" PRIu32 " of domain %u%s sent: %s%s",
                vertex->name, weir_tree_rank(set_first(from)), weir_tree_domain(set_first(from)),
                others.s, why, earlier.s);
    vertex->unlogged = 0;
    vertex->quiet_until = now + SECONDS_BETWEEN_COMPLAINTS;
}

weir_status_t vertex_label(vertex_t *vertex, packet_t *const *inputs, size_t count, label_t *label)
{
    ids_t *senders = &vertex->graph->senders;
    ids_clear(senders);
    *label = (label_t){.tag = UINT32_MAX};
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i])
            continue;
        label->tag = MIN(label->tag, inputs[i]->tag);
        label->weight += inputs[i]->weight;
        ids_pile(senders, inputs[i]->from);
    }
    ids_settle(senders);
    label->from = ids_view(senders);
    return senders->failed ? fail_memory() : WEIR_OK;
}

weir_status_t vertex_make(vertex_t *vertex, label_t label, size_t size, void **data)
{
    packet_t *packet = packet_make(label.tag, label.from, size);
    if (!packet)
        return fail_memory();
    packet->weight = label.weight;
    *data = packet->data;
    return bundle_add(&vertex->made, packet);
}
