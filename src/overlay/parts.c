#include "overlay/parts.h"

enum { ALIGNMENT = 8 };

typedef struct part_head {
    uint32_t range_count, size;
    uint64_t weight;
} part_head_t;

size_t part_size(const part_t *part)
{
    return sizeof(part_head_t) + part->from.range_count * sizeof(weir_tree_range_t) +
           align_up(part->data.size, ALIGNMENT);
}

static char *put(char *to, const void *data, size_t size)
{
    return size > 0 ? mempcpy(to, data, size) : to;
}

void part_write(const part_t *part, void *to)
{
    part_head_t head = {(uint32_t)part->from.range_count, (uint32_t)part->data.size, part->weight};
    char *at = put(to, &head, sizeof head);
    at = put(at, part->from.ranges, part->from.range_count * sizeof(weir_tree_range_t));
    at = put(at, part->data.data, part->data.size);
    memset(at, 0, -part->data.size % ALIGNMENT);
}

bool part_take(weir_bytes_t *rest, part_t *part)
{
    weir_cursor_t in = weir_cursor(rest->data, rest->size);
    const part_head_t *head = weir_cursor_raw(&in, sizeof *head);
    if (!head || (uintptr_t)rest->data % ALIGNMENT != 0)
        return false;
    weir_tree_set_t from = {(const void *)in.next, head->range_count};
    weir_cursor_raw(&in, from.range_count * sizeof *from.ranges);
    const void *data = in.next;
    weir_cursor_raw(&in, align_up(head->size, ALIGNMENT));
    if (in.failed || !set_is_sound(from))
        return false;
    *part = (part_t){from, {data, head->size}, head->weight};
    *rest = (weir_bytes_t){in.next, in.left};
    return true;
}

bool weir_tree_next_part(weir_bytes_t *rest, weir_tree_part_t *part)
{
    part_t taken;
    if (!rest || !part || !part_take(rest, &taken))
        return false;
    *part = (weir_tree_part_t){taken.from, taken.data};
    return true;
}
