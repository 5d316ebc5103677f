#include "overlay/ids.h"

#include <stdlib.h>
#include <string.h>

static uint64_t end_of(weir_tree_range_t range)
{
    return range.first + range.count;
}

uint64_t weir_tree_set_size(weir_tree_set_t set)
{
    uint64_t size = 0;
    for (size_t i = 0; i < set.range_count; i++)
        size += set.ranges[i].count;
    return size;
}

/* The first range that ends after `id`, or NULL. */
static const weir_tree_range_t *range_from(weir_tree_set_t set, weir_tree_id_t id)
{
    BISECT(at, set.range_count, end_of(set.ranges[at]) <= id);
    return at < set.range_count ? &set.ranges[at] : NULL;
}

bool weir_tree_set_has(weir_tree_set_t set, weir_tree_id_t id)
{
    const weir_tree_range_t *range = range_from(set, id);
    return range && range->first <= id;
}

bool sets_equal(weir_tree_set_t a, weir_tree_set_t b)
{
    return bytes_equal((weir_bytes_t){a.ranges, a.range_count * sizeof *a.ranges},
                       (weir_bytes_t){b.ranges, b.range_count * sizeof *b.ranges});
}

bool sets_meet(weir_tree_set_t a, weir_tree_set_t b)
{
    for (size_t i = 0; i < a.range_count; i++) {
        const weir_tree_range_t *range = range_from(b, a.ranges[i].first);
        if (range && range->first < end_of(a.ranges[i]))
            return true;
    }
    return false;
}

bool set_covers(weir_tree_set_t whole, weir_tree_set_t part)
{
    for (size_t i = 0; i < part.range_count; i++) {
        const weir_tree_range_t *range = range_from(whole, part.ranges[i].first);
        if (!range || range->first > part.ranges[i].first ||
            end_of(*range) < end_of(part.ranges[i]))
            return false;
    }
    return true;
}

bool set_is_sound(weir_tree_set_t set)
{
    for (size_t i = 0; i < set.range_count; i++)
        if (end_of(set.ranges[i]) <= set.ranges[i].first ||
            (i > 0 && set.ranges[i].first <= end_of(set.ranges[i - 1])))
            return false;
    return true;
}

/* Makes room for `more` ranges before the present ones, and returns those where they now are. So
 * the result of an operation can be written over its operand. */
static bool shift(ids_t *ids, size_t more, weir_tree_set_t *old)
{
    size_t count = ids->ranges.count;
    if (!ARRAY_RESERVE(ids->ranges, count + more)) {
        ids->failed = true;
        return false;
    }
    memmove(ids->ranges.items + more, ids->ranges.items, count * sizeof *ids->ranges.items);
    *old = (weir_tree_set_t){ids->ranges.items + more, count};
    ids->ranges.count = 0;
    return true;
}

/* There is room, and it starts no earlier than the last. */
static void append(ids_t *ids, weir_tree_range_t range)
{
    weir_tree_range_t *next = ids->ranges.items + ids->ranges.count;
    if (ids->ranges.count > 0 && range.first <= end_of(next[-1])) {
        next[-1].count = MAX(end_of(next[-1]), end_of(range)) - next[-1].first;
        return;
    }
    *next = range;
    ids->ranges.count++;
}

void ids_add(ids_t *ids, weir_tree_set_t set)
{
    if (set.range_count == 0)
        return;
    size_t count = ids->ranges.count;
    weir_tree_set_t old = {0};
    if (count == 0 || set.ranges[0].first >= ids->ranges.items[count - 1].first) {
        if (!ARRAY_RESERVE(ids->ranges, count + set.range_count)) {
            ids->failed = true;
            return;
        }
    } else if (!shift(ids, set.range_count, &old)) {
        return;
    }
    for (size_t i = 0, j = 0; i < old.range_count || j < set.range_count;) {
        bool is_old = j == set.range_count ||
                      (i < old.range_count && old.ranges[i].first < set.ranges[j].first);
        append(ids, is_old ? old.ranges[i++] : set.ranges[j++]);
    }
}

void ids_remove(ids_t *ids, weir_tree_set_t set)
{
    weir_tree_set_t old;
    if (ids->ranges.count == 0 || set.range_count == 0 || !shift(ids, set.range_count, &old))
        return;
    for (size_t i = 0; i < old.range_count; i++) {
        uint64_t at = old.ranges[i].first, end = end_of(old.ranges[i]);
        while (at < end) {
            const weir_tree_range_t *gap = range_from(set, at);
            uint64_t stop = gap ? MIN(gap->first, end) : end;
            if (at < stop)
                append(ids, (weir_tree_range_t){at, stop - at});
            at = stop == end ? end : end_of(*gap);
        }
    }
}

void ids_pile(ids_t *ids, weir_tree_set_t set)
{
    if (!ARRAY_RESERVE(ids->ranges, ids->ranges.count + set.range_count)) {
        ids->failed = true;
        return;
    }
    for (size_t i = 0; i < set.range_count; i++)
        ids->ranges.items[ids->ranges.count++] = set.ranges[i];
}

static int by_first(const void *a, const void *b)
{
    const weir_tree_range_t *left = a, *right = b;
    return (left->first > right->first) - (left->first < right->first);
}

void ids_settle(ids_t *ids)
{
    enum { QUICKER_BY_INSERTION = 64 };
    weir_tree_range_t *ranges = ids->ranges.items;
    size_t count = ids->ranges.count;
    if (count > QUICKER_BY_INSERTION)
        qsort(ranges, count, sizeof *ranges, by_first);
    for (size_t i = 1; i < count; i++) {
        weir_tree_range_t range = ranges[i];
        size_t at = i;
        for (; at > 0 && ranges[at - 1].first > range.first; at--)
            ranges[at] = ranges[at - 1];
        ranges[at] = range;
    }
    ids->ranges.count = 0;
    for (size_t i = 0; i < count; i++)
        append(ids, ranges[i]);
}

void ids_clear(ids_t *ids)
{
    ids->ranges.count = 0;
    ids->failed = false;
}

void ids_assign(ids_t *ids, weir_tree_set_t set)
{
    ids_clear(ids);
    ids_add(ids, set);
}

void ids_free(ids_t *ids)
{
    free(ids->ranges.items);
    *ids = (ids_t){0};
}

void set_encode(weir_tree_set_t set, weir_buffer_t *out)
{
    weir_buffer_varint(out, set.range_count);
    for (uint64_t i = 0, end = 0; i < set.range_count; end = end_of(set.ranges[i++])) {
        weir_buffer_varint(out, set.ranges[i].first - end);
        weir_buffer_varint(out, set.ranges[i].count);
    }
}

void ids_decode(weir_cursor_t *in, ids_t *ids)
{
    size_t count = weir_cursor_count(in, 2);
    ids_clear(ids);
    in->failed |= !ARRAY_RESERVE(ids->ranges, count);
    for (uint64_t end = 0; ids->ranges.count < count && !in->failed;) {
        weir_tree_range_t range = {.first = end + weir_cursor_varint(in)};
        range.count = weir_cursor_varint(in);
        ids->ranges.items[ids->ranges.count++] = range;
        end = end_of(range);
    }
    if ((in->failed |= !set_is_sound(ids_view(ids))))
        ids_clear(ids);
}
