#include "monitor/reading.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_WARNINGS = 1000, KEPT_OF_A_LONG_LINE = 1024 };

void complain(reading_t *reading, const char *what)
{
    sheet_t *warned = &reading->sampler->warned;
    if (warned->entries.count >= MOST_WARNINGS || sheet_find_key(warned, reading->path))
        return;
    sheet_at_key(warned, reading->path);
    if (reading->line)
        log_warning("%s:%zu: %s; that is left out", reading->path, reading->line, what);
    else
        log_warning("%s: %s; it is left out", reading->path, what);
}

char *read_line(reading_t *reading)
{
    char *text = reading->sampler->text, *end;
    const size_t room = sizeof reading->sampler->text - 1;
    while (!(end = memchr(text + reading->start, '\n', reading->end - reading->start))) {
        size_t held = reading->end - reading->start;
        if (reading->has_ended)
            return NULL;
        memmove(text, text + reading->start, held);
        reading->start = 0;
        /* A line that is too long loses its middle. The mark spoils a number that is cut. */
        if (held == room) {
            held = KEPT_OF_A_LONG_LINE;
            text[held++] = '?';
        }
        ssize_t got = pread(reading->fd, text + held, room - held, reading->offset);
        reading->offset += MAX(got, 0);
        if (got < 0 && !is(reading->group, "process"))
            complain(reading, strerror(errno));
        reading->end = held + (size_t)MAX(got, 0);
        reading->has_ended = got <= 0;
        reading->is_cut = got <= 0 && held > 0;
        if (reading->is_cut)
            text[reading->end++] = '\n';
    }
    char *line = text + reading->start;
    reading->start = (size_t)(end + 1 - text);
    reading->line++;
    end[end > line && end[-1] == '\r' ? -1 : 0] = 0;
    return reading->line == 1 && after(line, "\xef\xbb\xbf") ? line + 3 : line;
}

bool take_count(char **text, uint64_t *count)
{
    char *at = *text;
    while (*at == ' ' || *at == '\t')
        at++;
    const char *first = at;
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return false;
    if (at == first || (*at && *at != ' ' && *at != '\t' && *at != ',' && *at != '}'))
        return false;
    *text = at;
    *count = number;
    return true;
}

size_t take_counts(char **text, uint64_t *counts, size_t most)
{
    size_t taken = 0;
    while (taken < most && take_count(text, &counts[taken]))
        taken++;
    return taken;
}

static entry_t *place(reading_t *reading, class_t class, const char *job, const char *metric)
{
    if (!(reading->classes >> class & 1))
        return NULL;
    return sheet_at(&reading->out[reading->is_dump ? 0 : class],
                    (fields_t){reading->group, reading->name, job, metric});
}

void put_counter(reading_t *reading, class_t class, const char *job, const char *metric,
                 uint64_t count)
{
    entry_t *entry = place(reading, class, job, metric);
    if (entry) {
        entry->kind = WEIR_METRIC_COUNTER;
        entry->count += count;
        entry->read_at = reading->at;
    }
}

void put_gauge(reading_t *reading, class_t class, const char *metric, double value)
{
    entry_t *entry = place(reading, class, NULL, metric);
    if (entry)
        entry->value = value;
}
