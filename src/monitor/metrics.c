#include "monitor/metrics.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

const char *weir_level_name(weir_level_t level)
{
    static const char *const names[] = {"OK", "NOTICE", "CRITICAL", "UNKNOWN"};
    return names[MIN((unsigned)level, WEIR_LEVEL_UNKNOWN)];
}

short_text_t host_name(void)
{
    short_text_t name = {""};
    gethostname(name.s, sizeof name.s - 1);
    name.s[strcspn(name.s, ".")] = 0;
    return name;
}

void metrics_put_head(weir_buffer_t *out, const weir_metrics_t *head)
{
    weir_buffer_f64(out, head->time);
    weir_buffer_f64(out, head->age);
    weir_buffer_u8(out, (uint8_t)head->level);
    weir_buffer_varint(out, head->collectors);
    weir_buffer_varint(out, head->missing);
    weir_buffer_text(out, head->alerts ? head->alerts : "");
    weir_buffer_text(out, head->settings ? head->settings : "");
}

void metrics_put_row(weir_buffer_t *out, const entry_t *entry, const char *host, const char *user,
                     const char *project)
{
    char room[KEY_SIZE];
    fields_t key = key_split(entry->key, room);
    const char *texts[] = {key.group, key.name, key.job, key.metric, host, user, project};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        weir_buffer_text(out, texts[i]);
    weir_buffer_u8(out, (uint8_t)entry->kind);
    weir_buffer_u8(out, (uint8_t)entry->level);
    if (entry->kind == WEIR_METRIC_COUNTER)
        weir_buffer_u64(out, entry->count);
    else
        weir_buffer_f64(out, entry->value);
}

static void take_head(weir_cursor_t *in, weir_metrics_t *head)
{
    head->time = weir_cursor_f64(in);
    head->age = weir_cursor_f64(in);
    head->level = weir_cursor_u8(in) & 3;
    head->collectors = weir_cursor_varint(in);
    head->missing = weir_cursor_varint(in);
    head->alerts = weir_cursor_text(in);
    head->settings = weir_cursor_text(in);
}

static void take_row(weir_cursor_t *in, weir_metric_t *row)
{
    const char **texts[] = {&row->group, &row->name, &row->job,    &row->metric,
                            &row->host,  &row->user, &row->project};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = weir_cursor_text(in);
    row->kind = weir_cursor_u8(in);
    row->level = weir_cursor_u8(in) & 3;
    row->count = row->kind == WEIR_METRIC_COUNTER ? weir_cursor_u64(in) : 0;
    row->value = row->kind == WEIR_METRIC_COUNTER ? (double)row->count : weir_cursor_f64(in);
    in->failed |= row->kind > WEIR_METRIC_RATE;
}

weir_status_t metrics_decode(weir_bytes_t bytes, const weir_metrics_t **metrics)
{
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    size_t count = 0;
    take_head(&in, &(weir_metrics_t){0});
    for (; in.left > 0 && !in.failed; count++)
        take_row(&in, &(weir_metric_t){0});
    if (in.failed)
        return fail(WEIR_CORRUPT, "the metrics are damaged");
    /* One block holds the head, the rows, the pointers to them, and their texts. */
    weir_metrics_t *head =
        malloc(sizeof *head + count * (sizeof(weir_metric_t) + sizeof(void *)) + bytes.size);
    if (!head)
        return fail_memory();
    weir_metric_t *rows = (weir_metric_t *)(head + 1);
    const weir_metric_t **items = (const weir_metric_t **)(rows + count);
    *head = (weir_metrics_t){.items = items, .count = count};
    in = weir_cursor(memcpy(items + count, bytes.data, bytes.size), bytes.size);
    take_head(&in, head);
    for (size_t i = 0; i < count; i++) {
        take_row(&in, &rows[i]);
        items[i] = &rows[i];
    }
    *metrics = head;
    return WEIR_OK;
}

weir_status_t metrics_from(weir_buffer_t *buffer, const weir_metrics_t **metrics)
{
    weir_status_t status =
        buffer->failed ? fail_memory() : metrics_decode(buffer_contents(buffer), metrics);
    weir_buffer_free(buffer);
    return status;
}

void weir_metrics_free(const weir_metrics_t *metrics)
{
    free((void *)metrics);
}
