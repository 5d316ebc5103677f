/* Looking at a run, and stopping it, from another process. */
#include <stdlib.h>
#include <string.h>

#include "flow/run/past.h"
#include "flow/run/strays.h"

/* Seconds for a runner to answer, and to end its tasks. */
#define ANSWER_PATIENCE 5.0
#define STOP_PATIENCE 200.0

static weir_status_t reach_runner(weir_endpoint_t **endpoint, const char *folder,
                                  weir_connection_t **runner)
{
    weir_contact_t contact;
    TRY(weir_contact_read(path_of(CONTACT_FILE, folder).s, &contact));
    TRY(tether_endpoint(endpoint, false, NULL));
    TRY(weir_connect_wait(*endpoint, contact.address, &contact.secret, ANSWER_PATIENCE, runner));
    path_t real;
    if (!realpath(folder, real.s))
        return fail_errno("cannot find the run %s", folder);
    weir_status_t status =
        weir_rpc_call(*runner, CALL_CHECK_RUN, real.s, strlen(real.s), ANSWER_PATIENCE, NULL);
    return status == WEIR_PEER_LOST ? fail(WEIR_NOT_FOUND, "its runner has just ended") : status;
}

weir_status_t weir_run_check(const char *folder)
{
    weir_endpoint_t *endpoint = NULL;
    weir_connection_t *runner;
    weir_status_t status = reach_runner(&endpoint, folder, &runner);
    weir_endpoint_close(endpoint, 0);
    return status;
}

static bool has_ended(void *connection)
{
    return weir_connection_status(connection) != WEIR_OK;
}

static weir_status_t stop_runner(weir_endpoint_t **endpoint, const char *folder)
{
    weir_connection_t *runner;
    TRY(reach_runner(endpoint, folder, &runner));
    TRY(weir_rpc_notify(runner, CALL_STOP_RUN, NULL, 0));
    return weir_endpoint_wait(*endpoint, has_ended, runner, STOP_PATIENCE);
}

/* Its runner may be dead, or suspended. */
static weir_status_t stop_shepherd(weir_endpoint_t **endpoint, const char *folder)
{
    if (!*endpoint)
        TRY(tether_endpoint(endpoint, false, NULL));
    tether_t tether = {0};
    weir_status_t status = tether_reach(&tether, *endpoint, folder);
    if (status == WEIR_OK)
        status = tether_finish(&tether);
    bool has_orphans = status == WEIR_NOT_FOUND && tether.is_unsettled;
    tether_free(&tether);
    if (status != WEIR_OK && status != WEIR_NOT_FOUND)
        return status;
    size_t killed = strays_kill(folder, NULL, NULL);
    if (has_orphans)
        TRY(orphans_end(folder));
    if (killed > 0 || status == WEIR_OK)
        return WEIR_OK;
    return fail(WEIR_NOT_FOUND, "nothing of it is running");
}

weir_status_t weir_run_stop(const char *given)
{
    path_t folder;
    if (!realpath(given, folder.s))
        return fail_errno("cannot find the run %s", given);
    weir_endpoint_t *endpoint = NULL;
    weir_status_t status = stop_runner(&endpoint, folder.s);
    if (status != WEIR_OK)
        status = stop_shepherd(&endpoint, folder.s);
    weir_endpoint_close(endpoint, 0);
    return status_context(status, "%s", given);
}
