#include "schedule.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static weir_status_t read_chance(const tap_host_t *host, const char *key, const char *text,
                                 double *chance)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return host->fail(WEIR_NO_MEMORY, "out of memory");
    char *end;
    *chance = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end != text && *end == '%') {
        *chance /= 100;
        end++;
    }
    if (end != text && !*end && *chance >= 0 && *chance <= 1)
        return WEIR_OK;
    return host->fail(WEIR_INVALID, "%s='%.100s': expected a chance from 0 to 1, as 0.1 or 10%%",
                      key, text);
}

weir_status_t schedule_prepare(schedule_t *schedule, const tap_host_t *host)
{
    double *chances = schedule->chances;
    weir_status_t status = read_chance(host, "cut", schedule->cut, &chances[TAP_CUT]);
    if (status == WEIR_OK)
        status = read_chance(host, "drop", schedule->drop, &chances[TAP_DROP]);
    if (status != WEIR_OK)
        return status;
    if (schedule->delay == 0 && schedule->delay_chance)
        return host->fail(WEIR_INVALID, "delay_chance needs a delay, such as delay=10ms");
    chances[TAP_DELAY] = schedule->delay != 0;
    return schedule->delay_chance
               ? read_chance(host, "delay_chance", schedule->delay_chance, &chances[TAP_DELAY])
               : WEIR_OK;
}

static bool matches(const char *patterns, const char *label)
{
    for (const char *next = patterns; *next;) {
        char pattern[512];
        size_t length = strcspn(next, "|");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, next);
        if (fnmatch(pattern, label, FNM_CASEFOLD) == 0)
            return true;
        next += length + (next[length] == '|');
    }
    return false;
}

static bool is_chosen(const schedule_t *schedule, const tap_frame_t *frame, const char *label)
{
    /* By default, only what the program caused: the rest depends on timing, which no seed fixes. */
    static const char upkeep[] = "hello|proof|fabric|kind|connect|accept|reject|heartbeat|close|"
                                 "ring-*|doorbell|window|revoke|release|padding";
    if (schedule->direction == (frame->outgoing ? DIRECTION_IN : DIRECTION_OUT))
        return false;
    return schedule->match ? matches(schedule->match, label) : !matches(upkeep, label);
}

/* Without any other frame, the two sides would disagree on which bytes belong where. */
static bool may_apply(tap_action_t action, const tap_frame_t *frame)
{
    if (action == TAP_DROP)
        return matches("message|datagram|heartbeat", frame->kind);
    return action == TAP_CUT || strcmp(frame->kind, "datagram") != 0;
}

/* A step of SplitMix64. */
static uint64_t mix(uint64_t state, uint64_t value)
{
    state += (value + 1) * 0x9e3779b97f4a7c15;
    state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
    state = (state ^ state >> 27) * 0x94d049bb133111eb;
    return state ^ state >> 31;
}

tap_verdict_t schedule_next(schedule_t *schedule, uint64_t connection, uint64_t *matched,
                            const tap_frame_t *frame, const char *label)
{
    if (schedule->faults == 0 || !is_chosen(schedule, frame, label) ||
        ++*matched <= schedule->after)
        return (tap_verdict_t){TAP_PASS, 0};
    /* A function of the frame's position alone, so that other traffic cannot shift it. */
    uint64_t position = mix(mix(mix(schedule->seed, connection), frame->outgoing), *matched);
    for (tap_action_t action = TAP_CUT; action != TAP_PASS; action--) {
        double draw = (double)(mix(position, action) >> 11) * 0x1p-53;
        if (draw < schedule->chances[action] && may_apply(action, frame)) {
            schedule->faults--;
            return (tap_verdict_t){action, schedule->delay};
        }
    }
    return (tap_verdict_t){TAP_PASS, 0};
}
