/* Lustre's `job_stats`. It looks like YAML, but older versions do not quote an id, whatever is in
 * it, and one such would make a YAML parser refuse the whole file. So it is read line by line. */
#include <stdio.h>

#include "monitor/reading.h"

typedef struct job_entry {
    char id[FIELD_MAX + 1];
    bool is_sound;
    uint64_t bytes[2], operations;
    size_t used_count;
    struct {
        char name[32];
        uint64_t samples;
    } used[48]; /* for a dump, the counters that are not 0 */
} job_entry_t;

static const char *const bytes_names[] = {"read_bytes", "write_bytes"};

static void finish(reading_t *reading, const job_entry_t *job)
{
    if (!job->is_sound)
        return;
    for (size_t i = 0; i < 2; i++)
        put_counter(reading, CLASS_JOB_STATS, job->id, bytes_names[i], job->bytes[i]);
    put_counter(reading, CLASS_JOB_STATS, job->id, "operations", job->operations);
    for (size_t i = 0; i < job->used_count; i++)
        put_counter(reading, CLASS_JOB_STATS, job->id, job->used[i].name, job->used[i].samples);
}

static void begin(job_entry_t *job, char *id)
{
    id = words_trim(id);
    size_t length = strlen(id);
    if (length >= 2 && *id == '"' && id[length - 1] == '"') {
        id[length - 1] = 0;
        id++;
    }
    field_clean(job->id, *id ? id : "(none)");
    job->bytes[0] = job->bytes[1] = job->operations = job->used_count = 0;
    job->is_sound = true;
}

/* NAME: { samples: N, unit: U[, min: N, max: N, sum: N[, sumsq: N[, hist: { ... }]]] } */
static bool parse_counter(const reading_t *reading, job_entry_t *job, char *name)
{
    char *rest = strchr(name, ':');
    if (!rest)
        return false;
    *rest++ = 0;
    size_t length = (size_t)(rest - 1 - name);
    if (length > 5 && is(name + length - 5, "_time"))
        return true;
    uint64_t samples;
    if (!(rest = strchr(rest, '{')) || !after(rest, "{ samples:"))
        return false;
    rest += strlen("{ samples:");
    if (!take_count(&rest, &samples) || !strchr(rest, '}'))
        return false;
    if (samples == 0)
        return true;
    for (size_t i = 0; i < 2; i++)
        if (is(name, bytes_names[i]))
            return (rest = strstr(rest, " sum:")) &&
                   take_count(&(char *){rest + strlen(" sum:")}, &job->bytes[i]);
    job->operations += is_operation(name) ? samples : 0;
    if (reading->is_dump && job->used_count < COUNT_OF(job->used) &&
        length < sizeof job->used->name && strspn(name, "abcdefghijklmnopqrstuvwxyz_") == length) {
        memcpy(job->used[job->used_count].name, name, length + 1);
        job->used[job->used_count++].samples = samples;
    }
    return true;
}

void parse_job_stats(reading_t *reading)
{
    job_entry_t job = {0};
    for (char *line; (line = read_line(reading));) {
        while (*line == ' ')
            line++;
        if (*line == '-' && after(line, "- job_id:")) {
            finish(reading, &job);
            begin(&job, line + strlen("- job_id:"));
        } else if (*line && !(reading->line == 1 && after(line, "job_stats:")) &&
                   !(job.is_sound && parse_counter(reading, &job, line))) {
            complain(reading, "a job's entry is malformed");
            job.is_sound = false;
        }
    }
    if (reading->is_cut)
        complain(reading, "a job's entry is cut short");
    else
        finish(reading, &job);
}
