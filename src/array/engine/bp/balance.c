#include "array/engine/bp/balance.h"

#include <math.h>
#include <stdlib.h>

#include "array/engine/file/gauge.h"

/* Seconds. A smaller difference is taken for noise. */
#define NOTICEABLE 1e-3

enum { LONGEST_REST = 32 };

typedef struct bp_target {
    gauge_t gauge;
    bp_timing_t timing; /* the longest of its ranks', which write side by side */
    uint64_t load;      /* bytes */
    double pace;
} target_t;

weir_status_t bp_balance_open(bp_balance_t *balance, size_t files)
{
    balance->targets = calloc(files, sizeof *balance->targets);
    balance->sorted = calloc(files, sizeof *balance->sorted);
    return balance->targets && balance->sorted ? WEIR_OK : fail_memory();
}

bool bp_balance_wants_probes(const bp_balance_t *balance)
{
    return balance->waited >= balance->rest;
}

static int by_value(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* The lower one, of an even count. */
static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[(count - 1) / 2];
}

static void note_step(bp_balance_t *balance, const bp_slots_t *slots, const weir_bytes_t *timings)
{
    target_t *targets = balance->targets;
    for (target_t *target = targets; target < targets + slots->files; target++) {
        target->timing = (bp_timing_t){0};
        target->load = 0;
    }
    for (size_t rank = 0; rank < slots->ranks; rank++) {
        const bp_timing_t *timing = timings[rank].data;
        target_t *used = &targets[slots->seats[rank].file];
        used->load += bp_seat_size(&slots->seats[rank]);
        used->timing.direct = fmax(used->timing.direct, timing->direct);
        used->timing.held = fmax(used->timing.held, timing->held);
        targets[bp_file_of(rank, slots->ranks, slots->files)].timing.probe += timing->probe;
    }
    for (target_t *target = targets; target < targets + slots->files; target++) {
        if (!target->load)
            continue;
        gauge_add(&target->gauge, target->load, target->timing.direct + target->timing.held);
        gauge_age(&target->gauge, target->gauge.step + 1);
    }
}

/* A probe is too short to have the pace of a step, so it is only compared with the other probes.
 * What it tells replaces all that was known of an idle subfile. */
static void note_probes(bp_balance_t *balance, size_t files)
{
    for (size_t file = 0; file < files; file++)
        balance->sorted[file] = balance->targets[file].timing.probe;
    double usual = median(balance->sorted, files);
    double seconds = balance->usual > 0 ? balance->usual * SMALLEST_TIMED : usual;
    for (target_t *target = balance->targets; target < balance->targets + files; target++) {
        double probe = target->timing.probe;
        if (target->load || usual == 0 || probe == 0)
            continue;
        target->gauge.seconds = seconds * (probe > usual + NOTICEABLE ? probe / usual : 1);
        target->gauge.bytes = SMALLEST_TIMED;
    }
    balance->rest = MIN(2 * balance->rest + 1, LONGEST_REST);
    balance->waited = 0;
}

/* None counts as quicker than the usual, so that a lucky one does not draw every rank. */
static void find_paces(bp_balance_t *balance, size_t files)
{
    target_t *targets = balance->targets;
    for (size_t file = 0; file < files; file++)
        balance->sorted[file] = targets[file].pace =
            gauge_pace(&targets[file].gauge, balance->usual);
    balance->usual = median(balance->sorted, files);
    for (size_t file = 0; file < files; file++)
        targets[file].pace = fmax(targets[file].pace, balance->usual);
}

static bool is_slow(const bp_balance_t *balance, size_t file)
{
    return balance->targets[file].pace > AWAY_PENALTY * balance->usual;
}

/* A rank's next step is taken to be like its last, or like a probe if there was none. */
static uint64_t expected_size(const bp_seat_t *seat)
{
    return bp_seat_size(seat) ? bp_seat_size(seat) : SMALLEST_TIMED;
}

static size_t after(size_t file, size_t files)
{
    return file + 1 < files ? file + 1 : 0;
}

/* The quick subfiles, which are at least half, take guests in turn. Returns whether a slow one is
 * left with no rank. */
static bool shift_ranks(bp_balance_t *balance, bp_slots_t *slots)
{
    target_t *targets = balance->targets;
    for (size_t file = 0; file < slots->files; file++)
        targets[file].load = 0;
    for (size_t rank = 0; rank < slots->ranks; rank++) {
        bp_seat_t *seat = &slots->seats[rank];
        seat->next_file = bp_file_of(rank, slots->ranks, slots->files);
        targets[seat->next_file].load += expected_size(seat);
    }
    bool deserts = false;
    for (size_t rank = 0, host = 0; rank < slots->ranks; rank++) {
        bp_seat_t *seat = &slots->seats[rank];
        if (!is_slow(balance, seat->next_file))
            continue;
        while (is_slow(balance, host))
            host = after(host, slots->files);
        target_t *from = &targets[seat->next_file], *to = &targets[host];
        uint64_t size = expected_size(seat);
        if ((double)(to->load + size) * to->pace + NOTICEABLE < (double)from->load * from->pace) {
            to->load += size;
            from->load -= size;
            deserts |= !from->load;
            seat->next_file = host;
        }
        host = after(host, slots->files);
    }
    return deserts;
}

void bp_balance_plan(bp_balance_t *balance, bp_slots_t *slots, const weir_bytes_t *timings)
{
    note_step(balance, slots, timings);
    find_paces(balance, slots->files);
    if (bp_balance_wants_probes(balance)) {
        note_probes(balance, slots->files);
        find_paces(balance, slots->files);
    }
    /* The rest shortens only slowly, for a target that looks quick to a probe and then is not. */
    if (shift_ranks(balance, slots)) {
        balance->waited++;
    } else {
        balance->waited = 0;
        balance->rest -= balance->rest > 1;
    }
}

void bp_balance_free(bp_balance_t *balance)
{
    free(balance->targets);
    free(balance->sorted);
}
