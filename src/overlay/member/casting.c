/* A front end's casts. It keeps a question until the answer comes, and any other cast until a later
 * probe is answered: a question that each back end answers when it has received all before it. */
#include "overlay/member/inside.h"
#include "overlay/protocol/cast.h"

enum { FRAGMENT = 1 << 20 };

typedef struct kept {
    uint64_t number;
    uint8_t flags;
    bool is_finished;
    parcel_t *parcel;
} kept_t;

static void kept_free(void *kept)
{
    parcel_release(((kept_t *)kept)->parcel);
    free(kept);
}

void casts_free(subscription_t *subscription)
{
    member_t *member = subscription->member;
    member->first_cast = MAX(member->first_cast, subscription->next_cast);
    queue_free(&subscription->casts, kept_free);
}

/* Back ends may drop their replies to the questions before this. A run of plain casts does not
 * search for it. */
static uint64_t horizon(const subscription_t *subscription, const kept_t *sent)
{
    for (size_t i = 0;; i++) {
        const kept_t *kept = queue_at(&subscription->casts, i);
        if (!sent->flags || kept == sent || (kept->flags & CAST_QUESTION && !kept->is_finished))
            return kept->number;
    }
}

static void send_due(subscription_t *subscription)
{
    for (const kept_t *kept; subscription->is_settled &&
                             (kept = queue_at(&subscription->casts, subscription->casts_sent));) {
        if (subscription->bytes_sent >= WINDOW_BYTES && !(kept->flags & CAST_PROBE))
            return;
        subscription->casts_sent++;
        if (kept->is_finished)
            continue;
        subscription->bytes_sent += kept->parcel->size;
        link_send(daemon_of(subscription->member), .kind = RECORD_CAST, .flags = kept->flags,
                  .stream = subscription->key, .generation = subscription->generation,
                  .from = subscription->member->id, .to = horizon(subscription, kept),
                  .number = kept->number, .body = parcel_bytes(kept->parcel),
                  .parcel = kept->parcel);
    }
}

void casts_replay(subscription_t *subscription)
{
    subscription->casts_sent = 0;
    subscription->bytes_sent = 0;
    send_due(subscription);
}

/* Half a buffer cannot be taken back, so a failure ends the member. */
static void keep(subscription_t *subscription, uint8_t flags, const cast_t *cast,
                 const outgoing_t *buffer)
{
    member_t *member = subscription->member;
    weir_buffer_t prefix = {0};
    cast_encode(cast, &prefix);
    kept_t *kept = malloc(sizeof *kept);
    if (kept)
        *kept = (kept_t){subscription->next_cast++, flags, false,
                         wrap(member, buffer_contents(&prefix), buffer)};
    if (!machine_got(&member->machine, kept && kept->parcel && !prefix.failed &&
                                           queue_push(&subscription->casts, kept)) &&
        kept)
        kept_free(kept);
    weir_buffer_free(&prefix);
}

void list_everyone(const subscription_t *subscription, ids_t *everyone)
{
    ids_assign(everyone, ids_view(&subscription->view.backs));
    ids_add(everyone, ids_view(&subscription->view.lost));
    machine_got(&subscription->member->machine, !everyone->failed);
}

void casts_probe(subscription_t *subscription)
{
    ids_t everyone = {0};
    list_everyone(subscription, &everyone);
    keep(subscription, CAST_PROBE, &(cast_t){.targets = ids_view(&everyone)}, NULL);
    ids_free(&everyone);
    subscription->unprobed_casts = 0;
    subscription->unprobed_bytes = 0;
    subscription->probe_due = INFINITY;
    send_due(subscription);
}

static void keep_fragment(subscription_t *subscription, uint8_t flags, const cast_t *cast,
                          const outgoing_t *buffer)
{
    keep(subscription, flags, cast, buffer);
    if (flags & CAST_QUESTION)
        return;
    subscription->unprobed_bytes += buffer->data.size;
    if (++subscription->unprobed_casts >= WINDOW_BUFFERS / 4 ||
        subscription->unprobed_bytes >= WINDOW_BYTES / 4)
        casts_probe(subscription);
    else
        wake_soon(subscription->member, &subscription->probe_due);
}

/* Fragments follow each other down the levels. A downstream graph needs the buffer whole. */
static void keep_buffer(subscription_t *subscription, casting_t *casting, weir_tree_set_t targets)
{
    weir_bytes_t data = casting->buffer.data;
    cast_t cast = {.targets = targets};
    outgoing_t piece = casting->buffer;
    if (data.size > FRAGMENT && !subscription->view.design.down) {
        cast.total = data.size;
        for (; data.size - cast.offset > FRAGMENT; cast.offset += FRAGMENT) {
            piece.data = (weir_bytes_t){(const char *)data.data + cast.offset, FRAGMENT};
            keep_fragment(subscription, 0, &cast, &piece);
        }
        piece.data = (weir_bytes_t){(const char *)data.data + cast.offset, data.size - cast.offset};
    }
    cast.plan = casting->plan;
    casting->number = subscription->next_cast;
    keep_fragment(subscription, casting->is_question ? CAST_QUESTION : 0, &cast, &piece);
}

weir_status_t front_cast(subscription_t *subscription, casting_t *casting)
{
    TRY(subscription_check(subscription));
    if (subscription->casts.count + subscription->answers_unread >= WINDOW_BUFFERS ||
        subscription->casts_sent < subscription->casts.count ||
        subscription->bytes_sent >= WINDOW_BYTES)
        return WEIR_BUSY;
    ids_t *everyone = &subscription->member->scratch;
    list_everyone(subscription, everyone);
    if (casting->to && !set_covers(ids_view(everyone), *casting->to))
        return fail(WEIR_NOT_FOUND, "some of those ids are not its back ends");
    keep_buffer(subscription, casting, casting->to ? *casting->to : ids_view(everyone));
    /* A question to all tells them what the probe that is due would. */
    if (casting->is_question && !casting->to && subscription->unprobed_casts == 0)
        subscription->probe_due = INFINITY;
    send_due(subscription);
    return member_status(subscription->member);
}

static void finish(subscription_t *subscription, size_t position)
{
    kept_t *kept = queue_at(&subscription->casts, position);
    if (!kept->is_finished && position < subscription->casts_sent)
        subscription->bytes_sent -= kept->parcel->size;
    kept->is_finished = true;
    subscription->stalled_since = 0;
    parcel_release(kept->parcel);
    kept->parcel = NULL;
}

static bool deliver_answer(subscription_t *subscription, const kept_t *kept, const record_t *record)
{
    weir_cursor_t in = weir_cursor(kept->parcel->data, kept->parcel->size);
    cast_t cast = cast_decode(&in, &subscription->member->scratch);
    weir_tree_message_t like = {.kind = WEIR_TREE_ANSWER, .number = kept->number};
    item_t *last;
    if (!inbox_add_result(subscription, like, record, cast.targets, &last))
        return false;
    last->then = THEN_ANSWER_READ;
    subscription->answers_unread++;
    /* The next cast tells the back ends that they need not keep their replies. */
    wake_soon(subscription->member, &subscription->probe_due);
    return true;
}

bool answer_hear(subscription_t *subscription, const record_t *record)
{
    queue_t *casts = &subscription->casts;
    const kept_t *kept = queue_at(casts, 0);
    size_t position = kept ? record->number - kept->number : 0;
    kept = queue_at(casts, position);
    if (!kept || kept->is_finished)
        return true;
    if (kept->flags & CAST_QUESTION && !deliver_answer(subscription, kept, record))
        return false;
    for (size_t i = 0; i < position && kept->flags & CAST_PROBE; i++)
        if (!(((const kept_t *)queue_at(casts, i))->flags & CAST_QUESTION))
            finish(subscription, i);
    finish(subscription, position);
    while ((kept = queue_at(casts, 0)) && kept->is_finished) {
        kept_free(queue_pop(casts));
        subscription->casts_sent -= subscription->casts_sent > 0;
    }
    send_due(subscription);
    return true;
}

bool casts_are_done(subscription_t *subscription)
{
    if (subscription->unprobed_casts > 0)
        casts_probe(subscription);
    for (size_t i = 0; i < subscription->casts.count; i++) {
        const kept_t *kept = queue_at(&subscription->casts, i);
        if (!kept->is_finished && !kept->flags)
            return false;
    }
    return true;
}
