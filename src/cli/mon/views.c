/* The hub's sums for people: `status` and `top`. */
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli/mon/mon.h"
#include "cli/table.h"
#include "cli/text.h"

enum { READ, WRITE, OPERATIONS, FULL, CPU, BUSY, FIGURES };

/* A job, a server or the like, or one job's share of one. */
typedef struct subject {
    const weir_metric_t *first;
    double figures[FIGURES], weight;
    bool has[FIGURES];
    weir_level_t level;
    const struct subject *culprit; /* the heaviest of its shares */
} subject_t;

typedef struct view {
    const char *group, *sort;
    size_t limit;
    bool of_shares;
} view_t;

static bool is(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool weighs(const view_t *view, const char *metric)
{
    return view->sort ? is(metric, view->sort)
                      : is(metric, "read_bytes") || is(metric, "write_bytes");
}

static size_t find_subjects(const weir_metrics_t *metrics, const view_t *view, subject_t *subjects)
{
    static const char *const names[] = {"read_bytes", "write_bytes", "operations",
                                        "full",       "cpu",         "busy"};
    size_t count = 0;
    for (size_t i = 0; i < metrics->count; i++) {
        const weir_metric_t *row = metrics->items[i];
        if (!is(row->group, view->group))
            continue;
        if (count == 0 || !is(subjects[count - 1].first->name, row->name) ||
            !is(subjects[count - 1].first->job, row->job))
            subjects[count++].first = row;
        subject_t *subject = &subjects[count - 1];
        subject->level = MAX(subject->level, row->level);
        subject->weight += weighs(view, row->metric) ? row->value : 0;
        for (size_t j = 0; j < FIGURES; j++) {
            subject->has[j] |= is(row->metric, names[j]);
            subject->figures[j] += is(row->metric, names[j]) ? row->value : 0;
        }
    }
    return count;
}

static int heaviest_first(const void *a, const void *b)
{
    const subject_t *left = *(subject_t *const *)a, *right = *(subject_t *const *)b;
    double lead = right->weight - left->weight;
    lead = lead != 0 ? lead : right->figures[OPERATIONS] - left->figures[OPERATIONS];
    return lead != 0 ? (lead > 0) - (lead < 0) : (left > right) - (left < right);
}

static void add_share(table_t *table, const subject_t *subject, size_t figure)
{
    if (subject->has[figure])
        table_cell(table, "%.0f%%", 100 * subject->figures[figure]);
    else
        table_cell(table, "%s", "");
}

static void add_subject(table_t *table, const view_t *view, const subject_t *subject)
{
    table_cell(table, "%s", view->of_shares ? subject->first->job : subject->first->name);
    for (size_t i = READ; i <= WRITE; i++)
        table_cell(table, "%s", size_text((uint64_t)MIN(subject->figures[i], 1e19)).s);
    table_cell(table, "%.0f", subject->figures[OPERATIONS]);
    if (view->of_shares || is(view->group, "job")) {
        table_cell(table, "%s", subject->first->user);
        table_cell(table, "%s", subject->first->project);
    } else if (!is(view->group, "user") && !is(view->group, "project")) {
        bool is_host = is(view->group, "host") || is(view->group, "system");
        const weir_metric_t *job = subject->culprit ? subject->culprit->first : NULL;
        add_share(table, subject, is_host ? CPU : FULL);
        if (job)
            table_cell(table, *job->user ? "%s (%s)" : "%s", job->job, job->user);
        else
            add_share(table, subject, BUSY);
    }
    table_cell(table, "%s", subject->level ? weir_level_name(subject->level) : "");
}

static void print_table(const weir_metrics_t *metrics, view_t view)
{
    subject_t *subjects = must(calloc(metrics->count + 1, sizeof *subjects)), *whole = NULL;
    subject_t **shown = must(calloc(metrics->count + 1, sizeof *shown));
    size_t count = 0, found = find_subjects(metrics, &view, subjects);
    for (subject_t *at = subjects; at < subjects + found; at++) {
        if (!*at->first->job)
            whole = at;
        else if (whole && is(whole->first->name, at->first->name) &&
                 (!whole->culprit || heaviest_first(&at, &whole->culprit) < 0))
            whole->culprit = at;
        if ((*at->first->job != 0) == view.of_shares)
            shown[count++] = at;
    }
    qsort(shown, count, sizeof *shown, heaviest_first);

    const char *group = view.of_shares ? "job" : view.group;
    const char *headings[] = {group, "read/s", "write/s", "ops/s", "full", "busiest job", ""};
    if (is(group, "job"))
        headings[4] = "user", headings[5] = "project";
    else if (is(group, "host") || is(group, "system"))
        headings[4] = "cpu", headings[5] = is(group, "host") ? "disk" : "";
    table_t table = {.columns = is(group, "user") || is(group, "project") ? 5 : 7};
    headings[table.columns - 1] = "";
    table_headings(&table, headings);
    for (size_t i = 0; i < MIN(count, view.limit); i++)
        add_subject(&table, &view, shown[i]);
    putchar('\n');
    table_print(&table);
    if (count > view.limit)
        print_line("  and %zu more", count - view.limit);
    free(shown);
    free(subjects);
}

/* Nagios would take what follows a bar for figures. */
void print_alerts(const char *lines, size_t most, char bar)
{
    for (; *lines && most > 0; lines++) {
        putchar(*lines == '|' ? bar : *lines);
        most -= *lines == '\n';
    }
    if (*lines)
        puts("and more");
}

static void print_head(const weir_metrics_t *metrics, size_t most_alerts)
{
    if (metrics->level != WEIR_LEVEL_UNKNOWN)
        print_line("%s: %zu collector%s, %.1f s ago", weir_level_name(metrics->level),
                   (size_t)metrics->collectors, plural(metrics->collectors), metrics->age);
    print_alerts(metrics->alerts, most_alerts, '|');
}

int mon_status(mon_job_t *job)
{
    static const char *const usual[] = {"system", "filesystem", "server"};
    const char *group = flag_value(job->arguments, "by");
    const weir_metrics_t *metrics;
    weir_status_t status = mon_fetch(job, group, flag_value(job->arguments, "name"), &metrics);
    if (status != WEIR_OK)
        return conclude(status);
    if (job->format) {
        job->format(stdout, metrics);
    } else {
        print_head(metrics, SIZE_MAX);
        print_line("%s", metrics->settings);
        for (size_t i = 0; i < (group ? 1 : COUNT_OF(usual)); i++) {
            view_t view = {group ? group : usual[i], .limit = SIZE_MAX};
            size_t at = 0;
            while (at < metrics->count && !is(metrics->items[at]->group, view.group))
                at++;
            if (at < metrics->count)
                print_table(metrics, view);
        }
    }
    weir_metrics_free(metrics);
    return EXIT_SUCCESS;
}

int mon_top(mon_job_t *job)
{
    enum { MOST_ALERTS = 4, OTHER_LINES = MOST_ALERTS + 6 };
    const char *group = flag_value(job->arguments, "by"),
               *name = flag_value(job->arguments, "name");
    view_t view = {group ? group : "job", .sort = flag_value(job->arguments, "sort"), .limit = 20};
    view.of_shares = name && (is(view.group, "server") || is(view.group, "filesystem"));
    bool is_live = isatty(STDOUT_FILENO) && job->count != 1;
    uint64_t count = job->count ? job->count : is_live ? UINT64_MAX : 1;
    for (uint64_t i = 0; i < count; i++) {
        if (i > 0)
            nanosleep(&(struct timespec){(time_t)job->every,
                                         (long)((job->every - (double)(time_t)job->every) * 1e9)},
                      NULL);
        const weir_metrics_t *metrics = NULL;
        weir_status_t status = mon_fetch(job, view.group, name, &metrics);
        /* A live one outlasts a restart of the hub. */
        if (status != WEIR_OK && (i == 0 || (status != WEIR_NOT_FOUND && status != WEIR_TIMEOUT)))
            return conclude(status);
        struct winsize window;
        if (is_live && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
            window.ws_row > OTHER_LINES)
            view.limit = window.ws_row - OTHER_LINES;
        fputs(is_live ? "\033[H\033[J" : i > 0 ? "\n" : "", stdout);
        if (metrics) {
            print_head(metrics, MOST_ALERTS);
            print_table(metrics, view);
        } else {
            print_line("UNKNOWN %s", weir_last_error());
        }
        weir_metrics_free(metrics);
        if (flush_output() != WEIR_OK)
            return conclude(WEIR_IO);
    }
    return EXIT_SUCCESS;
}
