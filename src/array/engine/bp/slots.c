#include "array/engine/bp/slots.h"

#include <stdlib.h>
#include <string.h>

/* The seats of one file. */
typedef struct bp_bench {
    uint64_t end;
    size_t left; /* to be given a slot */
    bool steady;
} bench_t;

weir_status_t bp_slots_open(bp_slots_t *slots, size_t ranks, size_t files, uint64_t stripe)
{
    *slots = (bp_slots_t){.ranks = ranks,
                          .files = files,
                          .stripe = stripe,
                          .seats = calloc(ranks, sizeof *slots->seats),
                          .benches = calloc(files, sizeof *slots->benches),
                          .ends = calloc(2 * files, sizeof *slots->ends)};
    if (!slots->seats || !slots->benches || !slots->ends)
        return fail_memory();
    slots->next_ends = slots->ends + files;
    for (size_t rank = 0; rank < ranks; rank++)
        slots->seats[rank].next_file = bp_file_of(rank, ranks, files);
    return WEIR_OK;
}

uint64_t bp_slots_start(const bp_slots_t *slots, uint64_t end, uint64_t size)
{
    uint64_t stripe = slots->stripe;
    return stripe && size >= stripe ? (end + stripe - 1) / stripe * stripe : end;
}

/* Nothing lies after a file's last slot, so it has no limit. */
static void give_slots(bp_slots_t *slots, bool steady)
{
    bp_seat_t *seats = slots->seats, *end = seats + slots->ranks;
    for (size_t file = 0; file < slots->files; file++)
        slots->benches[file] = (bench_t){slots->next_ends[file], 0, steady};
    for (const bp_seat_t *seat = seats; seat < end; seat++) {
        bench_t *bench = &slots->benches[seat->next_file];
        bench->steady &= bp_seat_size(seat) == seat->last_size;
        bench->left = bench->steady ? bench->left + 1 : 1;
    }
    for (bp_seat_t *seat = seats; seat < end; seat++) {
        bench_t *bench = &slots->benches[seat->next_file];
        uint64_t size = bp_seat_size(seat), start = bp_slots_start(slots, bench->end, size);
        seat->next_slot = (bp_slot_t){start, bench->left > 1 ? size : bench->left ? INT64_MAX : 0};
        bench->end = start + size;
        bench->left -= bench->left > 0;
    }
}

void bp_slots_begin(bp_slots_t *slots, bool steady)
{
    for (size_t rank = 0; rank < slots->ranks; rank++)
        slots->seats[rank].usage = (bp_usage_t){slots->seats[rank].last_size, 0};
    memcpy(slots->next_ends, slots->ends, slots->files * sizeof *slots->ends);
    give_slots(slots, steady);
    bp_slots_accept(slots);
}

void bp_slots_plan(bp_slots_t *slots, uint64_t extra)
{
    uint64_t *ends = memcpy(slots->next_ends, slots->ends, slots->files * sizeof *ends);
    for (const bp_seat_t *seat = slots->seats; seat < slots->seats + slots->ranks; seat++)
        if (seat->usage.direct)
            ends[seat->file] = seat->slot.offset + seat->usage.direct;
    for (bp_seat_t *seat = slots->seats; seat < slots->seats + slots->ranks; seat++) {
        seat->held_offset = bp_slots_start(slots, ends[seat->file], seat->usage.held);
        ends[seat->file] = seat->held_offset + seat->usage.held;
    }
    slots->extra_offset = ends[0];
    ends[0] += extra;
}

void bp_slots_deal(bp_slots_t *slots)
{
    give_slots(slots, true);
}

void bp_slots_accept(bp_slots_t *slots)
{
    memcpy(slots->ends, slots->next_ends, slots->files * sizeof *slots->ends);
    for (bp_seat_t *seat = slots->seats; seat < slots->seats + slots->ranks; seat++) {
        seat->file = seat->next_file;
        seat->slot = seat->next_slot;
        seat->last_size = bp_seat_size(seat);
    }
}

void bp_slots_free(bp_slots_t *slots)
{
    free(slots->seats);
    free(slots->benches);
    free(slots->ends);
}
