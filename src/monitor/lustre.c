/* Lustre's `stats` files and single values, and LNet's. */
#include <stdio.h>

#include "monitor/reading.h"

enum { COUNTER_NAME_MAX = 60 };

bool is_operation(const char *metric)
{
    static const char names[][12] = {"open",        "close",   "getattr",  "setattr",  "statfs",
                                     "sync",        "punch",   "create",   "destroy",  "mknod",
                                     "link",        "symlink", "unlink",   "mkdir",    "rmdir",
                                     "rename",      "readdir", "getxattr", "setxattr", "listxattr",
                                     "removexattr", "fsync",   "truncate", "flock",    "migrate"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (metric[0] == names[i][0] && metric[1] == names[i][1] && is(metric, names[i]))
            return true;
    return false;
}

static class_t class_of(const reading_t *reading, const char *counter)
{
    if (is(reading->group, "ldlm"))
        return CLASS_LOCK;
    if (is_among(reading->group, " mdc service "))
        return CLASS_RPC;
    if (is_among(counter, " read_bytes write_bytes read write preprw commitrw "))
        return CLASS_IO;
    return is(reading->group, "osc") ? CLASS_RPC : CLASS_META;
}

/* NAME SAMPLES samples [UNIT], and perhaps MIN MAX SUM, and perhaps SUMSQ, which is not needed. */
static bool parse_counter(reading_t *reading, char *line, bool has_operations)
{
    char metric[COUNTER_NAME_MAX + 16];
    size_t length = 0;
    for (; *line && *line != ' ' && *line != '\t' && length < COUNTER_NAME_MAX; line++) {
        char c = ascii_lower(*line);
        metric[length++] = (char)((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : '_');
    }
    metric[length] = 0;
    uint64_t samples, numbers[3];
    if (reading->is_cut || !take_count(&line, &samples) || !after(line, " samples ["))
        return is_among(metric, " snapshot_time start_time elapsed_time ");
    bool is_bytes = after(line, " samples [bytes]");
    if (!(line = strchr(line, ']')))
        return false;
    line++;
    size_t given = take_counts(&line, numbers, 3);
    if (given < 3 && (given > 0 || line[strspn(line, BLANKS)]))
        return false;
    /* A collector keeps only what goes into the sums. */
    bool is_wait = is(metric, "req_waittime");
    if (!reading->is_dump && !is_bytes && !is_wait && !(has_operations && is_operation(metric)))
        return true;
    class_t class = class_of(reading, metric);
    /* Some versions count an OST's statfs twice, in two layers. */
    if (is(reading->group, "obdfilter") &&
        sheet_find(&reading->out[reading->is_dump ? 0 : class],
                   (fields_t){reading->group, reading->name, NULL, metric}))
        length += (size_t)sprintf(metric + length, "_2");
    if (!is_bytes || given)
        put_counter(reading, class, NULL, metric, is_bytes ? numbers[2] : samples);
    stpcpy(metric + length, is_bytes ? "_samples" : "_sum");
    if ((is_bytes || given) && (reading->is_dump || is_wait))
        put_counter(reading, class, NULL, metric, is_bytes ? samples : numbers[2]);
    return true;
}

void parse_stats(reading_t *reading)
{
    bool has_operations = is_among(reading->group, " llite obdfilter mdt ");
    for (char *line; (line = read_line(reading));) {
        while (*line == ' ' || *line == '\t')
            line++;
        if (*line && !parse_counter(reading, line, has_operations))
            complain(reading, "not a whole counter");
    }
}

void parse_value(reading_t *reading)
{
    const char *file = strrchr(reading->path, '/') + 1;
    char *line = read_line(reading);
    uint64_t value;
    if (!line || !take_count(&line, &value) || *words_trim(line))
        complain(reading, "not a number");
    else if (is(file, "lock_count"))
        put_gauge(reading, CLASS_LOCK, "locks", (double)value);
    else
        put_gauge(reading, CLASS_LOAD, file, (double)value);
}

void parse_health(reading_t *reading)
{
    char *line = read_line(reading);
    if (line)
        put_gauge(reading, CLASS_LOAD, "unhealthy", !is(words_trim(line), "healthy"));
    else
        complain(reading, "empty");
}

void parse_lnet(reading_t *reading)
{
    static const char *const names[] = {
        "messages", "most_messages", "errors",         "sent",         "received",     "routed",
        "dropped",  "sent_bytes",    "received_bytes", "routed_bytes", "dropped_bytes"};
    enum { FIRST_COUNTER = 2, FIRST_OF_BYTES = 7 };
    uint64_t numbers[COUNT_OF(names)];
    char *line = read_line(reading);
    if (!line || take_counts(&line, numbers, COUNT_OF(names)) < COUNT_OF(names)) {
        complain(reading, "not LNet's 11 numbers");
        return;
    }
    for (size_t i = 0; i < FIRST_COUNTER; i++)
        put_gauge(reading, CLASS_RPC, names[i], (double)numbers[i]);
    for (size_t i = FIRST_COUNTER; i < COUNT_OF(names); i++)
        put_counter(reading, i < FIRST_OF_BYTES ? CLASS_RPC : CLASS_IO, NULL, names[i], numbers[i]);
}
