#include "overlay/packet.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, SMALLEST_PACKET = 5 };

packet_t *packet_make(uint32_t tag, weir_tree_set_t from, size_t size)
{
    size_t head = align_up(sizeof(packet_t), ALIGNMENT);
    size_t set_size = from.range_count * sizeof *from.ranges;
    packet_t *packet = size <= PTRDIFF_MAX ? malloc(head + set_size + size) : NULL;
    if (!packet)
        return NULL;
    char *ranges = (char *)packet + head;
    *packet = (packet_t){tag, 0, 1, {(void *)ranges, from.range_count}, ranges + set_size, size};
    if (set_size > 0)
        memcpy(ranges, from.ranges, set_size);
    return packet;
}

packet_t *packet_copy(const packet_t *packet)
{
    packet_t *copy = packet_make(packet->tag, packet->from, packet->size);
    if (!copy)
        return NULL;
    copy->exit = packet->exit;
    copy->weight = packet->weight;
    memcpy(copy->data, packet->data, packet->size);
    return copy;
}

weir_status_t bundle_add(bundle_t *bundle, packet_t *packet)
{
    if (packet && ARRAY_PUSH(*bundle, packet))
        return WEIR_OK;
    free(packet);
    return fail_memory();
}

weir_status_t bundle_move(bundle_t *to, bundle_t *from)
{
    if (!ARRAY_RESERVE(*to, to->count + from->count))
        return fail_memory();
    for (size_t i = 0; i < from->count; i++)
        to->items[to->count++] = from->items[i];
    from->count = 0;
    return WEIR_OK;
}

typedef struct keyed {
    uint64_t key;
    size_t position;
    packet_t *packet;
} keyed_t;

static int by_key(const void *a, const void *b)
{
    const keyed_t *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->position > right->position) - (left->position < right->position);
}

weir_status_t bundle_sort(bundle_t *bundle, uint64_t (*key)(const packet_t *, const void *context),
                          const void *context)
{
    size_t count = bundle->count, sorted = 1;
    while (sorted < count &&
           key(bundle->items[sorted - 1], context) <= key(bundle->items[sorted], context))
        sorted++;
    if (sorted >= count)
        return WEIR_OK;
    keyed_t *keyed = calloc(count, sizeof *keyed);
    if (!keyed)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        keyed[i] = (keyed_t){key(bundle->items[i], context), i, bundle->items[i]};
    qsort(keyed, count, sizeof *keyed, by_key);
    for (size_t i = 0; i < count; i++)
        bundle->items[i] = keyed[i].packet;
    free(keyed);
    return WEIR_OK;
}

void bundle_clear(bundle_t *bundle)
{
    while (bundle->count > 0)
        free(bundle->items[--bundle->count]);
}

void bundle_free(bundle_t *bundle)
{
    bundle_clear(bundle);
    free((void *)bundle->items);
    *bundle = (bundle_t){0};
}

void packet_encode_head(const packet_t *packet, weir_buffer_t *out)
{
    weir_buffer_varint(out, packet->tag);
    weir_buffer_u8(out, packet->exit);
    weir_buffer_varint(out, packet->weight);
    set_encode(packet->from, out);
    weir_buffer_varint(out, packet->size);
}

void bundle_encode(const bundle_t *bundle, weir_buffer_t *out)
{
    weir_buffer_varint(out, bundle->count);
    for (size_t i = 0; i < bundle->count; i++) {
        const packet_t *packet = bundle->items[i];
        packet_encode_head(packet, out);
        buffer_append(out, packet_bytes(packet));
    }
}

void bundle_decode(weir_cursor_t *in, ids_t *scratch, bundle_t *bundle)
{
    for (size_t left = weir_cursor_count(in, SMALLEST_PACKET); left > 0; left--) {
        uint64_t tag = weir_cursor_varint(in);
        in->failed |= tag > UINT32_MAX;
        uint8_t exit = weir_cursor_u8(in);
        uint64_t weight = weir_cursor_varint(in);
        ids_decode(in, scratch);
        weir_bytes_t data = weir_cursor_bytes(in);
        packet_t *packet =
            in->failed ? NULL : packet_make((uint32_t)tag, ids_view(scratch), data.size);
        if (packet) {
            packet->exit = exit;
            packet->weight = weight;
            memcpy(packet->data, data.data, data.size);
        }
        if (!packet || bundle_add(bundle, packet) != WEIR_OK) {
            in->failed = true;
            return;
        }
    }
}
