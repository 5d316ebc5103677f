/* A client asks what has changed since a revision, and is answered when something has. The answer
 * only prompts it to fetch, so it needs no proof that the term still runs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dir/answer.h"
#include "dir/folder/host.h"

/* Gathers a burst of changes into one answer. */
#define NEWS_PAUSE 0.002

static void news_by(dir_host_t *host, double deadline)
{
    deadline = fmax(deadline, clock_deadline(NEWS_PAUSE));
    if (host->news_due > 0 && host->news_due <= deadline)
        return;
    host->news_due = deadline;
    weir_timer_set(host->news, clock_left(deadline));
}

static void tell(const dir_host_t *host, weir_call_t *call, uint64_t since)
{
    weir_keeper_answer_t answer = {0};
    uint64_t now = host->ledger.revision;
    bool recalled = since && since <= now && now - since <= HOST_RECENT;
    for (uint64_t revision = since + 1; recalled && revision <= now; revision++) {
        const char *path = host->recent[revision % HOST_RECENT];
        recalled = path;
        if (path)
            answer_add(&answer, &(weir_keeper_record_t){WEIR_KEEPER_CHANGED, .text = path});
    }
    if (!recalled)
        answer_add(&answer, &(weir_keeper_record_t){WEIR_KEEPER_CHANGED, .text = "/"});
    dir_host_reply(host, call, &answer);
}

weir_status_t news_listen(dir_host_t *host, weir_call_t *call, const weir_keeper_request_t *request)
{
    if (request->number != host->ledger.revision) {
        tell(host, call, request->number);
        return WEIR_OK;
    }
    listener_call_t listener = {NULL, request->number, clock_deadline(request->seconds)};
    if (!ARRAY_RESERVE(host->listeners, host->listeners.count + 1))
        return fail_memory();
    TRY(weir_call_defer(call, &listener.call));
    host->listeners.items[host->listeners.count++] = listener;
    news_by(host, listener.deadline);
    return WEIR_OK;
}

void news_record(dir_host_t *host, const char *path)
{
    char **slot = &host->recent[host->ledger.revision % HOST_RECENT];
    free(*slot);
    *slot = strdup(path);
    news_by(host, 0);
}

void news_send(void *context)
{
    dir_host_t *host = context;
    double now = clock_now();
    host->news_due = 0;
    for (size_t i = host->listeners.count; i--;) {
        listener_call_t listener = host->listeners.items[i];
        if (listener.revision == host->ledger.revision && now < listener.deadline) {
            news_by(host, listener.deadline);
        } else {
            host->listeners.items[i] = host->listeners.items[--host->listeners.count];
            tell(host, listener.call, listener.revision);
        }
    }
}

void news_free(dir_host_t *host)
{
    for (size_t i = 0; i < HOST_RECENT; i++)
        free(host->recent[i]);
    free(host->listeners.items);
}
