#include <stdlib.h>

#include "launch/hosts.h"

enum { NUMBERS_TRIED = 4 }; /* of those in a name, from its last */

/* A name, cut around one of its numbers. Without one it is all prefix. */
typedef struct cut {
    const char *name;
    size_t prefix, digits;
    uint64_t value;
} cut_t;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Cuts at the number that has `later` more after it, or else at the first. False in that case. */
static bool cut_name(const char *name, unsigned later, cut_t *cut)
{
    size_t at = strlen(name);
    *cut = (cut_t){.name = name, .prefix = at};
    while (at > 0) {
        size_t end = at;
        while (at > 0 && is_digit(name[at - 1]))
            at--;
        if (at == end) {
            at--;
        } else if (end - at <= MOST_DIGITS) {
            *cut = (cut_t){name, at, end - at, strtoull(name + at, NULL, 10)};
            if (later-- == 0)
                return true;
        }
    }
    return false;
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static const char *suffix(const cut_t *cut)
{
    return cut->name + cut->prefix + cut->digits;
}

/* 0 for names that can share a pair of brackets. */
static int compare_families(const cut_t *a, const cut_t *b)
{
    int order = memcmp(a->name, b->name, MIN(a->prefix, b->prefix));
    order = order ? order : compare_numbers(a->prefix, b->prefix);
    order = order ? order : compare_numbers(a->digits > 0, b->digits > 0);
    return order ? order : strcmp(suffix(a), suffix(b));
}

static int compare_cuts(const void *left, const void *right)
{
    const cut_t *a = left, *b = right;
    int order = compare_families(a, b);
    order = order ? order : compare_numbers(a->digits, b->digits);
    return order ? order : compare_numbers(a->value, b->value);
}

/* Returns how many differ. */
static size_t sort_cuts(cut_t *cuts, size_t count)
{
    qsort(cuts, count, sizeof *cuts, compare_cuts);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || compare_cuts(&cuts[kept - 1], &cuts[i]) != 0)
            cuts[kept++] = cuts[i];
    return kept;
}

/* A range pads its numbers to the width of its first. */
static bool continues(const cut_t *last, const cut_t *next)
{
    return next->value == last->value + 1 &&
           (next->digits == last->digits || next->name[next->prefix] != '0');
}

static void add_number(const cut_t *cut, weir_buffer_t *out)
{
    weir_buffer_raw(out, cut->name + cut->prefix, cut->digits);
}

static void add_family(const cut_t *cuts, size_t count, weir_buffer_t *out)
{
    if (count == 1) {
        weir_buffer_raw(out, cuts->name, strlen(cuts->name));
        return;
    }
    buffer_append(out, (weir_bytes_t){cuts->name, cuts->prefix});
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && continues(&cuts[last], &cuts[last + 1]))
            last++;
        weir_buffer_u8(out, first == 0 ? '[' : ',');
        add_number(&cuts[first], out);
        if (last > first) {
            weir_buffer_u8(out, '-');
            add_number(&cuts[last], out);
        }
    }
    weir_buffer_u8(out, ']');
    buffer_append(out, (weir_bytes_t){suffix(cuts), strlen(suffix(cuts))});
}

static void add_families(const cut_t *cuts, size_t count, weir_buffer_t *out)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_families(&cuts[first], &cuts[end]) == 0)
            end++;
        if (first > 0)
            weir_buffer_u8(out, ',');
        add_family(cuts + first, end - first, out);
    }
    weir_buffer_u8(out, 0);
}

static weir_status_t check_names(const char *const *names, size_t count)
{
    if (count > WEIR_HOSTS_MAX)
        return fail(WEIR_INVALID, "%zu hosts are over the limit of %d", count, WEIR_HOSTS_MAX);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(names[i], LIST_MARKS);
        if (length == 0 || length > WEIR_HOST_NAME_MAX || names[i][length] ||
            has_control_character(names[i]))
            return fail(WEIR_INVALID,
                        "'%.100s' cannot stand in a list of hosts, whose names have 1 to %d bytes "
                        "and no blank, comma, bracket or *",
                        names[i], WEIR_HOST_NAME_MAX);
    }
    return WEIR_OK;
}

weir_status_t weir_hosts_fold(const char *const *names, size_t count, weir_buffer_t *list)
{
    TRY(check_names(names, count));
    cut_t *cuts = calloc(count + 1, sizeof *cuts);
    if (!cuts)
        return fail_memory();
    size_t start = list->size, best = SIZE_MAX;
    for (unsigned later = 0; later < NUMBERS_TRIED; later++) {
        bool new_cut = later == 0;
        for (size_t i = 0; i < count; i++)
            new_cut |= cut_name(names[i], later, &cuts[i]);
        if (!new_cut)
            break;
        size_t trial = list->size;
        add_families(cuts, sort_cuts(cuts, count), list);
        if (list->failed)
            break;
        if (list->size - trial < best) {
            best = list->size - trial;
            memmove(list->data + start, list->data + trial, best);
        }
        list->size = start + best;
    }
    free(cuts);
    return weir_buffer_status(list);
}
