#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "launch/hosts.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

weir_status_t weir_host_check(const char *name)
{
    size_t length = strspn(name, LETTERS DIGITS "_-.:@%");
    if (length > 0 && length <= WEIR_HOST_NAME_MAX && !name[length] && *name != '-' &&
        !strstr(name, "@-"))
        return WEIR_OK;
    return fail(WEIR_INVALID,
                "'%.100s' is not a host name, which has 1 to %d letters, digits or _-.:@%% and "
                "does not start with -",
                name, WEIR_HOST_NAME_MAX);
}

/* A stretch of text, and then a number unless `width` is 0. */
typedef struct run {
    const char *text;
    size_t length;
    uint64_t first, last;
    int width;
} run_t;

/* One part of a name, which takes each value of each of its runs in turn. */
typedef struct wheel {
    size_t begin, end, run;
    uint64_t step; /* within the run */
} wheel_t;

/* One item of a list, such as rack[1-2]node[01-16,20]*2. */
typedef struct pattern {
    ARRAY_OF(run_t) runs;
    ARRAY_OF(wheel_t) wheels;
    uint64_t names, repeats;
} pattern_t;

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static weir_status_t fail_too_many(void)
{
    return fail(WEIR_INVALID, "the list is over the limit of %d hosts", WEIR_HOSTS_MAX);
}

static weir_status_t read_number(const char **at, uint64_t *number, int *width)
{
    *at = skip_blanks(*at);
    size_t digits = strspn(*at, DIGITS);
    if (digits == 0 || digits > MOST_DIGITS)
        return fail(WEIR_INVALID, "expected a number of 1 to %d digits at '%.20s'", MOST_DIGITS,
                    *at);
    *number = strtoull(*at, NULL, 10);
    *width = digits > 1 && **at == '0' ? (int)digits : 1;
    *at += digits;
    return WEIR_OK;
}

static weir_status_t read_range(const char **at, run_t *run)
{
    TRY(read_number(at, &run->first, &run->width));
    run->last = run->first;
    *at = skip_blanks(*at);
    if (**at != '-')
        return WEIR_OK;
    ++*at;
    int width;
    TRY(read_number(at, &run->last, &width));
    *at = skip_blanks(*at);
    if (run->last < run->first)
        return fail(WEIR_INVALID, "the range %" PRIu64 "-%" PRIu64 " runs backwards", run->first,
                    run->last);
    if (width > 1 && width != run->width)
        return fail(WEIR_INVALID, "the ends of a range are padded differently; write 01-09 or 1-9");
    return WEIR_OK;
}

static weir_status_t read_ranges(const char **at, run_t run, pattern_t *pattern)
{
    uint64_t values = 0;
    do {
        ++*at;
        TRY(read_range(at, &run));
        values += run.last - run.first + 1;
        if (values > WEIR_HOSTS_MAX / pattern->names)
            return fail_too_many();
        if (!ARRAY_PUSH(pattern->runs, run))
            return fail_memory();
    } while (**at == ',');
    if (**at != ']')
        return fail(WEIR_INVALID, "expected a comma or ] at '%.20s'", *at);
    ++*at;
    pattern->names *= values;
    return WEIR_OK;
}

static weir_status_t read_wheel(const char **at, pattern_t *pattern)
{
    size_t begin = pattern->runs.count;
    run_t run = {.text = *at, .length = strcspn(*at, LIST_MARKS)};
    *at += run.length;
    if (**at == '[')
        TRY(read_ranges(at, run, pattern));
    else if (!ARRAY_PUSH(pattern->runs, run))
        return fail_memory();
    wheel_t wheel = {.begin = begin, .end = pattern->runs.count, .run = begin};
    return ARRAY_PUSH(pattern->wheels, wheel) ? WEIR_OK : fail_memory();
}

static weir_status_t read_pattern(const char **at, pattern_t *pattern)
{
    pattern->runs.count = pattern->wheels.count = 0;
    pattern->names = pattern->repeats = 1;
    while (**at == '[' || !strchr(LIST_MARKS, **at))
        TRY(read_wheel(at, pattern));
    if (pattern->wheels.count == 0 || **at == ']')
        return fail(WEIR_INVALID, "there is a stray %c", **at);
    if (*skip_blanks(*at) == '[')
        return fail(WEIR_INVALID, "a space before [ is ambiguous; remove it, or put a comma");
    if (*skip_blanks(*at) != '*')
        return WEIR_OK;
    *at = skip_blanks(*at) + 1;
    int width;
    TRY(read_number(at, &pattern->repeats, &width));
    if (pattern->repeats == 0 || !strchr("," BLANKS, **at))
        return fail(WEIR_INVALID, "* takes a count of 1 or more, as in localhost*16");
    return pattern->repeats > WEIR_HOSTS_MAX ? fail_too_many() : WEIR_OK;
}

static weir_status_t add_name(const pattern_t *pattern, weir_buffer_t *names)
{
    char name[WEIR_HOST_NAME_MAX + MOST_DIGITS + 2] = "";
    size_t length = 0;
    for (size_t i = 0; i < pattern->wheels.count; i++) {
        const wheel_t *wheel = &pattern->wheels.items[i];
        const run_t *run = &pattern->runs.items[wheel->run];
        size_t taken = MIN(run->length, WEIR_HOST_NAME_MAX + 1 - length);
        memcpy(name + length, run->text, taken);
        length += taken;
        if (run->width > 0)
            length += (size_t)snprintf(name + length, sizeof name - length, "%0*" PRIu64,
                                       run->width, run->first + wheel->step);
        if (length > WEIR_HOST_NAME_MAX)
            return fail(WEIR_INVALID, "a name is over the limit of %d bytes", WEIR_HOST_NAME_MAX);
    }
    name[length] = '\0';
    if (has_control_character(name))
        return fail(WEIR_INVALID, "a name holds a control character");
    for (uint64_t i = 0; i < pattern->repeats; i++)
        weir_buffer_raw(names, name, length + 1);
    return weir_buffer_status(names);
}

/* The last wheel turns fastest. */
static void turn(pattern_t *pattern)
{
    for (size_t i = pattern->wheels.count; i-- > 0;) {
        wheel_t *wheel = &pattern->wheels.items[i];
        const run_t *run = &pattern->runs.items[wheel->run];
        if (wheel->step++ < run->last - run->first)
            return;
        bool carry = ++wheel->run == wheel->end;
        wheel->run = carry ? wheel->begin : wheel->run;
        wheel->step = 0;
        if (!carry)
            return;
    }
}

static weir_status_t expand_item(const char **at, pattern_t *pattern, weir_buffer_t *names,
                                 size_t *count)
{
    TRY(read_pattern(at, pattern));
    if (pattern->names * pattern->repeats > WEIR_HOSTS_MAX - *count)
        return fail_too_many();
    for (uint64_t i = 0; i < pattern->names; i++, turn(pattern))
        TRY(add_name(pattern, names));
    *count += pattern->names * pattern->repeats;
    return WEIR_OK;
}

weir_status_t weir_hosts_expand(const char *list, weir_buffer_t *names, size_t *count)
{
    size_t size_before = names->size;
    pattern_t pattern = {0};
    weir_status_t status = WEIR_OK;
    *count = 0;
    while (status == WEIR_OK && *(list += strspn(list, "," BLANKS))) {
        const char *item = list;
        status = status_context(expand_item(&list, &pattern, names, count), "hosts '%.60s'", item);
    }
    free(pattern.runs.items);
    free(pattern.wheels.items);
    if (status != WEIR_OK) {
        names->size = size_before;
        *count = 0;
    }
    return status;
}
