/* A member's dealings with the directory. The pool's entry lists the servers that hold a lease, and
 * its metadata is the layout. The senior member, as coordinator, brings the layout into line with
 * that list, and ends a move; a member that is leaving writes that itself. Every write names the
 * epoch of the entry that it was made from, so that two writers never both succeed. */
#include "store/server/persist.h"

bool membership_is_sure(member_t *member)
{
    if (!member->server->dir || (member->current && weir_dir_lease_valid(member->lease)))
        return true;
    member_retry(member);
    return false;
}

static void note_entry(member_t *member, const weir_dir_entry_t *entry)
{
    if (!entry || (member->entry && entry->epoch <= member->entry->epoch))
        return;
    weir_dir_entry_release(member->entry);
    member->entry = weir_dir_entry_retain(entry);
}

static void on_entry(const weir_dir_entry_t *entry, void *context)
{
    member_t *member = context;
    note_entry(member, entry);
    membership_review(member);
    server_settle(member->server);
}

/* ---- The lease ---- */

static weir_status_t take_lease(const member_t *member, const applicant_t *self,
                                weir_dir_lease_t **lease)
{
    const weir_server_t *server = member->server;
    weir_status_t status = weir_dir_create(server->dir, member->path, (weir_bytes_t){0}, NULL);
    if (status != WEIR_OK && status != WEIR_BUSY)
        return status;
    weir_contact_t contact = {.secret = *weir_endpoint_secret(server->endpoint)};
    const char *address = weir_endpoint_address(server->endpoint);
    memcpy(contact.address, address, strnlen(address, sizeof contact.address - 1));
    weir_buffer_t metadata = {0};
    roster_encode(self, &metadata);
    if ((status = weir_buffer_status(&metadata)) == WEIR_OK)
        status = weir_dir_join(server->dir, member->path, roster_name(self->id).s, &contact,
                               buffer_contents(&metadata), lease);
    weir_buffer_free(&metadata);
    return status;
}

static void *rejoin(void *context)
{
    member_t *member = context;
    weir_endpoint_t *endpoint = member->server->endpoint;
    weir_endpoint_lock(endpoint);
    weir_dir_lease_t *lease = member->lease;
    applicant_t self = member->self;
    member->lease = NULL;
    weir_endpoint_unlock(endpoint);

    weir_dir_leave(lease);
    lease = NULL;
    if (take_lease(member, &self, &lease) != WEIR_OK)
        log_info("cannot join pool '%s' again yet: %s", member->path, weir_last_error());

    HOLDING(endpoint);
    member->lease = lease;
    member->rejoining = false;
    member->forbears_until = clock_deadline(member->server->lease);
    member_retry(member);
    return NULL;
}

/* Calls on the directory wait, and so cannot be made from the loop. */
static void start_rejoining(member_t *member)
{
    member->current = false;
    if (member->leaving && (member->gone || !member->admitted)) {
        member->gone = true;
        return;
    }
    if (member->has_rejoiner)
        pthread_join(member->rejoiner, NULL);
    member->rejoining = member->has_rejoiner =
        thread_start(&member->rejoiner, "weir-rejoin", rejoin, member) == WEIR_OK;
    if (!member->rejoining)
        member_retry(member);
}

static void start_over(member_t *member)
{
    uint64_t id;
    member->current = false;
    if (random_identity(&id) != WEIR_OK) {
        member_retry(member);
        return;
    }
    log_warning("pool '%s' went on without this server, which was silent past its lease; it drops "
                "its rows%s",
                member->path, member->leaving ? "" : " and joins again");
    member_reset(member);
    member->self.id = id;
    start_rejoining(member);
}

/* ---- The layout ---- */

/* The member may have gone meanwhile, so the server is the context. */
static void on_proposed(weir_status_t status, const weir_dir_entry_t *entry, void *context)
{
    (void)entry;
    weir_server_t *server = context;
    if (status != WEIR_OK)
        log_debug("changing a pool's layout: %s", weir_last_error());
    TAILQ_EACH (member, &server->members, node) {
        if (member->proposed_at)
            member_retry(member);
        member->proposed_at = 0;
    }
}

static void propose(member_t *member, layout_t *layout)
{
    if (member->proposed_at == member->entry->epoch)
        return;
    layout->epoch++;
    weir_buffer_t bytes = {0};
    pool_layout_encode(layout, &bytes);
    if (!bytes.failed &&
        weir_dir_update_start(member->server->dir, member->path, member->entry->epoch,
                              buffer_contents(&bytes), on_proposed, member->server) == WEIR_OK)
        member->proposed_at = member->entry->epoch;
    else
        member_retry(member);
    weir_buffer_free(&bytes);
}

static bool all_are_ready(const member_t *member)
{
    for (size_t i = 0; i < member->layout.count; i++) {
        const placed_t *placed = &member->layout.members[i];
        const peer_t *peer = peer_find(member, placed->id);
        if (!placed->dead && placed->id != member->self.id &&
            (!peer || peer->ready != member->layout.epoch))
            return false;
    }
    return primary_heirs_are_in_step(member);
}

static void report_readiness(member_t *member, uint64_t coordinator)
{
    if (!member->moving || member->reported_to == coordinator || !primary_heirs_are_in_step(member))
        return;
    if (coordinator != member->self.id) {
        peer_t *peer = peer_get(member, coordinator);
        if (!peer || !peer_greet(peer)) {
            member_retry(member);
            return;
        }
        peer_send(peer, (relay_t){.type = RELAY_READY, .number = member->layout.epoch}, NULL, 0);
    }
    member->reported_to = coordinator;
}

static uint64_t coordinator_of(const layout_t *buried, const applicant_t *applicants)
{
    for (size_t i = 0; i < buried->count; i++)
        if (!buried->members[i].dead)
            return buried->members[i].id;
    return applicants[0].id;
}

/* `layout` is the entry's, and is changed. */
static void govern(member_t *member, layout_t *layout, const applicant_t *applicants, size_t count)
{
    bool buried = layout_bury(layout, applicants, count);
    /* Whatever cost this member its lease, such as a suspended job, may have cost the others
     * theirs. They get the time to come back with their rows. */
    if (buried && clock_now() < member->forbears_until) {
        member_retry(member);
        return;
    }
    uint64_t coordinator = coordinator_of(layout, applicants);
    int position = layout_find(layout, member->self.id);
    placed_t *self = position >= 0 ? &layout->members[position] : NULL;
    if (!self)
        failure_keep(&member->refusal, layout_check_applicant(layout, &member->self));
    if (member->leaving && self && self->wanted) {
        self->wanted = false;
        propose(member, layout);
        return;
    }
    member->gone |= member->leaving && (!self || !self->settled || !layout_is_moving(layout));
    report_readiness(member, coordinator);
    if (coordinator != member->self.id)
        return;
    uint64_t identity = member->self.id + member->entry->epoch;
    /* A move that is over ends first, so that a run of joins cannot put that off. */
    if ((!buried && self && all_are_ready(member) && layout_settle(layout)) ||
        layout_admit(layout, applicants, count, identity) || buried)
        propose(member, layout);
}

/* Rows move as keys alone if they are evicted, so all must persist where the senior member does. */
static weir_status_t keep_those_that_agree(const member_t *member, const layout_t *layout,
                                           applicant_t *applicants, size_t *count)
{
    size_t senior = 0;
    while (senior < *count && layout_find(layout, applicants[senior].id) < 0)
        senior++;
    uint64_t place = applicants[senior < *count ? senior : 0].persistence;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (applicants[i].persistence == place)
            applicants[kept++] = applicants[i];
    *count = kept;
    if (member->self.persistence == place)
        return WEIR_OK;
    return fail(WEIR_INVALID, "its members %s; give all the same --persist",
                !place                     ? "do not persist it"
                : member->self.persistence ? "persist it in another place"
                                           : "persist it");
}

static weir_status_t follow(member_t *member, layout_t *layout, applicant_t *applicants)
{
    const weir_dir_entry_t *entry = member->entry;
    TRY(pool_layout_decode(layout, entry->metadata));
    bool placed = layout_find(layout, member->self.id) >= 0;
    if (member->admitted && !placed) {
        start_over(member);
        return WEIR_OK;
    }
    if (!member->lease || weir_dir_lease_lost(member->lease)) {
        start_rejoining(member);
        return WEIR_OK;
    }
    if (entry->epoch < weir_dir_lease_incarnation(member->lease))
        return WEIR_OK;
    if (!roster_find(entry, member->self.id)) {
        start_rejoining(member);
        return WEIR_OK;
    }
    if (placed && layout->epoch != member->layout.epoch) {
        if (!persist_lets_epoch_begin(member))
            return WEIR_OK;
        TRY(member_adopt(member, layout));
    }
    member->current = true;
    size_t count = 0;
    for (size_t i = 0; i < entry->member_count; i++)
        count += roster_decode(entry->members[i], &applicants[count]);
    TRY(keep_those_that_agree(member, layout, applicants, &count));
    if (count > 0)
        govern(member, layout, applicants, count);
    return WEIR_OK;
}

/* Nothing can be handed over without the directory. */
static void bound_the_drain(member_t *member)
{
    if (membership_is_sure(member))
        member->give_up_at = 0;
    else if (member->give_up_at == 0)
        member->give_up_at = clock_deadline(member->server->timeout);
    else if (clock_now() > member->give_up_at)
        member->gone = member->stranded = true;
    member_retry(member);
}

void membership_review(member_t *member)
{
    if (member->leaving && !member->gone)
        bound_the_drain(member);
    /* One that has handed over still plays its part, for its owner may be slow to end it. */
    if (!member->entry || member->rejoining || member->stopping || member->stranded)
        return;
    layout_t *layout = malloc(sizeof *layout);
    applicant_t *applicants = calloc(member->entry->member_count + 1, sizeof *applicants);
    weir_status_t status =
        layout && applicants ? follow(member, layout, applicants) : fail_memory();
    free(layout);
    free(applicants);
    if (status == WEIR_NO_MEMORY)
        member_retry(member);
    else
        failure_keep(&member->refusal, status);
}

/* ---- Joining and leaving ---- */

static bool is_decided(void *context)
{
    const member_t *member = context;
    return member->admitted || member->refusal.status != WEIR_OK;
}

weir_status_t membership_start(member_t *member)
{
    weir_server_t *server = member->server;
    weir_dir_lease_t *lease;
    TRY(take_lease(member, &member->self, &lease));
    HOLDING(server->endpoint);
    member->lease = lease;
    TRY(weir_dir_watch(server->dir, member->path, on_entry, member, &member->watch));
    if (weir_endpoint_wait(server->endpoint, is_decided, member, server->timeout) != WEIR_OK)
        return fail(WEIR_TIMEOUT, "its members did not admit this server within %g s",
                    server->timeout);
    return member->admitted ? WEIR_OK : failure_raise(&member->refusal);
}

void membership_end(member_t *member)
{
    weir_endpoint_t *endpoint = member->server->endpoint;
    weir_endpoint_lock(endpoint);
    member->stopping = true;
    member->current = false;
    weir_dir_unwatch(member->watch);
    member_reset(member);
    weir_endpoint_unlock(endpoint);
    if (member->has_rejoiner)
        pthread_join(member->rejoiner, NULL);
    weir_dir_leave(member->lease);
}
