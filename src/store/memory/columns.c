/* A row's named columns, in order: a treap that is threaded through the items. It allocates
 * nothing, so undoing a change cannot fail. An item's priority is a hash of its address. */
#include "store/memory/item.h"

static item_t **children(item_t *item)
{
    return ((item_branches_t *)item - 1)->child;
}

static uint64_t priority(const item_t *item)
{
    uint64_t x = (uintptr_t)item * 0x9e3779b97f4a7c15;
    return (x ^ x >> 32) * 0xbf58476d1ce4e5b9;
}

item_t *columns_seek(const columns_t *columns, weir_bytes_t from, bool beyond)
{
    item_t *best = NULL;
    for (item_t *item = columns->root; item;) {
        int order = compare_names(item_column(item), from);
        if (order == 0 && !beyond)
            return item;
        if (order > 0)
            best = item;
        item = children(item)[order <= 0];
    }
    return best;
}

void columns_insert(columns_t *columns, item_t *item)
{
    weir_bytes_t name = item_column(item);
    item_t **place = &columns->root;
    while (*place && priority(*place) > priority(item))
        place = &children(*place)[compare_names(item_column(*place), name) < 0];

    /* What hung there is split between the item's two sides. */
    item_t **ends[2] = {&children(item)[0], &children(item)[1]};
    for (item_t *rest = *place; rest;) {
        bool side = compare_names(item_column(rest), name) > 0;
        *ends[side] = rest;
        ends[side] = &children(rest)[!side];
        rest = *ends[side];
    }
    *ends[0] = *ends[1] = NULL;
    *place = item;
    columns->count++;
}

item_t *columns_remove(columns_t *columns, weir_bytes_t column)
{
    item_t **place = &columns->root;
    for (int order; *place && (order = compare_names(item_column(*place), column)) != 0;)
        place = &children(*place)[order < 0];
    item_t *item = *place;
    if (!item)
        return NULL;

    item_t *sides[2] = {children(item)[0], children(item)[1]};
    while (sides[0] && sides[1]) {
        bool side = priority(sides[1]) > priority(sides[0]);
        *place = sides[side];
        place = &children(sides[side])[!side];
        sides[side] = *place;
    }
    *place = sides[0] ? sides[0] : sides[1];
    columns->count--;
    return item;
}

void columns_free(heap_t *heap, columns_t *columns)
{
    for (item_t *item = columns->root; item;) {
        item_t *left = children(item)[0];
        item_t *right = children(item)[1];
        if (left) {
            children(item)[0] = children(left)[1];
            children(left)[1] = item;
        } else {
            item_free(heap, item);
        }
        item = left ? left : right;
    }
    *columns = (columns_t){0};
}
