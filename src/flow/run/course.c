#include "flow/run/course.h"

#include <string.h>

static bool is_same(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

uint64_t course_next(const course_t *course)
{
    return course->newest_cause ? course->newest_step + 1 : 0;
}

leg_t course_find(const course_t *course, uint64_t step)
{
    BISECT(after, course->legs.count, course->legs.items[after].step <= step);
    leg_t leg = after > 0 ? course->legs.items[after - 1] : (leg_t){.cause = course->newest_cause};
    leg.index += step - leg.step;
    leg.step = step;
    return leg;
}

/* A new attempt either writes steps again, which then keep their numbers, or adds to them. */
static uint64_t number_among_legs(const course_t *course, const char *location, uint64_t index,
                                  uint64_t cause)
{
    bool is_new = cause > course->newest_cause;
    if (is_new && index == 0)
        return 0;
    for (size_t i = course->legs.count; i-- > 0;) {
        const leg_t *leg = &course->legs.items[i];
        if (!is_same(leg->location, location) ||
            (is_new ? leg->index > index : leg->cause != cause))
            continue;
        if (index < leg->index)
            return NO_STEP;
        uint64_t step = leg->step + (index - leg->index);
        return i + 1 == course->legs.count || step < leg[1].step ? step : course_next(course);
    }
    return course_next(course);
}

uint64_t course_number(const course_t *course, const char *location, uint64_t index, uint64_t cause)
{
    bool has_switched = location || course->legs.count > 0;
    if (has_switched && cause < course->newest_cause)
        return NO_STEP;
    uint64_t step = has_switched ? number_among_legs(course, location, index, cause) : index;
    return cause == course->newest_cause && step <= course->newest_step ? NO_STEP : step;
}

bool course_leads_to(const course_t *course, leg_t leg)
{
    leg_t found = course_find(course, leg.step);
    size_t count = course->legs.count;
    return (count == 0 || course->legs.items[count - 1].step <= leg.step) &&
           found.index == leg.index && is_same(found.location, leg.location);
}

bool course_turn(course_t *course, leg_t leg)
{
    if (course->legs.count == 0 && !ARRAY_PUSH(course->legs, course_find(course, 0)))
        return false;
    while (course->legs.count > 0 && course->legs.items[course->legs.count - 1].step >= leg.step)
        course->legs.count--;
    return ARRAY_PUSH(course->legs, leg);
}

void course_reach(course_t *course, uint64_t step, uint64_t cause)
{
    if (cause < course->newest_cause)
        return;
    course->newest_cause = cause;
    course->newest_step = step;
    if (course->legs.count > 0)
        course->legs.items[course->legs.count - 1].cause = cause;
}
