/* What the caller's thread does for a daemon, until it closes it. */
#include "overlay/daemon/daemon.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

weir_status_t daemon_watch_descriptor(weir_daemon_t *daemon, int descriptor, watched_t *watched)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watched};
    if (epoll_ctl(daemon->epoll, EPOLL_CTL_ADD, descriptor, &event) != 0)
        return fail_errno("cannot watch a descriptor");
    return WEIR_OK;
}

weir_status_t daemon_watch(weir_daemon_t *daemon, watched_t *watched)
{
    return daemon_watch_descriptor(daemon, weir_process_descriptor(watched->process), watched);
}

void daemon_unwatch(weir_daemon_t *daemon, watched_t *watched)
{
    if (!watched->process)
        return;
    epoll_ctl(daemon->epoll, EPOLL_CTL_DEL, weir_process_descriptor(watched->process), NULL);
    weir_process_free(watched->process);
    watched->process = NULL;
}

int weir_daemon_descriptor(const weir_daemon_t *daemon)
{
    return daemon->epoll;
}

weir_status_t weir_daemon_progress(weir_daemon_t *daemon)
{
    struct epoll_event events[64];
    for (int i = epoll_wait(daemon->epoll, events, COUNT_OF(events), 0); i-- > 0;) {
        watched_t *watched = events[i].data.ptr;
        if (watched)
            watched->stirred(daemon, watched);
    }
    if (daemon->agent.own)
        agent_serve(daemon);
    for (unsigned i = 0; i < daemon->lane_count && daemon->charter.domain.receive_threads == 0; i++)
        weir_endpoint_progress(harbor_endpoint(daemon->harbor, i));

    harbor_lock(daemon->harbor);
    weir_status_t end = daemon->end;
    eventfd_t count;
    if (daemon->is_woken)
        eventfd_read(daemon->wake, &count);
    daemon->is_woken = false;
    daemon->has_programs = daemon->programs.count > 0;
    harbor_unlock(daemon->harbor);
    if (end == WEIR_END)
        return fail(WEIR_END, "the session is down");
    return end == WEIR_OK ? WEIR_OK : fail_memory();
}

const char *weir_daemon_greeting(const weir_daemon_t *daemon)
{
    return daemon->greeting;
}

const char *weir_daemon_log(const weir_daemon_t *daemon)
{
    return daemon->charter.is_transient ? "/dev/null" : daemon->log_path.s;
}

static void remove_files(const weir_daemon_t *daemon)
{
    weir_contact_t published;
    struct stat log;
    if (weir_contact_read(daemon->contact_path.s, &published) != WEIR_OK ||
        strcmp(published.address, daemon->contact.address) != 0)
        return;
    unlink(daemon->contact_path.s);
    if (stat(daemon->log_path.s, &log) == 0 && log.st_size == 0)
        unlink(daemon->log_path.s);
}

void weir_daemon_close(weir_daemon_t *daemon)
{
    const double for_last_words = 1;
    if (!daemon)
        return;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    if (*daemon->contact_path.s)
        remove_files(daemon);
    programs_free(daemon);
    children_free(daemon);
    if (daemon->harbor) {
        harbor_stop_work(daemon->harbor);
        harbor_lock(daemon->harbor);
        harbor_disown(daemon->harbor);
        if (daemon->agent.machine.driver)
            member_quit(&daemon->agent);
        node_free(&daemon->node);
        bridge_free(&daemon->bridge);
        harbor_unlock(daemon->harbor);
        harbor_close(daemon->harbor, for_last_words);
    }
    if (daemon->server && daemon->end == WEIR_OK)
        weir_server_drain(daemon->server, NULL, daemon->charter.session.timeout);
    weir_server_close(daemon->server);
    filters_free(daemon->filters);
    charter_free(&daemon->charter);
    if (daemon->epoll >= 0)
        close(daemon->epoll);
    if (daemon->wake >= 0)
        close(daemon->wake);
    free(daemon);
    failure_raise(&earlier);
}
