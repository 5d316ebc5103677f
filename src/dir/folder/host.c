#include "dir/folder/host.h"

#include <inttypes.h>
#include <stdlib.h>

#include "dir/keeper.h"

static weir_status_t fail_over(const dir_host_t *host)
{
    return fail(WEIR_PEER_LOST, "the host of the directory %s has stepped down", host->term.folder);
}

/* Ends the term, for the reason in the last error. */
static weir_status_t step_down(dir_host_t *host)
{
    log_warning("no longer hosting the directory %s: %s", host->term.folder, weir_last_error());
    host->over = true;
    weir_endpoint_lock(host->standby);
    weir_endpoint_unlock(host->standby);
    return fail_over(host);
}

static weir_status_t confirm_term(dir_host_t *host)
{
    return term_check(&host->term) == WEIR_OK ? WEIR_OK : step_down(host);
}

static void beat(void *context)
{
    dir_host_t *host = context;
    if (host->over)
        return;
    if (term_renew(&host->term) == WEIR_OK)
        weir_timer_set(host->beat, host->term.lease / 4);
    else
        step_down(host);
}

static weir_status_t compact_if_long(dir_host_t *host)
{
    if (!journal_is_long(&host->journal) ||
        journal_compact(&host->journal, &host->ledger) == WEIR_OK)
        return WEIR_OK;
    if (host->journal.spoiled)
        return step_down(host);
    log_warning("cannot compact the directory's journal: %s", weir_last_error());
    host->journal.snapshot_size = host->journal.size; /* try again when it has doubled */
    return WEIR_OK;
}

weir_status_t dir_host_commit(dir_host_t *host, const petition_t *petition)
{
    if (host->over)
        return fail_over(host);
    const weir_keeper_request_t *request = &petition->request;
    weir_status_t status = journal_append(&host->journal, petition);
    if (host->journal.spoiled)
        return step_down(host);
    TRY(confirm_term(host));
    if (status != WEIR_OK) /* whatever errno said, the entry is not missing and nobody is busy */
        return status == WEIR_FULL ? status : WEIR_IO;
    if (request->verb == WEIR_KEEPER_LEAVE)
        weir_connection_abort(ledger_seat(&host->ledger, request)->witness);
    if (ledger_apply(&host->ledger, petition) != WEIR_OK)
        return step_down(host);
    news_record(host, request->path);
    return compact_if_long(host);
}

static weir_status_t check_room(const dir_host_t *host, const weir_keeper_request_t *request)
{
    bool grows = request->value.size || request->verb == WEIR_KEEPER_CREATE;
    if (grows && host->ledger.bytes + request->value.size > LEDGER_BYTES_MAX)
        return fail(WEIR_FULL, "the directory %s holds its limit of %s; remove or delegate entries",
                    host->term.folder, size_text(LEDGER_BYTES_MAX).s);
    return WEIR_OK;
}

/* `member` names a seat as a renewal does. */
static bool renew(dir_host_t *host, const weir_keeper_request_t *member)
{
    seat_t *seat = ledger_seat(&host->ledger, member);
    if (seat)
        roll_renew(host, seat);
    return seat;
}

static weir_status_t decide(dir_host_t *host, const petition_t *petition,
                            weir_keeper_answer_t *answer)
{
    weir_keeper_request_t request = petition->request;
    answer->epoch = ledger_receipt(&host->ledger, petition->id);
    if (!answer->epoch && ledger_allows(&host->ledger, &request)) {
        TRY(check_room(host, &request));
        TRY(dir_host_commit(host, petition));
        answer->epoch = host->ledger.revision;
    } else {
        TRY(confirm_term(host));
    }
    answer->applied = answer->epoch;
    if (request.verb == WEIR_KEEPER_RENEW) {
        answer->applied = renew(host, &request);
        return WEIR_OK;
    }
    if (request.verb == WEIR_KEEPER_JOIN) {
        request.number = answer->epoch;
        renew(host, &request);
    }
    ledger_describe(&host->ledger, &request, answer);
    return WEIR_OK;
}

void dir_host_reply(const dir_host_t *host, weir_call_t *call, weir_keeper_answer_t *answer)
{
    answer->revision = host->ledger.revision;
    weir_buffer_t out = {0};
    answer_encode(&out, answer);
    if (out.failed || answer->records.failed)
        weir_reply_error(call, fail_memory());
    else
        weir_reply(call, out.data, out.size);
    weir_buffer_free(&out);
    weir_buffer_free(&answer->records);
}

static weir_status_t serve(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    dir_host_t *host = context;
    if (host->over)
        return fail_over(host);
    petition_t petition;
    TRY(petition_decode(arguments, &petition));
    if (petition.request.verb == WEIR_KEEPER_CHANGES)
        return news_listen(host, call, &petition.request);
    weir_keeper_answer_t answer = {0};
    TRY(decide(host, &petition, &answer));
    dir_host_reply(host, call, &answer);
    return WEIR_OK;
}

static weir_status_t open_endpoint(dir_host_t *host, const weir_dir_options_t *given)
{
    weir_endpoint_options_t options = quiet_endpoint_options();
    options.listening = true;
    options.listen = given->listen;
    options.port_first = given->port_first;
    options.port_last = given->port_last;
    options.contact_group = given->contact_group;
    options.message_limit = 2 * (size_t)WEIR_DIR_METADATA_MAX;
    options.on_event = roll_on_event;
    options.context = host;
    TRY(weir_endpoint_open(&host->endpoint, &options));
    TRY(weir_timer_create(host->endpoint, beat, host, &host->beat));
    TRY(weir_timer_create(host->endpoint, roll_call, host, &host->roll));
    TRY(weir_timer_create(host->endpoint, news_send, host, &host->news));
    return weir_rpc_register(host->endpoint, DIR_RPC, serve, host);
}

/* Under the lock, so that clients wait until it is done. The contact comes early, because it lets
 * others tell at once if this process dies. */
static weir_status_t begin_term(dir_host_t *host)
{
    term_t *term = &host->term;
    TRY(term_claim(term));
    TRY(weir_contact_publish(host->endpoint, term_file(term->folder, term->number, "contact").s));
    TRY(journal_load(term->folder, &host->ledger));
    TRY(journal_compact(&host->journal, &host->ledger));
    TRY(term_remove_before(term->folder, NULL, term->number));
    TRY(term_renew(term));
    weir_timer_set(host->beat, term->lease / 4);
    for (size_t i = 0; i < host->ledger.listings.count; i++) {
        const listing_t *listing = host->ledger.listings.items[i];
        for (size_t j = 0; j < listing->seats.count; j++)
            roll_renew(host, listing->seats.items[j]);
    }
    log_info("hosting the directory %s, in term %" PRIu64, term->folder, term->number);
    return WEIR_OK;
}

weir_status_t dir_host_open(dir_host_t **opened, const char *folder, uint64_t number,
                            const weir_dir_options_t *options, weir_endpoint_t *standby)
{
    dir_host_t *host = calloc(1, sizeof *host);
    if (!host)
        return fail_memory();
    host->standby = standby;
    host->term = (term_t){folder, number, .lease = options->lease};
    host->journal = (journal_t){&host->term, .fd = -1};
    weir_status_t status = open_endpoint(host, options);
    if (status == WEIR_BUSY) /* no free port, which is not a lost race */
        status = WEIR_IO;
    if (status == WEIR_OK) {
        weir_endpoint_lock(host->endpoint);
        status = begin_term(host);
        host->over = status != WEIR_OK;
        weir_endpoint_unlock(host->endpoint);
    }
    failure_t failure = {0};
    if (failure_keep(&failure, status) == WEIR_OK)
        *opened = host;
    else
        dir_host_close(host);
    return failure_raise(&failure);
}

void dir_host_close(dir_host_t *host)
{
    host->over = true;
    weir_endpoint_close(host->endpoint, 0.1);
    journal_close(&host->journal);
    term_resign(&host->term);
    ledger_free(&host->ledger);
    news_free(host);
    free(host);
}
