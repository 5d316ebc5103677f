#include "array/meter.h"

#include <math.h>
#include <string.h>

/* So that a run that is killed, as at the end of its allocation, leaves a profile too. */
#define REPORT_INTERVAL 30.0

static void add_rank(weir_profile_t *profile, weir_bytes_t part)
{
    reading_t reading;
    memcpy(&reading, part.data, sizeof reading);
    profile->bytes += reading.bytes;
    for (int i = 0; i < PHASE_COUNT; i++) {
        weir_phase_t *phase = profile_phase(profile, i);
        phase->most = fmax(phase->most, reading.seconds[i]);
        phase->mean += reading.seconds[i] / profile->ranks;
    }
}

weir_status_t meter_report(meter_t *meter, const group_t *group, uint64_t commits)
{
    gathered_t all = {0};
    weir_status_t status =
        group_gather(group, (weir_bytes_t){&meter->mine, sizeof meter->mine}, &all);
    double now = clock_now();
    meter->next_report = now + REPORT_INTERVAL;
    if (status == WEIR_OK && group->rank == 0) {
        weir_profile_t *profile = &meter->report.profile;
        *profile = (weir_profile_t){
            .commits = commits, .ranks = group->ranks, .elapsed = now - meter->began};
        for (int rank = 0; rank < group->ranks; rank++)
            add_rank(profile, all.parts[rank]);
    }
    gathered_free(&all);
    return status;
}
