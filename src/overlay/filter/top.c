/* DATA_TOP. */
#include <math.h>

#include "overlay/filter/catalog.h"
#include "overlay/filter/numbers.h"

enum { MOST_KEPT = 1 << 16 };

typedef struct ranking {
    const numbers_t *numbers;
    uint64_t kept;
} ranking_t;

/* Candidates gather until there are twice as many as are kept, and are then cut back. */
typedef struct contest {
    const ranking_t *ranking;
    ARRAY_OF(weir_tree_top_t) entries;
    bool has_been_cut;
} contest_t;

static weir_status_t open_top(vertex_t *vertex, const spec_t *spec)
{
    ranking_t *ranking = vertex->state;
    TRY(spec_count(spec->parameters[0], "k", MOST_KEPT, &ranking->kept));
    return numbers_named(spec->parameters[1], &ranking->numbers);
}

static const char *fault_in(const vertex_t *vertex, const packet_t *packet)
{
    const ranking_t *ranking = vertex->state;
    if (is_new_to(vertex, packet))
        return numbers_fill(ranking->numbers, packet->size) ? NULL : NOT_WHOLE_NUMBERS;
    return packet->size % sizeof(weir_tree_top_t) ? DAMAGED_PARTIAL : NULL;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int best_first(const void *a, const void *b, void *context)
{
    const weir_tree_top_t *left = a, *right = b;
    char field = ((const contest_t *)context)->ranking->numbers->name[0];
    int order = field == 'f'   ? COMPARE(right->value.f, left->value.f)
                : field == 'i' ? COMPARE(right->value.i, left->value.i)
                               : COMPARE(right->value.u, left->value.u);
    return order ? order : COMPARE(left->from, right->from);
}

static void cut(contest_t *contest)
{
    if (contest->entries.count > 1)
        qsort_r(contest->entries.items, contest->entries.count, sizeof(weir_tree_top_t), best_first,
                contest);
    contest->entries.count = MIN(contest->entries.count, contest->ranking->kept);
    contest->has_been_cut = true;
}

static weir_status_t enter(contest_t *contest, weir_tree_top_t entry)
{
    const ranking_t *ranking = contest->ranking;
    if (ranking->numbers->name[0] == 'f' && isnan(entry.value.f))
        return WEIR_OK;
    if (contest->has_been_cut &&
        best_first(&entry, &contest->entries.items[ranking->kept - 1], contest) >= 0)
        return WEIR_OK;
    if (!ARRAY_PUSH(contest->entries, entry))
        return fail_memory();
    if (contest->entries.count == 2 * ranking->kept)
        cut(contest);
    return WEIR_OK;
}

static weir_status_t judge(vertex_t *vertex, const bundle_t *set, contest_t *contest)
{
    const numbers_t *numbers = contest->ranking->numbers;
    for (size_t i = 0; i < set->count; i++) {
        const packet_t *packet = set->items[i];
        weir_tree_id_t from = set_first(packet->from);
        if (is_new_to(vertex, packet))
            for (size_t j = 0; j < packet->size >> numbers->shift; j++)
                TRY(enter(contest, (weir_tree_top_t){numbers->number_at(packet->data, j), from}));
        else
            for (size_t j = 0; j < packet->size / sizeof(weir_tree_top_t); j++)
                TRY(enter(contest, ((const weir_tree_top_t *)packet->data)[j]));
    }
    cut(contest);
    size_t size = contest->entries.count * sizeof(weir_tree_top_t);
    label_t label;
    void *data;
    TRY(vertex_label(vertex, set->items, set->count, &label));
    TRY(vertex_make(vertex, label, size, &data));
    if (contest->entries.items)
        memcpy(data, contest->entries.items, size);
    return WEIR_OK;
}

static weir_status_t keep_best(vertex_t *vertex, bundle_t *set)
{
    vertex_sift(vertex, set, fault_in);
    contest_t contest = {.ranking = vertex->state};
    weir_status_t status = set->count > 0 ? judge(vertex, set, &contest) : WEIR_OK;
    free(contest.entries.items);
    return status;
}

const filter_t top_filter = {
    .name = "DATA_TOP",
    .usage = "(k[,type])",
    .fewest = 1,
    .most = 2,
    .role = REDUCES,
    .state_size = sizeof(ranking_t),
    .open = open_top,
    .run = keep_best,
};
