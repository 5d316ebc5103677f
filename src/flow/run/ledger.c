#include "flow/run/ledger.h"

#include <string.h>

/* Of the first stretch that ends after `step`. */
static size_t position_of(const ledger_t *ledger, uint64_t step)
{
    BISECT(at, ledger->stretches.count, ledger->stretches.items[at].end <= step);
    return at;
}

const stretch_t *ledger_find(const ledger_t *ledger, uint64_t step)
{
    size_t at = position_of(ledger, step);
    bool is_there = at < ledger->stretches.count && ledger->stretches.items[at].first <= step;
    return is_there ? &ledger->stretches.items[at] : NULL;
}

const stretch_t *ledger_first_waiting(ledger_t *ledger)
{
    for (size_t at = position_of(ledger, ledger->floor); at < ledger->stretches.count; at++) {
        const stretch_t *stretch = &ledger->stretches.items[at];
        if (stretch->state == 0)
            return stretch;
        ledger->floor = stretch->end;
    }
    return NULL;
}

/* A step's stretch in up to three parts, and its two neighbours. */
typedef struct pieces {
    stretch_t items[5];
    size_t count;
} pieces_t;

static void add_piece(pieces_t *pieces, stretch_t stretch, uint64_t from, uint64_t until)
{
    stretch.first = MAX(stretch.first, from);
    stretch.end = MIN(stretch.end, until);
    stretch_t *last = pieces->count ? &pieces->items[pieces->count - 1] : NULL;
    if (stretch.first >= stretch.end)
        return;
    if (last && last->end == stretch.first && last->cause == stretch.cause &&
        last->state == stretch.state)
        last->end = stretch.end;
    else
        pieces->items[pieces->count++] = stretch;
}

bool ledger_set(ledger_t *ledger, uint64_t step, uint64_t cause, unsigned state)
{
    size_t count = ledger->stretches.count, at = position_of(ledger, step);
    if (!ARRAY_RESERVE(ledger->stretches, count + 2))
        return false;
    stretch_t *all = ledger->stretches.items;
    size_t low = at - (at > 0), high = MIN(at + 2, count);
    pieces_t pieces = {0};
    for (size_t i = low; i < high; i++)
        add_piece(&pieces, all[i], 0, step);
    add_piece(&pieces, (stretch_t){step, step + 1, cause, state}, 0, UINT64_MAX);
    for (size_t i = low; i < high; i++)
        add_piece(&pieces, all[i], step + 1, UINT64_MAX);
    if (low + pieces.count != high)
        memmove(all + low + pieces.count, all + high, (count - high) * sizeof *all);
    memcpy(all + low, pieces.items, pieces.count * sizeof *all);
    ledger->stretches.count = count - (high - low) + pieces.count;
    if (state == 0)
        ledger->floor = MIN(ledger->floor, step);
    return true;
}
