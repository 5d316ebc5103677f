#include "array/engine/bp/slots.h"

#include <stdlib.h>
#include <string.h>

weir_status_t bp_slots_open(bp_slots_t *slots, size_t ranks, size_t files, uint64_t stripe)
{
    *slots = (bp_slots_t){.ranks = ranks,
                          .files = files,
                          .stripe = stripe,
                          .seats = calloc(ranks, sizeof *slots->seats),
                          .ends = calloc(2 * files, sizeof *slots->ends)};
    if (!slots->seats || !slots->ends)
        return fail_memory();
    slots->next_ends = slots->ends + files;
    return WEIR_OK;
}

uint64_t bp_slots_start(const bp_slots_t *slots, uint64_t end, uint64_t size)
{
    uint64_t stripe = slots->stripe;
    return stripe && size >= stripe ? (end + stripe - 1) / stripe * stripe : end;
}

/* The seats of one file. */
typedef struct bench {
    bp_seat_t *seats;
    size_t count;
} bench_t;

static bench_t bench_of(const bp_slots_t *slots, size_t file)
{
    size_t first = (file * slots->ranks + slots->files - 1) / slots->files;
    size_t end = ((file + 1) * slots->ranks + slots->files - 1) / slots->files;
    return (bench_t){slots->seats + first, end - first};
}

static uint64_t size_of(const bp_seat_t *seat)
{
    return seat->usage.direct + seat->usage.held;
}

/* Nothing lies after the last slot, so it has no limit. */
static void give_slots(const bp_slots_t *slots, bench_t bench, uint64_t end, bool steady)
{
    size_t last = steady ? bench.count - 1 : 0;
    for (size_t i = 0; i < bench.count; i++) {
        bp_seat_t *seat = &bench.seats[i];
        end = bp_slots_start(slots, end, size_of(seat));
        seat->next_slot = (bp_slot_t){end, i < last ? size_of(seat) : i == last ? INT64_MAX : 0};
        end += i < last ? size_of(seat) : 0;
    }
}

void bp_slots_begin(bp_slots_t *slots, bool steady)
{
    for (size_t rank = 0; rank < slots->ranks; rank++)
        slots->seats[rank].usage = (bp_usage_t){slots->seats[rank].last_size, 0};
    for (size_t file = 0; file < slots->files; file++)
        give_slots(slots, bench_of(slots, file), slots->next_ends[file] = slots->ends[file],
                   steady);
    bp_slots_accept(slots);
}

void bp_slots_plan(bp_slots_t *slots, uint64_t extra)
{
    for (size_t file = 0; file < slots->files; file++) {
        bench_t bench = bench_of(slots, file);
        uint64_t end = slots->ends[file];
        bool steady = true;
        for (const bp_seat_t *seat = bench.seats; seat < bench.seats + bench.count; seat++) {
            if (seat->usage.direct)
                end = seat->slot.offset + seat->usage.direct;
            steady &= size_of(seat) == seat->last_size;
        }
        for (bp_seat_t *seat = bench.seats; seat < bench.seats + bench.count; seat++) {
            seat->held_offset = end = bp_slots_start(slots, end, seat->usage.held);
            end += seat->usage.held;
        }
        if (file == 0) {
            slots->extra_offset = end;
            end += extra;
        }
        give_slots(slots, bench, slots->next_ends[file] = end, steady);
    }
}

void bp_slots_accept(bp_slots_t *slots)
{
    memcpy(slots->ends, slots->next_ends, slots->files * sizeof *slots->ends);
    for (bp_seat_t *seat = slots->seats; seat < slots->seats + slots->ranks; seat++) {
        seat->slot = seat->next_slot;
        seat->last_size = size_of(seat);
    }
}

void bp_slots_free(bp_slots_t *slots)
{
    free(slots->seats);
    free(slots->ends);
}
