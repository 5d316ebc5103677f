/* Connections to members and producers. A record leaves at once if no message is unanswered, and
 * otherwise with the next reply, or when its batch is full. */
#include "store/client/pool.h"

enum {
    LOCAL_BATCH = 16, /* records; few enough to keep both sides of a ring at work */
    FAILURES_OF_THE_GONE = 5
};

void link_flush(link_t *link)
{
    link->busy = link->batched > 0;
    link->batched = 0;
    if (link->busy)
        line_send(&link->line, CHANNEL_TO_MEMBER, &link->batch);
}

void link_note_record(link_t *link)
{
    link->batched++;
    if (!link->busy || link->batch.size >= BATCH_BYTES ||
        (link->batched == LOCAL_BATCH && weir_connection_can_map(link->line.connection)))
        link_flush(link);
}

void link_notify(link_t *link, ask_header_t header)
{
    if (!link->line.connection)
        return;
    header.size = sizeof header;
    weir_buffer_raw(&link->batch, &header, sizeof header);
    link_note_record(link);
}

void link_return(link_t *link, uint64_t loan)
{
    link_notify(link, (ask_header_t){.type = ASK_RETURN, .sequence = loan});
}

static void hang_up(link_t *link, bool gently)
{
    if (gently && link->line.connection)
        link_flush(link);
    line_hang_up(&link->line, gently && link->heard);
    mappings_drop(link, 0);
    weir_buffer_free(&link->batch);
    link->batched = 0;
    link->busy = link->heard = false;
}

void link_free(link_t *link)
{
    hang_up(link, true);
    weir_timer_free(link->redial);
    TAILQ_REMOVE(&link->pool->links, link, node);
    free(link->refusal);
    free(link->contact);
    free(link);
}

/* ---- Failures ---- */

static bool is_in_use(const link_t *link)
{
    TAILQ_EACH (op, &link->pool->pending, node)
        if (op->link == link)
            return true;
    return false;
}

/* While any member answers, the directory will in time name another primary. This looks at one more
 * member each time. */
static bool all_members_are_gone(weir_pool_t *pool)
{
    for (size_t i = 0; i < pool->entry->member_count; i++) {
        applicant_t member;
        if (!roster_decode(pool->entry->members[i], &member))
            continue;
        if (layout_find(&pool->layout, member.id) < 0)
            return false;
        link_t *link = link_get(pool, member.id, NULL);
        if (link && !link->heard)
            link_dial(link);
        if (!link || link->heard || link->failures == 0)
            return false;
    }
    return true;
}

static void rest(link_t *link)
{
    const double first_pause = 0.005;
    link->resting = true;
    weir_timer_set(link->redial, first_pause * (1 << MIN(link->failures, 6)));
}

/* A producer may put its value in the pool and leave, just after a get was referred to it. So the
 * loss counts only if the pool gives the same reference again. */
static void lose_producer(link_t *link, weir_status_t status)
{
    status = status_context(status == WEIR_NOT_FOUND ? WEIR_PEER_LOST : status,
                            "the value is with its producer");
    failure_t cause = {0};
    failure_keep(&cause, status);
    TAILQ_EACH (op, &link->pool->pending, node)
        if (op->link == link && op->token && status == WEIR_PEER_LOST)
            op_doubt_reference(op, cause.text);
    ops_fail(link->pool, link, failure_raise(&cause));
    if (link != link->pool->own)
        link_free(link);
}

static void on_end(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    link_t *link = context;
    weir_pool_t *pool = link->pool;
    failure_t cause = {0};
    failure_keep(&cause, status);
    link->failures = link->heard ? 0 : link->failures + 1;
    hang_up(link, false);
    rest(link);
    TAILQ_EACH (op, &pool->pending, node)
        if (op->link == link)
            op_rewind(op);
    TAILQ_EACH (op, &pool->pending, node) {
        if (op->link != link)
            continue;
        if (op->header.type == ASK_STATUS)
            op_finish_later(op, failure_raise(&cause));
        else if (op->header.flags & ASK_NEARBY)
            op_ask_primary(op);
    }
    if (link->contact) {
        lose_producer(link, failure_raise(&cause));
        return;
    }
    if (status != WEIR_PEER_LOST && status != WEIR_NOT_FOUND) {
        ops_fail(pool, link, failure_raise(&cause));
    } else if (link->failures >= FAILURES_OF_THE_GONE && all_members_are_gone(pool)) {
        ops_fail(pool, NULL, fail(WEIR_PEER_LOST, "no member can be reached: %s", cause.text));
        link->resting = false;
    }
}

/* ---- Connecting ---- */

static weir_status_t dial(link_t *link, const weir_contact_t *contact)
{
    weir_pool_t *pool = link->pool;
    introduction_t introduction = {.caller = CALLER_CLIENT,
                                   .from = pool->client,
                                   .to = link->contact ? SOLE_MEMBER : link->id};
    TRY(line_dial(&link->line, pool->endpoint, contact, introduction, on_end, link));
    if (pool->attached)
        link_notify(link, (ask_header_t){.type = ASK_ATTACH});
    TAILQ_EACH (op, &pool->pending, node)
        if (op->link == link)
            op_repeat(op);
    return WEIR_OK;
}

/* A failure to dial is dealt with from the loop, where no walk over operations is under way. */
static void on_redial(void *context)
{
    link_t *link = context;
    link->resting = false;
    if (link->refusal) {
        weir_status_t status = fail(link->refusal_status, "%s", link->refusal);
        free(link->refusal);
        link->refusal = NULL;
        on_end(NULL, status, link);
    } else if (link->pool->attached || is_in_use(link)) {
        link_dial(link);
    }
}

void link_dial(link_t *link)
{
    if (link->line.connection || link->resting)
        return;
    const weir_dir_member_t *listed =
        link->contact ? NULL : roster_find(link->pool->entry, link->id);
    const weir_contact_t *contact = listed ? &listed->contact : link->contact;
    link->refusal_status =
        contact ? dial(link, contact) : fail(WEIR_PEER_LOST, "a member has gone");
    if (link->refusal_status == WEIR_OK)
        return;
    link->refusal = strdup(weir_last_error());
    link->resting = true;
    weir_timer_set(link->redial, 0);
}

link_t *link_get(weir_pool_t *pool, uint64_t id, const weir_contact_t *contact)
{
    TAILQ_EACH (link, &pool->links, node)
        if (link->id == id)
            return link;
    link_t *link = calloc(1, sizeof *link);
    if (!link)
        return NULL;
    link->pool = pool;
    link->id = id;
    TAILQ_INSERT_TAIL(&pool->links, link, node);
    if (contact && (link->contact = malloc(sizeof *contact)))
        *link->contact = *contact;
    if ((!contact || link->contact) &&
        weir_timer_create(pool->endpoint, on_redial, link, &link->redial) == WEIR_OK)
        return link;
    link_free(link);
    return NULL;
}

void links_attach(weir_pool_t *pool)
{
    if (!pool->attached)
        TAILQ_EACH (link, &pool->links, node)
            link_notify(link, (ask_header_t){.type = ASK_ATTACH});
    pool->attached = true;
    for (size_t i = 0; pool->path && i < pool->layout.count; i++) {
        const placed_t *member = &pool->layout.members[i];
        link_t *link = member->dead ? NULL : link_get(pool, member->id, NULL);
        if (link)
            link_dial(link);
    }
}
