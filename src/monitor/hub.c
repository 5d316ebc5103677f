#include "monitor/hub.h"

#include <stdio.h>

#include <weir/session.h>

#include "monitor/metrics.h"
#include "monitor/sums.h"

/* A collector knows its domain only by number. */
static const char *domain_name(hub_t *hub, const char *number)
{
    short_text_t *name = &hub->domains[strtoul(number, NULL, 10) % WEIR_TREE_DOMAINS_MAX];
    weir_session_t *session = NULL;
    const weir_survey_t *survey = NULL;
    bool surveys = !*name->s && hub->surveyed_at != hub->asked_at; /* once for each gathering */
    if (surveys)
        hub->surveyed_at = hub->asked_at;
    if (surveys &&
        weir_session_open(&session, hub->options.session, hub->options.tree) == WEIR_OK &&
        weir_session_survey(session, 5, &survey) == WEIR_OK)
        for (size_t i = 0; i < survey->count; i++)
            snprintf(hub->domains[weir_tree_domain(survey->daemons[i]->id)].s, sizeof name->s, "%s",
                     survey->daemons[i]->domain);
    weir_survey_free(survey);
    weir_session_close(session);
    return *name->s ? name->s : number;
}

static weir_status_t publish(hub_t *hub)
{
    weir_buffer_t out = {0};
    const weir_metrics_t *metrics;
    pthread_mutex_lock(&hub->lock);
    hub_describe(hub, "", "", &out);
    pthread_mutex_unlock(&hub->lock);
    TRY(metrics_from(&out, &metrics));
    weir_status_t status = take_turn(&hub->options, metrics);
    weir_metrics_free(metrics);
    return status;
}

static weir_status_t take_answer(hub_t *hub, const weir_tree_message_t *answer)
{
    hub->is_asking = answer->more;
    if (weir_tree_set_size(answer->from) == 0)
        return WEIR_OK;
    sheet_t sums = {0}, view = {0};
    weir_cursor_t in = weir_cursor(answer->data.data, answer->data.size);
    while (in.left > 0 && !in.failed) {
        char room[KEY_SIZE];
        fields_t key = key_split(weir_cursor_text(&in), room);
        if (is(key.group, "system"))
            key.name = domain_name(hub, key.name);
        sheet_add(&sums, key, weir_cursor_f64(&in));
    }
    const entry_t *lacking = sheet_find(&sums, LACKING_JOBS);
    hub->table_is_wanted |= lacking && lacking->value > 0;
    sums_conclude(&sums, &view);
    bool has_failed = sums.failed || view.failed;
    sheet_free(&sums);

    weir_buffer_t notices = {0};
    uint64_t missing = weir_tree_set_size(answer->missing);
    if (hub->was_stale)
        buffer_print(&notices, "OK the figures are fresh again\n");
    if (missing != hub->missing)
        buffer_print(&notices, "%s collectors missing: %zu\n", missing ? "NOTICE" : "OK",
                     (size_t)missing);
    hub->was_stale = false;
    pthread_mutex_lock(&hub->lock);
    sheet_free(&hub->view);
    hub->view = view;
    alerts_judge(&hub->alerts, &hub->config, &hub->jobs, &hub->view, &notices);
    hub->gathered_at = clock_now();
    hub->time = clock_wall();
    hub->collectors = weir_tree_set_size(answer->from);
    hub->missing = missing;
    pthread_mutex_unlock(&hub->lock);
    notices_send(&hub->config, buffer_contents(&notices));
    weir_buffer_free(&notices);
    return has_failed ? fail_memory() : publish(hub);
}

static weir_status_t ask(hub_t *hub, const pace_t *pace)
{
    weir_buffer_t out = {0};
    weir_buffer_u8(&out, MONITOR_VERSION);
    for (class_t i = 0; i < CLASS_COUNT; i++)
        weir_buffer_f64(&out, pace_of(pace, i));
    weir_buffer_u64(&out, hub->table_number);
    if (hub->table_is_wanted)
        weir_buffer_bytes(&out, hub->table.data, hub->table.size);
    weir_status_t status = weir_buffer_status(&out);
    if (status == WEIR_OK)
        status = weir_tree_ask(hub->nodes.stream, NULL, TAG_GATHER, out.data, out.size, 1, NULL);
    weir_buffer_free(&out);
    hub->asked_at = clock_now();
    hub->is_asking = status == WEIR_OK;
    hub->table_is_wanted &= !hub->is_asking;
    return status == WEIR_TIMEOUT ? WEIR_OK : status;
}

static weir_status_t step(hub_t *hub)
{
    TRY(take_turn(&hub->options, NULL));
    TRY(lookup_advance(hub));
    pthread_mutex_lock(&hub->lock);
    pace_t pace = hub->config.pace;
    bool is_stale = hub->gathered_at > 0 && hub_is_stale(hub);
    pthread_mutex_unlock(&hub->lock);
    if (is_stale && !hub->was_stale) {
        const char notice[] = "UNKNOWN the figures are stale\n";
        notices_send(&hub->config, (weir_bytes_t){notice, strlen(notice)});
        hub->was_stale = true;
        TRY(publish(hub));
    }
    double due = hub->asked_at + (hub->gathered_at == 0 ? MIN(pace.interval, 1) : pace.interval);
    if (!hub->is_asking && clock_now() >= due)
        TRY(ask(hub, &pace));

    const weir_tree_message_t *answer;
    double wait = MIN(hub->is_asking ? 1 : clock_left(due), hub->lookup ? 0.005 : 0.2);
    weir_status_t status = weir_tree_receive(hub->nodes.stream, wait, &answer);
    if (status == WEIR_TIMEOUT) {
        status = hub->desk_status;
        return status == WEIR_OK ? status : fail(status, "the hub has lost the session");
    }
    if (status == WEIR_OK && answer->kind == WEIR_TREE_ANSWER)
        status = take_answer(hub, answer);
    else
        status = status_context(status, "cannot gather the sums");
    weir_tree_release(answer);
    return status;
}

/* Of two hubs that start at once each sees the other, so that at most one goes on. */
static weir_status_t open_desk(hub_t *hub)
{
    uint64_t hubs;
    TRY(link_open(&hub->desk, &hub->options, HUB_SERVICE, WEIR_TREE_BACK, true));
    TRY(link_count_backs(&hub->desk, 60, &hubs));
    return hubs > 1 ? fail(WEIR_BUSY, "this session has a hub already") : WEIR_OK;
}

static weir_status_t serve(hub_t *hub)
{
    TRY(hub_config_read(&hub->config, hub->options.config));
    TRY(notices_check(&hub->config));
    TRY(lookup_advance(hub));
    /* Collectors may hold an earlier hub's table, whose number must not be taken for ours. */
    TRY(io_random(&hub->table_number, sizeof hub->table_number));
    hub->table_is_wanted = true;
    TRY(open_desk(hub));
    TRY(link_open(&hub->nodes, &hub->options, NODES_SERVICE, WEIR_TREE_FRONT, true));
    pthread_t desk;
    TRY(thread_start(&desk, "weir-mon-desk", desk_run, hub));
    weir_status_t status = publish(hub);
    while (status == WEIR_OK)
        status = step(hub);
    hub->is_closing = true;
    pthread_join(desk, NULL);
    return status;
}

weir_status_t weir_monitor_serve(const weir_monitor_options_t *options)
{
    hub_t hub = {.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(sized_adopt(&hub.options, sizeof hub.options, options, "WEIR_MONITOR"));
    weir_status_t status = serve(&hub);
    failure_t failure = {0};
    failure_keep(&failure, status);
    link_close(&hub.desk);
    link_close(&hub.nodes);
    weir_process_free(hub.lookup);
    weir_buffer_free(&hub.table);
    alerts_free(&hub.alerts);
    sheet_free(&hub.view);
    jobs_free(&hub.jobs);
    hub_config_free(&hub.config);
    return failure_raise(&failure);
}
