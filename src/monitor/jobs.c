#include "monitor/jobs.h"

#include <ctype.h>

#include <weir/launch.h>

#include "monitor/metrics.h"

static void put_job(weir_buffer_t *table, job_t job, const char *hosts)
{
    const char *texts[] = {job.id, job.user, job.project};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char clean[FIELD_MAX + 1];
        field_clean(clean, texts[i]);
        weir_buffer_text(table, is(clean, "(null)") ? "" : clean);
    }
    weir_buffer_text(table, hosts);
}

void table_from_squeue(char *text, weir_buffer_t *table)
{
    bool has_warned = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (!*(line = words_trim(line)))
            continue;
        char *parts[4] = {0};
        for (size_t i = 0; i < COUNT_OF(parts) && line; i++)
            parts[i] = words_trim(strsep(&line, "|"));
        if (parts[3]) {
            put_job(table, (job_t){parts[0], parts[1], parts[2]}, parts[3]);
        } else if (!has_warned) {
            log_warning("the job '%.40s' is left out: expected ID|USER|PROJECT|HOSTS", parts[0]);
            has_warned = true;
        }
    }
}

/* Copies the word after `label`, if the line has it. */
static void take_word(const char *line, const char *label, char word[FIELD_MAX + 1])
{
    const char *at = strstr(line, label);
    if (at) {
        at += strlen(label);
        *(char *)mempcpy(word, at, MIN(strcspn(at, ", \t\r"), FIELD_MAX)) = 0;
    }
}

/* A Cray names a node for its number: "20-23,40" is nid[00020-00023],nid[00040-00040]. */
static void add_nodes(weir_buffer_t *hosts, char *list)
{
    while (isdigit((unsigned char)*list)) {
        unsigned long first = strtoul(list, &list, 10);
        unsigned long last = *list == '-' ? strtoul(list + 1, &list, 10) : first;
        buffer_print(hosts, "%snid[%05lu-%05lu]", hosts->size ? "," : "", first, last);
        list += *list == ',';
    }
}

void table_from_apstat(char *text, weir_buffer_t *table)
{
    struct {
        char id[FIELD_MAX + 1], user[FIELD_MAX + 1], project[FIELD_MAX + 1];
    } job = {0};
    char nodes[FIELD_MAX + 1], last_nodes[FIELD_MAX + 1] = "";
    weir_buffer_t hosts = {0};
    for (bool is_last = false; !is_last;) {
        char *line = strsep(&text, "\n");
        is_last = !line;
        if (is_last || strstr(line, "]: apid ")) {
            weir_buffer_u8(&hosts, 0);
            if (*job.id && !hosts.failed)
                put_job(table, (job_t){job.id, job.user, job.project}, (char *)hosts.data);
            memset(&job, 0, sizeof job);
            weir_buffer_clear(&hosts);
            *last_nodes = 0;
        }
        if (is_last || strstr(line, "Cmd["))
            continue;
        take_word(line, "]: apid ", job.id);
        take_word(line, "Batch System ID = ", job.id);
        take_word(line, ", user ", job.user);
        take_word(line, ", account ", job.project);
        char *list = strstr(line, "Placement list: ");
        if (list)
            add_nodes(&hosts, list + strlen("Placement list: "));
        /* Or there is a line for each process. */
        *nodes = 0;
        take_word(line, ", nid ", nodes);
        if (*nodes && !is(nodes, last_nodes))
            add_nodes(&hosts, memcpy(last_nodes, nodes, sizeof nodes));
    }
    weir_buffer_free(&hosts);
}

static bool has_host(const char *list, const char *host)
{
    weir_buffer_t names = {0};
    size_t count = 0;
    bool has = false;
    if (*list && weir_hosts_expand(list, &names, &count) == WEIR_OK)
        for (char *name = (char *)names.data; count-- > 0 && !has; name += strlen(name) + 1)
            has = after(name, host) && strchr(".", name[strlen(host)]);
    weir_buffer_free(&names);
    return has;
}

weir_status_t jobs_load(jobs_t *jobs, weir_bytes_t table, const char *host)
{
    jobs_free(jobs);
    if (table.size == 0)
        return WEIR_OK;
    const void *copy = scratch_copy(&jobs->memory, table.data, table.size);
    if (!copy)
        return fail_memory();
    bool is_shared = false;
    for (weir_cursor_t in = weir_cursor(copy, table.size); in.left > 0 && !in.failed;) {
        job_t *job = scratch_take(&jobs->memory, sizeof *job);
        if (!job)
            return fail_memory();
        job->id = weir_cursor_text(&in);
        job->user = weir_cursor_text(&in);
        job->project = weir_cursor_text(&in);
        const char *hosts = weir_cursor_text(&in);
        TRY(names_set(&jobs->by_id, job->id, job));
        if (host && has_host(hosts, host)) {
            is_shared |= jobs->alone && !is(jobs->alone->id, job->id);
            jobs->alone = is_shared ? NULL : job;
        }
    }
    return WEIR_OK;
}

void jobs_free(jobs_t *jobs)
{
    names_free(&jobs->by_id);
    scratch_free(&jobs->memory);
    *jobs = (jobs_t){0};
}

const job_t *jobs_find(const jobs_t *jobs, const char *id)
{
    const job_t *job = names_find(&jobs->by_id, id);
    if (job)
        return job;
    char stem[FIELD_MAX + 1];
    *(char *)mempcpy(stem, id, MIN(strcspn(id, ".:"), FIELD_MAX)) = 0;
    return names_find(&jobs->by_id, stem);
}
