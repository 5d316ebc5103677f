/* What the actions of `weir mon` share. */
#ifndef WEIR_CLI_MON_H
#define WEIR_CLI_MON_H

#include <stdio.h>
#include <string.h>

#include <weir/monitor.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/support.h"

typedef void format_fn(FILE *out, const weir_metrics_t *metrics);
format_fn write_prometheus;
weir_status_t format_find(const char *name, format_fn **format);

typedef struct mon_job {
    const arguments_t *arguments;
    words_t operands;
    weir_tree_options_t tree;
    weir_monitor_options_t options;
    format_fn *format; /* NULL for a table */
    double timeout, every;
    uint64_t count;
    weir_monitor_t *monitor;
} mon_job_t;

/* A collector or hub ends well with its session, or on a signal, and then says what it has used. */
weir_status_t mon_ended(weir_status_t status, const char *role, double began);

/* These give the exit status. */
int mon_serve(mon_job_t *job);
int mon_status(mon_job_t *job);
int mon_top(mon_job_t *job);
int mon_check(mon_job_t *job);

/* Attaches, unless it has. */
weir_status_t mon_open(mon_job_t *job);
/* Asks the hub for its latest sums. */
weir_status_t mon_fetch(mon_job_t *job, const char *group, const char *name,
                        const weir_metrics_t **metrics);

/* Up to `most` lines, with `bar` in place of each '|'. */
void print_alerts(const char *lines, size_t most, char bar);

/* The number, exactly if it is a counter, and with no exponent. */
typedef struct figure {
    char s[336];
} figure_t;
figure_t figure_of(const weir_metric_t *metric);

/* A place that the hub's metrics go to: FORMAT:FILE or FORMAT:tcp://HOST:PORT. */
typedef struct sink sink_t;
weir_status_t sink_open(sink_t **sink, const char *description);
/* Never waits. It replaces a document that has not begun to go. */
void sink_offer(sink_t *sink, const weir_metrics_t *metrics);
void sink_close(sink_t *sink);

/* For the caller to free. */
char *format_text(format_fn *format, const weir_metrics_t *metrics, size_t *size);

struct addrinfo;
/* Resolves HOST:PORT or [ADDRESS]:PORT. A bare PORT is on loopback. */
weir_status_t address_resolve(const char *text, struct addrinfo **addresses);

#endif
