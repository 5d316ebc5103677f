/* DATA_CONCAT, DATA_GATHER and DATA_GROUP. Below the root all three put out parts, since only the
 * root can put the members in order. */
#include <xxhash.h>

#include "overlay/filter/catalog.h"
#include "overlay/parts.h"

typedef struct piece {
    part_t part;
    size_t arrival;
    ids_t senders; /* of a group that has more than one piece */
} piece_t;

typedef ARRAY_OF(piece_t) pieces_t;

static part_t whole(const packet_t *packet)
{
    return (part_t){packet->from, packet_bytes(packet), packet->weight};
}

static const char *fault_in(const vertex_t *vertex, const packet_t *packet)
{
    part_t part = whole(packet);
    if (is_new_to(vertex, packet))
        return part_size(&part) > vertex->graph->result_max ? OVER_RESULT_MAX : NULL;
    weir_bytes_t rest = packet_bytes(packet);
    while (part_take(&rest, &part)) {
    }
    return rest.size > 0 || packet->size == 0 ? DAMAGED_PARTIAL : NULL;
}

static weir_status_t add_piece(pieces_t *pieces, part_t part)
{
    piece_t piece = {.part = part, .arrival = pieces->count};
    return ARRAY_PUSH(*pieces, piece) ? WEIR_OK : fail_memory();
}

static weir_status_t take_apart(const vertex_t *vertex, const packet_t *packet, pieces_t *pieces)
{
    if (is_new_to(vertex, packet))
        return add_piece(pieces, whole(packet));
    part_t part;
    for (weir_bytes_t rest = packet_bytes(packet); part_take(&rest, &part);)
        TRY(add_piece(pieces, part));
    return WEIR_OK;
}

typedef struct slot {
    uint64_t hash;
    piece_t *group;
} slot_t;

static void absorb(piece_t *group, const part_t *part)
{
    if (group->senders.ranges.count == 0)
        ids_pile(&group->senders, group->part.from);
    ids_pile(&group->senders, part->from);
    group->part.weight += part->weight;
}

static weir_status_t merge_identical(pieces_t *pieces)
{
    size_t slot_count = 2 * pieces->count + 1, groups = 0;
    slot_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return fail_memory();
    for (size_t i = 0; i < pieces->count; i++) {
        const part_t *part = &pieces->items[i].part;
        uint64_t hash = XXH3_64bits(part->data.data, part->data.size);
        size_t at = hash % slot_count;
        while (slots[at].group &&
               !(slots[at].hash == hash && bytes_equal(slots[at].group->part.data, part->data)))
            at = (at + 1) % slot_count;
        if (slots[at].group) {
            absorb(slots[at].group, part);
        } else {
            pieces->items[groups] = pieces->items[i];
            slots[at] = (slot_t){hash, &pieces->items[groups++]};
        }
    }
    free(slots);
    pieces->count = groups;
    for (size_t i = 0; i < groups; i++) {
        piece_t *group = &pieces->items[i];
        if (group->senders.failed)
            return fail_memory();
        ids_settle(&group->senders);
        if (group->senders.ranges.count > 0)
            group->part.from = ids_view(&group->senders);
    }
    return WEIR_OK;
}

static int by_sender(const void *a, const void *b)
{
    const piece_t *left = a, *right = b;
    weir_tree_id_t first = set_first(left->part.from), second = set_first(right->part.from);
    if (first != second)
        return first < second ? -1 : 1;
    return (left->arrival > right->arrival) - (left->arrival < right->arrival);
}

static bool is_bare(const vertex_t *vertex)
{
    return vertex->filter == &concat_filter && vertex->graph->turn.at_root;
}

static size_t size_of(const vertex_t *vertex, const piece_t *piece)
{
    return is_bare(vertex) ? piece->part.data.size : part_size(&piece->part);
}

static weir_status_t pack(vertex_t *vertex, uint32_t tag, const piece_t *pieces, size_t count,
                          size_t size)
{
    ids_t *senders = &vertex->graph->senders;
    uint64_t weight = 0;
    ids_clear(senders);
    for (size_t i = 0; i < count; i++) {
        ids_pile(senders, pieces[i].part.from);
        weight += pieces[i].part.weight;
    }
    ids_settle(senders);
    if (senders->failed)
        return fail_memory();
    void *data;
    TRY(vertex_make(vertex, (label_t){tag, weight, ids_view(senders)}, size, &data));
    for (size_t i = 0, at = 0; i < count; at += size_of(vertex, &pieces[i++])) {
        if (is_bare(vertex))
            memcpy((char *)data + at, pieces[i].part.data.data, pieces[i].part.data.size);
        else
            part_write(&pieces[i].part, (char *)data + at);
    }
    return WEIR_OK;
}

static weir_status_t pack_all(vertex_t *vertex, uint32_t tag, const pieces_t *pieces)
{
    for (size_t start = 0, end = 0; start < pieces->count; start = end) {
        size_t size = 0;
        while (end < pieces->count &&
               size + size_of(vertex, &pieces->items[end]) <= vertex->graph->result_max)
            size += size_of(vertex, &pieces->items[end++]);
        if (end > start)
            TRY(pack(vertex, tag, pieces->items + start, end - start, size));
        else
            vertex_complain(vertex, pieces->items[end++].part.from, OVER_RESULT_MAX);
    }
    return WEIR_OK;
}

/* After a join or a reduction, the inputs are not members' and stay in the order that they came. */
static bool follows_members(const vertex_t *vertex)
{
    const graph_t *graph = vertex->graph;
    for (vertices_t path = vertex->path; path;) {
        const vertex_t *step = &graph->vertices[take_lowest(&path)];
        if (are_several(step->previous) || (step != vertex && step->role == REDUCES))
            return false;
    }
    return true;
}

static weir_status_t collect_pieces(vertex_t *vertex, const bundle_t *set, pieces_t *pieces)
{
    uint32_t tag = UINT32_MAX;
    for (size_t i = 0; i < set->count; i++) {
        tag = MIN(tag, set->items[i]->tag);
        TRY(take_apart(vertex, set->items[i], pieces));
    }
    if (vertex->filter == &group_filter)
        TRY(merge_identical(pieces));
    if (pieces->count > 1 && vertex->graph->turn.at_root && follows_members(vertex))
        qsort(pieces->items, pieces->count, sizeof *pieces->items, by_sender);
    return pack_all(vertex, tag, pieces);
}

static weir_status_t collect(vertex_t *vertex, bundle_t *set)
{
    vertex_sift(vertex, set, fault_in);
    pieces_t pieces = {0};
    weir_status_t status = collect_pieces(vertex, set, &pieces);
    for (size_t i = 0; i < pieces.count; i++)
        ids_free(&pieces.items[i].senders);
    free(pieces.items);
    bundle_clear(set);
    return status;
}

const filter_t concat_filter = {
    .name = "DATA_CONCAT", .usage = "()", .role = REDUCES, .run = collect};
const filter_t gather_filter = {
    .name = "DATA_GATHER", .usage = "()", .role = REDUCES, .run = collect};
const filter_t group_filter = {
    .name = "DATA_GROUP", .usage = "()", .role = REDUCES, .run = collect};
