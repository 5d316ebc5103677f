/* Asking the hub, and the collectors. */
#include <weir/launch.h>

#include "monitor/metrics.h"
#include "monitor/protocol.h"
#include "monitor/sampler.h"
#include "monitor/sums.h"

struct weir_monitor {
    link_t hub, nodes; /* the second is opened by the first query */
    weir_monitor_options_t options;
    weir_tree_options_t tree;
    scratch_t memory;
    uint32_t queries;
};

static weir_status_t open_monitor(weir_monitor_t *monitor, const char *session,
                                  const weir_tree_options_t *options)
{
    monitor->tree = (weir_tree_options_t)WEIR_TREE_OPTIONS_INIT;
    TRY(sized_adopt(&monitor->tree, sizeof monitor->tree, options, "WEIR_TREE_OPTIONS_INIT"));
    monitor->options = (weir_monitor_options_t){.session = session, .tree = &monitor->tree};
    const char **texts[] = {&monitor->options.session, &monitor->tree.state, &monitor->tree.domain};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (*texts[i] && !(*texts[i] = scratch_text(&monitor->memory, *texts[i])))
            return fail_memory();
    return link_open(&monitor->hub, &monitor->options, HUB_SERVICE, WEIR_TREE_FRONT, true);
}

weir_status_t weir_monitor_open(weir_monitor_t **monitor, const char *session,
                                const weir_tree_options_t *options)
{
    if (!(*monitor = calloc(1, sizeof **monitor)))
        return fail_memory();
    weir_status_t status = open_monitor(*monitor, session, options);
    if (status != WEIR_OK) {
        weir_monitor_close(*monitor);
        *monitor = NULL;
    }
    return status;
}

void weir_monitor_close(weir_monitor_t *monitor)
{
    if (monitor) {
        link_close(&monitor->hub);
        link_close(&monitor->nodes);
        scratch_free(&monitor->memory);
        free(monitor);
    }
}

static weir_status_t read_answer(const weir_tree_message_t *answer, const weir_metrics_t **metrics)
{
    if (weir_tree_set_size(answer->from) == 0)
        return fail(WEIR_NOT_FOUND, "the session has no hub; `weir mon serve` is one");
    weir_cursor_t in = message_cursor(answer);
    weir_status_t status = weir_cursor_u8(&in);
    if (in.failed)
        return fail(WEIR_UNSUPPORTED, "the hub is of another version of Weir");
    if (status != WEIR_OK)
        return fail(status, "%s", weir_cursor_text(&in));
    return metrics ? metrics_decode((weir_bytes_t){in.next, in.left}, metrics) : WEIR_OK;
}

static weir_status_t ask_hub(weir_monitor_t *monitor, uint32_t tag, const char *first,
                             const char *second, double timeout, const weir_metrics_t **metrics)
{
    double deadline = clock_deadline(timeout);
    weir_buffer_t out = {0};
    weir_buffer_u8(&out, MONITOR_VERSION);
    weir_buffer_text(&out, first ? first : "");
    weir_buffer_text(&out, second ? second : "");
    uint64_t number = 0;
    weir_status_t status = weir_buffer_status(&out);
    if (status == WEIR_OK)
        status =
            weir_tree_ask(monitor->hub.stream, NULL, tag, out.data, out.size, timeout, &number);
    weir_buffer_free(&out);
    for (bool is_ours = false; status == WEIR_OK && !is_ours;) {
        const weir_tree_message_t *answer;
        status = weir_tree_receive(monitor->hub.stream, clock_left(deadline), &answer);
        is_ours = status == WEIR_OK && answer->number == number;
        if (is_ours)
            status = read_answer(answer, metrics);
        weir_tree_release(answer);
    }
    return status == WEIR_TIMEOUT ? fail(status, "the hub has not answered in time") : status;
}

weir_status_t weir_monitor_set(weir_monitor_t *monitor, const char *settings, double timeout)
{
    return ask_hub(monitor, TAG_SET, settings, NULL, timeout, NULL);
}

weir_status_t weir_monitor_latest(weir_monitor_t *monitor, const char *group, const char *name,
                                  double timeout, const weir_metrics_t **metrics)
{
    *metrics = NULL;
    if (group && !is_among(group, GROUPS))
        return fail(WEIR_INVALID, "'%s' is not one of%.*s", group, (int)strlen(GROUPS) - 1, GROUPS);
    return ask_hub(monitor, TAG_LATEST, group, name, timeout, metrics);
}

weir_status_t weir_monitor_load(weir_monitor_t *monitor, const char *filesystem, double timeout,
                                weir_load_t *load)
{
    if (load->size < sizeof *load)
        return fail(WEIR_INVALID, "the load has no size; make it with WEIR_LOAD_INIT");
    if (filesystem && !*filesystem)
        return fail(WEIR_INVALID, "the file system's name is empty");
    short_text_t host = host_name();
    const char *group = filesystem ? "filesystem" : "host";
    const char *name = filesystem ? filesystem : host.s;
    const weir_metrics_t *metrics;
    TRY(weir_monitor_latest(monitor, group, name, timeout, &metrics));
    bool is_stale = metrics->level == WEIR_LEVEL_UNKNOWN, is_known = metrics->count > 0;
    *load = (weir_load_t){load->size, is_stale ? WEIR_LEVEL_UNKNOWN : WEIR_LEVEL_OK,
                          .age = metrics->age};
    const char *names[] = {filesystem ? "read_bytes" : "disk_read_bytes",
                           filesystem ? "write_bytes" : "disk_write_bytes", "operations", "busy",
                           "cpu"};
    double *figures[] = {&load->read_bytes, &load->write_bytes, &load->operations, &load->busy,
                         &load->cpu};
    for (size_t i = 0; i < metrics->count; i++) {
        const weir_metric_t *row = metrics->items[i];
        load->level = MAX(load->level, row->level);
        for (size_t j = 0; j < COUNT_OF(names); j++)
            if (!*row->job && is(row->metric, names[j]))
                *figures[j] = row->value;
    }
    weir_metrics_free(metrics);
    if (is_stale || is_known)
        return WEIR_OK;
    return fail(WEIR_NOT_FOUND, "no collector reports on the %s '%s'", group, name);
}

typedef struct query {
    sheet_t hosts; /* `count` is 0, or a place in `letters` from 1 */
    ARRAY_OF(const weir_tree_message_t *) letters;
    weir_buffer_t text, out;
} query_t;

static weir_status_t send_query(weir_monitor_t *monitor, query_t *query, const char *hosts,
                                const char *classes, double timeout)
{
    unsigned mask;
    size_t count;
    TRY(classes_parse(classes, &mask));
    TRY(weir_hosts_expand(hosts, &query->text, &count));
    weir_buffer_u8(&query->out, MONITOR_VERSION);
    weir_buffer_u32(&query->out, ++monitor->queries);
    weir_buffer_u32(&query->out, mask);
    for (char *host = (char *)query->text.data; count-- > 0; host += strlen(host) + 1) {
        sheet_at_key(&query->hosts, host);
        weir_buffer_text(&query->out, host);
    }
    if (query->hosts.failed || query->out.failed)
        return fail_memory();
    if (!monitor->nodes.stream) {
        link_close(&monitor->nodes);
        TRY(link_open(&monitor->nodes, &monitor->options, NODES_SERVICE, WEIR_TREE_FRONT, true));
    }
    return weir_tree_send(monitor->nodes.stream, TAG_QUERY, query->out.data, query->out.size,
                          timeout);
}

static weir_status_t hear_hosts(weir_monitor_t *monitor, query_t *query, double deadline)
{
    if (!ARRAY_RESERVE(query->letters, query->hosts.entries.count))
        return fail_memory();
    while (query->letters.count < query->hosts.entries.count) {
        const weir_tree_message_t *letter;
        weir_status_t status =
            weir_tree_hear(monitor->nodes.service, clock_left(deadline), &letter);
        if (status != WEIR_OK)
            return status == WEIR_TIMEOUT ? WEIR_OK : status;
        weir_cursor_t in = message_cursor(letter);
        entry_t *host = sheet_find_key(&query->hosts, weir_cursor_text(&in));
        if (letter->tag == monitor->queries && host && host->count == 0) {
            query->letters.items[query->letters.count++] = letter;
            host->count = query->letters.count;
        } else {
            weir_tree_release(letter);
        }
    }
    return WEIR_OK;
}

static void put_answers(query_t *query)
{
    entry_t **hosts = query->hosts.entries.items;
    size_t count = query->hosts.entries.count;
    weir_metrics_t head = {.time = clock_wall(), .collectors = query->letters.count};
    sheet_sort(&query->hosts);
    weir_buffer_clear(&query->text);
    for (size_t i = 0; i < count; i++)
        if (hosts[i]->count == 0)
            buffer_print(&query->text, "%s%s", head.missing++ ? ", " : "no answer from ",
                         hosts[i]->key);
    weir_buffer_u8(&query->text, 0);
    head.alerts = query->text.failed ? "" : (char *)query->text.data;
    weir_buffer_clear(&query->out);
    metrics_put_head(&query->out, &head);
    for (size_t i = 0; i < count; i++) {
        if (hosts[i]->count == 0)
            continue;
        weir_cursor_t in = message_cursor(query->letters.items[hosts[i]->count - 1]);
        weir_cursor_text(&in);
        buffer_append(&query->out, (weir_bytes_t){in.next, in.left});
    }
}

weir_status_t weir_monitor_query(weir_monitor_t *monitor, const char *hosts, const char *classes,
                                 double timeout, const weir_metrics_t **metrics)
{
    *metrics = NULL;
    query_t query = {0};
    double deadline = clock_deadline(timeout);
    weir_status_t status = send_query(monitor, &query, hosts, classes, timeout);
    if (status == WEIR_OK)
        status = hear_hosts(monitor, &query, deadline);
    if (status == WEIR_OK) {
        put_answers(&query);
        status = metrics_from(&query.out, metrics);
    }
    for (size_t i = 0; i < query.letters.count; i++)
        weir_tree_release(query.letters.items[i]);
    free(query.letters.items);
    sheet_free(&query.hosts);
    weir_buffer_free(&query.text);
    weir_buffer_free(&query.out);
    return status;
}
