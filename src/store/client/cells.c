/* Rows and lists as the caller gets them: one allocation, with the names and values at its end. */
#include "store/client/pool.h"

void weir_cells_free(weir_cells_t *cells)
{
    free(cells);
}

static weir_cells_t *cells_create(size_t count, size_t bytes, weir_cell_t **items, char **room)
{
    weir_cells_t *cells = malloc(sizeof *cells + count * sizeof **items + bytes);
    if (!cells)
        return NULL;
    *items = (weir_cell_t *)(cells + 1);
    *room = (char *)(*items + count);
    *cells = (weir_cells_t){count, *items};
    return cells;
}

static cell_value_t next_cell(weir_cursor_t *in, weir_cell_t *cell)
{
    cell_header_t header = {0};
    const void *start = weir_cursor_raw(in, sizeof header);
    if (start)
        memcpy(&header, start, sizeof header);
    const void *name = weir_cursor_raw(in, align_up((uint64_t)header.name_size + 1, 8));
    *cell = (weir_cell_t){{name, header.name_size}, header.size, NULL};
    in->failed |= header.size > PTRDIFF_MAX;
    if (header.value == CELL_INLINE)
        cell->data = weir_cursor_raw(in, align_up(header.size, 8));
    return header.value;
}

static weir_status_t measure(const answer_t *answer, size_t *count, size_t *bytes)
{
    size_t extents = 0;
    weir_cursor_t in = weir_cursor(answer->body.data, answer->body.size);
    for (*count = 0, *bytes = in.left; in.left > 0 && !in.failed; ++*count) {
        weir_cell_t cell;
        if (next_cell(&in, &cell) != CELL_EXTENT)
            continue;
        in.failed |= extents == answer->extent_count ||
                     answer->extents[extents++].size != cell.size ||
                     __builtin_add_overflow(*bytes, align_up(cell.size, 8), bytes);
    }
    return in.failed || extents != answer->extent_count || *bytes > PTRDIFF_MAX ? fail_malformed()
                                                                                : WEIR_OK;
}

weir_status_t cells_decode(const answer_t *answer, weir_cells_t **cells, weir_rma_piece_t *pieces)
{
    size_t count;
    size_t bytes;
    TRY(measure(answer, &count, &bytes));
    weir_cell_t *items;
    char *room;
    if (!(*cells = cells_create(count, bytes, &items, &room)))
        return fail_memory();
    weir_cursor_t in = weir_cursor(room, answer->body.size);
    room = append_bytes(room, answer->body);
    for (size_t i = 0, lent = 0; i < count; i++) {
        if (next_cell(&in, &items[i]) != CELL_EXTENT || lent == answer->extent_count)
            continue;
        const extent_t *extent = &answer->extents[lent];
        pieces[lent++] = (weir_rma_piece_t){extent->key, extent->offset, room, extent->size};
        items[i].data = room;
        room += align_up(extent->size, 8);
    }
    return WEIR_OK;
}

weir_status_t cells_merge(weir_cells_t *const *lists, size_t count, uint64_t limit,
                          weir_cells_t **merged)
{
    size_t total = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; lists[i] && j < lists[i]->count; j++, total++)
            bytes += lists[i]->items[j].name.size + 1;
    weir_cell_t *items;
    char *room;
    if (!(*merged = cells_create(total, bytes, &items, &room)))
        return fail_memory();
    weir_cell_t *next = items;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; lists[i] && j < lists[i]->count; j++, next++) {
            *next = lists[i]->items[j];
            next->name.data = room;
            room = append_bytes(room, lists[i]->items[j].name);
            *room++ = '\0';
        }
    }
    qsort(items, total, sizeof *items, cell_compare);
    (*merged)->count = limit ? MIN(total, limit) : total;
    return WEIR_OK;
}
