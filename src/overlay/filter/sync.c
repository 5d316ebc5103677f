/* The filters that make sets and hold nothing. A wave comes whole: from the protocol, from a single
 * predecessor, or from the branches of a join. */
#include "overlay/filter/catalog.h"

static uint64_t tag_of(const packet_t *packet, const void *unused)
{
    (void)unused;
    return packet->tag;
}

static weir_status_t split_by_tag(vertex_t *vertex, bundle_t *set)
{
    TRY(bundle_sort(set, tag_of, NULL));
    if (set->items[0]->tag == set->items[set->count - 1]->tag)
        return WEIR_OK;
    if (!ARRAY_RESERVE(vertex->made, set->count))
        return fail_memory();
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < set->count && status == WEIR_OK;) {
        for (uint32_t tag = set->items[i]->tag; i < set->count && set->items[i]->tag == tag; i++) {
            vertex->made.items[vertex->made.count++] = set->items[i];
            set->items[i] = NULL;
        }
        status = vertex_pass(vertex, &vertex->made);
    }
    bundle_clear(set);
    return status;
}

const filter_t sync_tag_filter = {.name = "SYNC_TAG", .usage = "()", .run = split_by_tag};
const filter_t sync_wave_filter = {.name = "SYNC_WAVE", .usage = "()", .waves = WAVES};
const filter_t sync_tag_wave_filter = {.name = "SYNC_TAG_WAVE", .usage = "()", .waves = TAG_WAVES};
