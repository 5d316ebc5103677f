/* A module's calls on its shared boundary. */
#include "link.h"
#include "watch.h"

enum { UNREAD_MAX = 64 << 20 };

static weir_status_t find(IEL_exec_info_t *info, const char *name, MPI_Request *request,
                          link_t **link)
{
    if (request)
        *request = MPI_REQUEST_NULL;
    if (!info || !driver.module || !name)
        return weir_fail(WEIR_INVALID, "it needs a running module's exec_info, and a name");
    return link_find(name, link);
}

static weir_status_t fail_deadlock(const link_t *link, const char *verb)
{
    return weir_fail(WEIR_CANCELLED, "'%s' will never %s: every module is waiting or has ended",
                     link->partner->name, verb);
}

static weir_status_t put(link_t *link, const double *shared)
{
    for (wait_t wait = {0};;) {
        notices_serve();
        if (link->partner_run >= link->run)
            return weir_fail(WEIR_END, "'%s' has ended", link->partner->name);
        if (outbox_settle(&link->outbox) || link->outbox.weight < UNREAD_MAX)
            break;
        if (watch_and_rest(&wait, WAIT_IN_CALL) != WEIR_OK)
            return fail_deadlock(link, "get the 64 MiB that have been put");
    }
    letter_t *letter = letter_create(LETTER_HEAD + (int)link->out.count);
    if (!letter)
        return weir_fail(WEIR_NO_MEMORY, "out of memory for a copy of the boundary");
    letter->values[LETTER_RUN] = link->run;
    letter->values[LETTER_KIND] = LETTER_VALUES;
    double *next = letter->values + LETTER_HEAD;
    for (const struct span *span = link->out.spans; span->count > 0; span++)
        next = mempcpy(next, shared + span->first, span->count * sizeof *next);
    outbox_send(&link->outbox, letter, link->rank, link->out_tag);
    return WEIR_OK;
}

static weir_status_t get(link_t *link, double *shared)
{
    for (wait_t wait = {0}; !link_receive(link);) {
        reason_t reason = link->state == INBOX_FILLING ? WAIT_UNDER_WAY : WAIT_IN_CALL;
        if (watch_and_rest(&wait, reason) != WEIR_OK)
            return fail_deadlock(link, "put");
    }
    const double *values = link->inbox->values;
    if (values[LETTER_KIND] != LETTER_VALUES)
        return weir_fail(WEIR_END, "'%s' has %s, and puts no more", link->partner->name,
                         values[LETTER_KIND] == LETTER_FAILED ? "failed" : "ended");
    values += LETTER_HEAD;
    for (const struct span *span = link->in.spans; span->count > 0; values += span++->count)
        memcpy(shared + span->first, values, span->count * sizeof *values);
    link->state = INBOX_EMPTY;
    return WEIR_OK;
}

/* MPI may move a large letter only while its sender is in a call. A partner in an exchange is
 * taking it now, and would otherwise wait through this module's next computation. One that is not
 * must not be waited for. */
static void see_off(link_t *link)
{
    double limit = seconds_now() + 20e-6 + 8e-9 * (double)link->out.count;
    while (!outbox_settle(&link->outbox) && seconds_now() < limit)
        continue;
}

static weir_status_t exchange(link_t *link, double *shared)
{
    weir_status_t status = link->out.count > 0 ? put(link, shared) : WEIR_OK;
    if (link->in.count == 0 || (status != WEIR_OK && status != WEIR_END))
        return status;
    TRY(get(link, shared));
    see_off(link);
    return WEIR_OK;
}

/* Whether a last put that nobody reads comes before the partner's end is chance, so it cannot be
 * allowed to decide whether the module fails. */
static int conclude_put(const char *call, weir_status_t status)
{
    return status == WEIR_END ? IEL_ENDED : conclude(call, status);
}

int(IEL_bc_put)(IEL_exec_info_t *exec_info, const char *module, MPI_Request *request)
{
    link_t *link = NULL;
    weir_status_t status = find(exec_info, module, request, &link);
    if (link && link->out.count == 0)
        status = weir_fail(WEIR_INVALID, "'%s' reads nothing that it writes", module);
    else if (link)
        status = put(link, exec_info->shared_bc);
    return conclude_put("IEL_bc_put", status);
}

int(IEL_bc_get)(IEL_exec_info_t *exec_info, const char *module, MPI_Request *request)
{
    link_t *link = NULL;
    weir_status_t status = find(exec_info, module, request, &link);
    if (link && link->in.count == 0)
        status = weir_fail(WEIR_INVALID, "'%s' writes nothing that it reads", module);
    else if (link)
        status = get(link, exec_info->shared_bc);
    return conclude("IEL_bc_get", status);
}

int(IEL_bc_exchange)(IEL_exec_info_t *exec_info, const char *module, MPI_Request *request)
{
    link_t *link = NULL;
    weir_status_t status = find(exec_info, module, request, &link);
    if (link)
        status = exchange(link, exec_info->shared_bc);
    return (link && link->in.count == 0 ? conclude_put : conclude)("IEL_bc_exchange", status);
}
