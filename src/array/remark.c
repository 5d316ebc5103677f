#include "array/remark.h"

#include <limits.h>

weir_phase_t *profile_phase(weir_profile_t *profile, int phase)
{
    weir_phase_t *phases[PHASE_COUNT] = {&profile->open, &profile->write, &profile->wait,
                                         &profile->commit, &profile->blocked};
    return phases[phase];
}

void remark_encode(const remark_t *remark, weir_buffer_t *out)
{
    weir_profile_t profile = remark->profile;
    weir_buffer_u64(out, remark->run);
    weir_buffer_u64(out, profile.first_step);
    weir_buffer_u64(out, profile.end_step);
    weir_buffer_u64(out, profile.commits);
    weir_buffer_u64(out, profile.bytes);
    weir_buffer_u32(out, (uint32_t)profile.ranks);
    weir_buffer_u8(out, profile.closed);
    weir_buffer_f64(out, profile.elapsed);
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        weir_buffer_f64(out, profile_phase(&profile, phase)->most);
        weir_buffer_f64(out, profile_phase(&profile, phase)->mean);
    }
    route_encode(&remark->route, out);
}

weir_status_t remark_decode(weir_bytes_t bytes, remark_t *remark)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    weir_profile_t *profile = &remark->profile;
    remark->run = weir_cursor_u64(&in);
    profile->first_step = weir_cursor_u64(&in);
    profile->end_step = weir_cursor_u64(&in);
    profile->commits = weir_cursor_u64(&in);
    profile->bytes = weir_cursor_u64(&in);
    profile->ranks = (int)(weir_cursor_u32(&in) & INT_MAX);
    profile->closed = weir_cursor_u8(&in);
    profile->elapsed = weir_cursor_f64(&in);
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        profile_phase(profile, phase)->most = weir_cursor_f64(&in);
        profile_phase(profile, phase)->mean = weir_cursor_f64(&in);
    }
    remark->route = route_decode(&in);
    return in.failed ? fail(WEIR_CORRUPT, "a writer's remark is malformed") : WEIR_OK;
}

weir_status_t remark_next(weir_cursor_t *list, remark_t *remark)
{
    return remark_decode(weir_cursor_bytes(list), remark);
}
