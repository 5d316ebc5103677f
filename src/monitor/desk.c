/* What the hub tells its clients. */
#include "monitor/hub.h"
#include "monitor/metrics.h"

bool hub_is_stale(const hub_t *hub)
{
    return hub->gathered_at == 0 || clock_now() - hub->gathered_at > pace_stale(&hub->config.pace);
}

static void put_head(const hub_t *hub, bool is_stale, weir_buffer_t *out)
{
    short_text_t settings = pace_text(&hub->config.pace);
    weir_metrics_t head = {.time = hub->time,
                           .level = WEIR_LEVEL_UNKNOWN,
                           .age = hub->gathered_at == 0 ? 0 : clock_now() - hub->gathered_at,
                           .settings = settings.s};
    weir_buffer_t lines = {0};
    if (hub->gathered_at == 0) {
        buffer_print(&lines, "UNKNOWN no collector has answered yet\n");
    } else if (is_stale) {
        buffer_print(&lines, "UNKNOWN the figures are stale: %.1f s old\n", head.age);
    } else {
        head.collectors = hub->collectors;
        head.missing = hub->missing;
        head.level = MAX(hub->alerts.level, hub->missing ? WEIR_LEVEL_NOTICE : WEIR_LEVEL_OK);
        buffer_append(&lines, buffer_contents(&hub->alerts.lines));
        if (hub->missing)
            buffer_print(&lines, "NOTICE collectors missing: %zu\n", (size_t)hub->missing);
    }
    weir_buffer_u8(&lines, 0);
    head.alerts = lines.failed ? "" : (char *)lines.data;
    metrics_put_head(out, &head);
    weir_buffer_free(&lines);
}

void hub_describe(const hub_t *hub, const char *group, const char *name, weir_buffer_t *out)
{
    bool is_stale = hub_is_stale(hub);
    put_head(hub, is_stale, out);
    if (is_stale)
        return;
    /* The view is sorted, so a group's rows, and a name's, are those with one beginning. */
    char prefix[KEY_SIZE], room[KEY_SIZE], *end = field_clean(prefix, group);
    if (*group && *name)
        end = field_clean(stpcpy(end, "\t"), name);
    stpcpy(end, *group ? "\t" : "");
    entry_t **entries = hub->view.entries.items;
    size_t at = 0;
    for (size_t limit = hub->view.entries.count; at < limit;) {
        size_t middle = at + (limit - at) / 2;
        if (strcmp(entries[middle]->key, prefix) < 0)
            at = middle + 1;
        else
            limit = middle;
    }
    for (; at < hub->view.entries.count && after(entries[at]->key, prefix); at++) {
        fields_t key = key_split(entries[at]->key, room);
        const job_t *job = jobs_find(&hub->jobs, is(key.group, "job") ? key.name : key.job);
        if (!*name || is(key.name, name))
            metrics_put_row(out, entries[at], "", job ? job->user : "", job ? job->project : "");
    }
}

/* Begins an answer anew. */
static void put_outcome(weir_buffer_t *out, weir_status_t status)
{
    weir_buffer_clear(out);
    weir_buffer_u8(out, MONITOR_VERSION);
    weir_buffer_u8(out, (uint8_t)status);
    if (status != WEIR_OK)
        weir_buffer_text(out, weir_last_error());
}

static void answer(hub_t *hub, const weir_tree_message_t *question)
{
    weir_cursor_t in = message_cursor(question);
    const char *first = weir_cursor_text(&in), *second = weir_cursor_text(&in);
    weir_buffer_t out = {0};
    weir_status_t status = WEIR_OK;
    pthread_mutex_lock(&hub->lock);
    if (in.failed || (question->tag != TAG_SET && question->tag != TAG_LATEST))
        status = fail(WEIR_UNSUPPORTED, "the hub is of another version of Weir");
    else if (question->tag == TAG_SET)
        status = pace_change(&hub->config.pace, first);
    put_outcome(&out, status);
    if (status == WEIR_OK && question->tag == TAG_LATEST)
        hub_describe(hub, first, second, &out);
    pthread_mutex_unlock(&hub->lock);
    if (out.size > WEIR_TREE_BUFFER_MAX)
        put_outcome(&out, fail(WEIR_FULL, "the figures take over %s; ask for one group or name",
                               size_text(WEIR_TREE_BUFFER_MAX).s));
    if (out.failed || weir_tree_reply(hub->desk.stream, question, out.data, out.size) != WEIR_OK)
        weir_tree_decline(hub->desk.stream, question);
    weir_buffer_free(&out);
}

void *desk_run(void *argument)
{
    hub_t *hub = argument;
    weir_status_t status = WEIR_OK;
    while (!hub->is_closing && (status == WEIR_OK || status == WEIR_TIMEOUT)) {
        const weir_tree_message_t *question;
        status = weir_tree_receive(hub->desk.stream, 0.2, &question);
        if (status == WEIR_OK && question->kind == WEIR_TREE_QUESTION)
            answer(hub, question);
        weir_tree_release(question);
    }
    if (!hub->is_closing)
        hub->desk_status = status;
    return NULL;
}
