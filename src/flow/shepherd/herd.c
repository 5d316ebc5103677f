#include "flow/shepherd/herd.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "flow/provenance/places.h"

enum { NOT_STARTED = 127, MANY_CHILDREN = 150 };

/* If the disk is full and the runner is gone too, the task counts as lost and runs again. */
static void report(herd_t *herd, ending_t ending)
{
    ending.time = clock_wall();
    weir_buffer_t *record = journal_begin(&herd->endings, 0);
    size_t start = record->size;
    ending_encode(record, &ending);
    journal_end(&herd->endings);
    size_t size = record->size - start;
    (void)journal_write(&herd->endings);
    if (herd->runner && !record->failed)
        (void)weir_rpc_notify(herd->runner, TELL_ENDED, record->data + start, size);
}

static void report_not_started(herd_t *herd, const order_t *order)
{
    FILE *log = order->launch.log ? fopen(order->launch.log, "ae") : NULL;
    if (log) {
        fprintf(log, "weir: %s\n", weir_last_error());
        fclose(log);
    }
    report(herd, (ending_t){order->id, OUTCOME_FAILED, {.code = NOT_STARTED}, 0});
}

/* Tasks inherit the limit, so it is left alone until it could matter. */
static void allow_more_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static weir_status_t watch(herd_t *herd, child_t *child, const weir_process_t *process)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = child};
    if (epoll_ctl(herd->poller, EPOLL_CTL_ADD, weir_process_descriptor(process), &event))
        return fail_errno("cannot watch the program");
    return WEIR_OK;
}

/* Freeing it kills what it has left in its process group. */
static void let_go(herd_t *herd, weir_process_t *process)
{
    epoll_ctl(herd->poller, EPOLL_CTL_DEL, weir_process_descriptor(process), NULL);
    weir_process_free(process);
}

static weir_status_t launch(herd_t *herd, const order_t *order, child_t *child)
{
    if (!child || !ARRAY_RESERVE(herd->children, herd->children.count + 1))
        return fail_memory();
    if (herd->children.count == MANY_CHILDREN)
        allow_more_descriptors();
    if (order->has_tunnel)
        TRY(tunnel_open(&child->tunnel, &herd->relay, herd->poller, order));
    TRY(child->tunnel ? tunnel_launch(child->tunnel, &child->process)
                      : weir_launch(&child->process, &order->launch));
    TRY(watch(herd, child, child->process));
    child->id = order->id;
    child->grace = order->grace;
    child->deadline = clock_deadline(order->time_limit);
    child->position = herd->children.count;
    herd->children.items[herd->children.count++] = child;
    herd->tasks += !(child->id & SERVICE_BIT);
    return WEIR_OK;
}

void herd_start(herd_t *herd, const order_t *order)
{
    child_t *child = calloc(1, sizeof *child);
    if (launch(herd, order, child) == WEIR_OK)
        return;
    report_not_started(herd, order);
    weir_process_free(child ? child->process : NULL);
    tunnel_free(child ? child->tunnel : NULL);
    free(child);
}

void herd_stop(child_t *child, outcome_t verdict)
{
    if (child->verdict != OUTCOME_DONE || weir_process_wait(child->process, 0, NULL) == WEIR_OK) {
        child->deadline = child->verdict == OUTCOME_DONE ? 0 : child->deadline;
        return;
    }
    child->verdict = verdict;
    child->deadline = clock_deadline(child->grace);
    weir_process_signal(child->process, SIGTERM);
    weir_process_signal(child->process, SIGCONT);
}

static void bury(herd_t *herd, child_t *child, weir_exit_t exit)
{
    let_go(herd, child->process);
    tunnel_free(child->tunnel);
    child_t *last = herd->children.items[--herd->children.count];
    herd->children.items[last->position = child->position] = last;
    herd->tasks -= !(child->id & SERVICE_BIT);
    bool failed = child->verdict == OUTCOME_DONE && (exit.code != 0 || exit.signal != 0);
    report(herd, (ending_t){child->id, failed ? OUTCOME_FAILED : child->verdict, exit, 0});
    free(child);
}

static bool launch_again(herd_t *herd, child_t *child, weir_exit_t exit)
{
    weir_process_t *next;
    if (!child->tunnel || child->verdict != OUTCOME_DONE ||
        !tunnel_may_try_again(child->tunnel, exit) ||
        tunnel_launch(child->tunnel, &next) != WEIR_OK)
        return false;
    if (watch(herd, child, next) != WEIR_OK) {
        weir_process_free(next);
        return false;
    }
    let_go(herd, child->process);
    child->process = next;
    return true;
}

void herd_serve(herd_t *herd, child_t *child)
{
    weir_exit_t exit = {.signal = SIGKILL};
    if (weir_process_wait(child->process, 0, &exit) != WEIR_TIMEOUT &&
        !launch_again(herd, child, exit))
        bury(herd, child, exit);
}

double herd_keep_time(herd_t *herd)
{
    double now = clock_now(), next = INFINITY;
    for (size_t i = herd->children.count; i-- > 0;) {
        child_t *child = herd->children.items[i];
        weir_exit_t exit = {.signal = SIGKILL};
        if (child->deadline > now) {
            next = MIN(next, child->deadline);
        } else if (weir_process_wait(child->process, 0, &exit) != WEIR_TIMEOUT ||
                   child->verdict != OUTCOME_DONE) {
            bury(herd, child, exit);
        } else {
            herd_stop(child, OUTCOME_TIMEOUT);
            next = MIN(next, child->deadline);
        }
    }
    return next;
}
