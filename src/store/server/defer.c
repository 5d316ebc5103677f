/* A producer of references that keeps its values off the network for a while. A deferred get awaits
 * its key, in case the value goes, and minds the producer, which wakes it as a departure would. */
#include "store/server/server.h"

static void wake_deferred(void *context)
{
    weir_server_t *server = context;
    park_announce_departure(TAILQ_FIRST(&server->members), server->deferral.owner);
    server_settle(server);
}

weir_status_t server_defer(weir_server_t *server, uint64_t owner, double seconds)
{
    deferral_t *deferral = &server->deferral;
    if (!deferral->timer)
        TRY(weir_timer_create(server->endpoint, wake_deferred, server, &deferral->timer));
    deferral->owner = owner;
    deferral->until = clock_deadline(seconds);
    wake_deferred(server);
    return WEIR_OK;
}

bool defer_get(job_t *job)
{
    const session_t *session = job->session;
    deferral_t *deferral = &session->member->server->deferral;
    if (clock_now() >= deferral->until || session->id == deferral->owner ||
        weir_connection_can_map(session->line.connection))
        return false;
    log_debug("a get by %s is deferred", weir_connection_peer(session->line.connection));
    answer_with(job, ANSWER_DEFERRED, WEIR_OK, (weir_bytes_t){0});
    job->awaited = park_key(job, &job->ask.column);
    job->minds = true;
    job->minded = deferral->owner;
    weir_timer_set(deferral->timer, clock_left(deferral->until));
    return true;
}
