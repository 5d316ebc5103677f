#include "array/engine/file/spread.h"

#include <math.h>
#include <sys/mman.h>

enum {
    END_BITS = 56,
    MOST_REACHES = 4 /* the nodes in whose data files one may write; each costs a lane in all */
};

static uint64_t turn_mark(uint64_t serial)
{
    return serial / MOST_STEPS_APART << END_BITS;
}

uint64_t subfile_take(subfile_t *state, uint64_t serial, uint64_t least, uint64_t alignment,
                      uint64_t size)
{
    _Atomic uint64_t *end = &state->ends[serial % MOST_STEPS_APART];
    uint64_t seen = atomic_load(end);
    uint64_t offset;
    do {
        offset = seen ^ turn_mark(serial);
        offset = align_up(offset >> END_BITS ? least : MAX(offset, least), alignment);
    } while (!atomic_compare_exchange_weak(end, &seen, turn_mark(serial) | (offset + size)));
    return offset;
}

void subfile_rewind(subfile_t *state, uint64_t serial, uint64_t end)
{
    atomic_store(&state->ends[serial % MOST_STEPS_APART], turn_mark(serial) | end);
}

/* How the data files are dealt out, as one node sees it. */
typedef struct deal {
    uint64_t files;
    uint64_t first_file, own_files;
    uint64_t lane, home_lanes; /* nodes that have one data file between them */
    uint64_t reaches;
} deal_t;

static deal_t deal_files(const seat_t *seat, int ranks, const spread_settings_t *settings)
{
    uint64_t nodes = (uint64_t)seat->count;
    uint64_t index = (uint64_t)seat->index;
    uint64_t most = (uint64_t)ranks * (settings->adaptive ? MOST_CHOICES : 1);
    deal_t deal = {.files = MIN(settings->files ? settings->files : nodes, most)};
    deal.home_lanes = (nodes + deal.files - 1) / deal.files;
    deal.reaches = settings->adaptive ? MIN(MOST_REACHES, MIN(nodes, deal.files)) : 1;
    if (deal.files < nodes) {
        deal.first_file = index % deal.files;
        deal.own_files = 1;
        deal.lane = index / deal.files;
    } else {
        deal.first_file = index * deal.files / nodes;
        deal.own_files = (index + 1) * deal.files / nodes - deal.first_file;
    }
    return deal;
}

static void list_choices(spread_t *spread, const seat_t *seat, const deal_t *deal,
                         const spread_settings_t *settings)
{
    uint64_t lanes = deal->home_lanes * deal->reaches;
    uint64_t home = (uint64_t)seat->position * deal->own_files / (uint64_t)seat->size;
    uint64_t near = settings->adaptive ? MIN(deal->own_files, MOST_CHOICES / deal->reaches) : 1;
    bool shared = (uint64_t)seat->size > (settings->adaptive ? 1 : deal->own_files);
    spread->weave = lanes > 1 ? (weave_t){lanes, settings->stripe} : (weave_t){0};
    spread->lasting = settings->rolling ? deal->files * lanes : 0;
    for (uint64_t reach = 0; reach < deal->reaches; reach++) {
        for (uint64_t i = 0; i < near; i++) {
            uint64_t own = (home + i) % deal->own_files;
            uint64_t file =
                (deal->first_file + own + reach * deal->files / deal->reaches) % deal->files;
            uint64_t lane = deal->lane + reach * deal->home_lanes;
            spread->choices[spread->choice_count++] =
                (choice_t){.subfile = spread->lasting + file * lanes + lane,
                           .state = &spread->states[(reach + 1) * deal->own_files + own],
                           .shared = shared,
                           .away = reach > 0};
        }
    }
    spread->choices[spread->choice_count] =
        (choice_t){.subfile = spread->choices[0].subfile - spread->lasting,
                   .state = &spread->states[home],
                   .shared = shared};
}

static weir_status_t take_seat(spread_t *spread, const group_t *group, seat_t seat,
                               const spread_settings_t *settings)
{
    deal_t deal = deal_files(&seat, group->ranks, settings);
    void *states;
    spread->states_size = (deal.reaches + 1) * deal.own_files * sizeof(subfile_t);
    weir_status_t status = node_share(group, &seat, spread->states_size, &states);
    spread->states = states;
    if (status == WEIR_OK)
        list_choices(spread, &seat, &deal, settings);
    return status;
}

weir_status_t spread_open(spread_t *spread, const group_t *group, const spread_settings_t *settings)
{
    seat_t seat;
    TRY(node_find_seat(group, &seat));
    spread->neighbours = seat.size;
    if (settings->files < (uint64_t)group->ranks || settings->adaptive) {
        weir_status_t status = take_seat(spread, group, seat, settings);
        if (status != WEIR_UNSUPPORTED)
            return status;
        if (group->rank == 0)
            log_warning("%s; each rank writes as a node of its own would", weir_last_error());
        spread_close(spread);
    }
    return take_seat(spread, group, node_of_one(group), settings);
}

/* The load of other nodes is not known, so a guest visits the quick ones in turn. */
static size_t next_host(spread_t *spread, const double *waits, size_t best)
{
    for (;;) {
        size_t next = spread->last_host + 1 < spread->choice_count ? spread->last_host + 1 : 0;
        spread->last_host = next;
        if (next == best ||
            (spread->choices[next].away && waits[next] < AWAY_PENALTY * waits[best]))
            return next;
    }
}

size_t spread_choose(spread_t *spread, uint64_t bytes, double now)
{
    double quickest = INFINITY;
    for (size_t i = 0; i < spread->choice_count; i++)
        quickest = fmin(quickest, gauge_pace(&spread->choices[i].state->gauge, INFINITY));
    double waits[MOST_CHOICES] = {0};
    size_t best = 0;
    for (size_t i = 0; i < spread->choice_count; i++) {
        const choice_t *choice = &spread->choices[i];
        waits[i] = gauge_forecast(&choice->state->gauge, bytes, quickest, now) *
                   (choice->away ? AWAY_PENALTY : 1);
        best = waits[i] < waits[best] ? i : best;
    }
    if (spread->choices[best].away)
        best = next_host(spread, waits, best);
    gauge_begin(&spread->choices[best].state->gauge, bytes, quickest, now);
    return best;
}

void spread_end_step(spread_t *spread, uint64_t step)
{
    for (size_t i = 0; spread->choice_count > 1 && i < spread->choice_count; i++)
        gauge_age(&spread->choices[i].state->gauge, step);
}

void spread_close(spread_t *spread)
{
    if (spread->states)
        munmap(spread->states, spread->states_size);
    spread->states = NULL;
}
