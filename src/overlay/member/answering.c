/* A back end's casts. It drops one that it has had, and keeps a reply until its asker is done. */
#include "overlay/member/inside.h"
#include "overlay/protocol/cast.h"

typedef struct question {
    uint64_t number;
    uint64_t generation; /* in which it was last asked */
    bool is_answered;
    parcel_t *reply; /* NULL if it declined */
} question_t;

typedef struct asker {
    weir_tree_id_t id;
    uint64_t next;
    table_t questions;
    packet_t *assembly; /* of fragments */
    uint64_t assembled;
} asker_t;

static void question_free(question_t *question)
{
    parcel_release(question->reply);
    free(question);
}

/* A probe among them may still be in the inbox. */
static void forget_answered_before(asker_t *asker, uint64_t number)
{
    table_t *questions = &asker->questions;
    table_row_t *rows = questions->items;
    size_t seen = 0, kept = 0;
    for (; seen < questions->count && rows[seen].key < number; seen++) {
        question_t *question = rows[seen].value;
        if (question->is_answered)
            question_free(question);
        else
            rows[kept++] = rows[seen];
    }
    if (kept < seen)
        memmove(rows + kept, rows + seen, (questions->count - seen) * sizeof *rows);
    questions->count -= seen - kept;
}

static void asker_clear(asker_t *asker)
{
    FOR_EACH_VALUE (question_t, question, asker->questions)
        question_free(question);
    table_free(&asker->questions);
    free(asker->assembly);
    asker->assembly = NULL;
}

void askers_free(subscription_t *subscription)
{
    FOR_EACH_VALUE (asker_t, asker, subscription->askers) {
        asker_clear(asker);
        free(asker);
    }
    table_free(&subscription->askers);
}

void askers_review(subscription_t *subscription)
{
    /* From the lowest id, which at any one daemon is the oldest. */
    for (size_t i = 0; i < subscription->askers.count; i++) {
        asker_t *asker = subscription->askers.items[i].value;
        if (weir_tree_set_has(ids_view(&subscription->view.fronts), asker->id))
            continue;
        asker_clear(asker);
        if (subscription->askers.count > MOST_REMEMBERED) {
            table_remove(&subscription->askers, asker->id);
            free(asker);
            i--;
        }
    }
}

uint64_t replies_bytes(const subscription_t *subscription)
{
    uint64_t bytes = 0;
    FOR_EACH_VALUE (const asker_t, asker, subscription->askers)
        FOR_EACH_VALUE (const question_t, question, asker->questions)
            bytes += parcel_bytes(question->reply).size;
    return bytes;
}

static void send_reply(subscription_t *subscription, const asker_t *asker,
                       const question_t *question)
{
    if (!question->is_answered || !subscription->is_settled ||
        question->generation != subscription->generation)
        return;
    link_send(daemon_of(subscription->member), .kind = RECORD_REPLY, .stream = subscription->key,
              .generation = question->generation, .to = asker->id, .number = question->number,
              .body = question->reply ? parcel_bytes(question->reply) : (weir_bytes_t){"", 1},
              .parcel = question->reply);
}

weir_status_t back_reply(subscription_t *subscription, const weir_tree_message_t *asked,
                         const weir_bytes_t *data)
{
    TRY(member_status(subscription->member));
    const asker_t *asker = table_find(&subscription->askers, asked->sender);
    question_t *question = asker ? table_find(&asker->questions, asked->number) : NULL;
    if (!question)
        return WEIR_OK; /* nobody waits for it any more */
    if (question->is_answered)
        return fail(WEIR_INVALID, "that question has had its reply");
    if (data && !(question->reply = wrap(subscription->member, (weir_bytes_t){0},
                                         &(outgoing_t){asked->tag, *data})))
        return fail_memory();
    question->is_answered = true;
    send_reply(subscription, asker, question);
    return WEIR_OK;
}

static void hear_again(subscription_t *subscription, const asker_t *asker, const record_t *record)
{
    question_t forgotten = {.number = record->number, .is_answered = true};
    question_t *question = table_find(&asker->questions, record->number);
    if (!question)
        question = &forgotten;
    question->generation = record->generation;
    send_reply(subscription, asker, question);
}

/* Leaves the whole buffer in the bundle, or nothing. */
static void assemble(member_t *member, asker_t *asker, const cast_t *cast, bundle_t *bundle)
{
    const packet_t *piece = bundle->count == 1 ? bundle->items[0] : NULL;
    if (piece && cast->offset == 0 && cast->total <= WEIR_TREE_BUFFER_MAX) {
        free(asker->assembly);
        asker->assembly = packet_make(piece->tag, piece->from, cast->total);
        asker->assembled = 0;
        machine_got(&member->machine, asker->assembly);
    }
    packet_t *whole = asker->assembly;
    bool fits = piece && whole && cast->offset == asker->assembled &&
                piece->size <= whole->size - asker->assembled;
    if (fits) {
        memcpy((char *)whole->data + asker->assembled, piece->data, piece->size);
        asker->assembled += piece->size;
    }
    bundle_clear(bundle);
    if (fits && asker->assembled == whole->size) {
        asker->assembly = NULL;
        machine_got(&member->machine, bundle_add(bundle, whole) == WEIR_OK);
    }
}

static void deliver(subscription_t *subscription, asker_t *asker, const record_t *record,
                    bundle_t *bundle)
{
    member_t *member = subscription->member;
    weir_tree_message_t message = {.number = record->number, .sender = asker->id};
    if (record->flags) {
        question_t *question = table_make(&asker->questions, record->number, sizeof *question);
        if (!machine_got(&member->machine, question))
            return;
        *question = (question_t){.number = record->number, .generation = record->generation};
    }
    /* A question that a filter has dropped is answered as a probe is. */
    if (record->flags && bundle->count == 0) {
        item_t *mark = inbox_add(member, &subscription->inbox, message, NULL);
        if (mark)
            mark->then = THEN_PROBE_REACHED;
    }
    for (size_t i = 0; i < bundle->count; i++) {
        bool asks = record->flags && i + 1 == bundle->count;
        message.kind = asks ? WEIR_TREE_QUESTION : WEIR_TREE_CAST;
        inbox_add(member, &subscription->inbox, message, bundle->items[i]);
    }
    bundle->count = 0;
    inbox_advance(subscription);
}

bool cast_hear(subscription_t *subscription, const record_t *record)
{
    member_t *member = subscription->member;
    if (!is_current(subscription, record))
        return true;
    asker_t *asker = table_find(&subscription->askers, record->from);
    if (!asker)
        asker = table_make(&subscription->askers, record->from, sizeof *asker);
    if (!machine_got(&member->machine, asker))
        return true;
    asker->id = record->from;
    forget_answered_before(asker, record->to);
    if (record->number < asker->next) {
        if (record->flags)
            hear_again(subscription, asker, record);
        return true;
    }
    weir_cursor_t in = record_cursor(record);
    cast_t cast = cast_decode(&in, &member->scratch);
    bundle_t bundle = {0};
    bundle_decode(&in, &member->scratch, &bundle);
    if (!in.failed) {
        asker->next = record->number + 1;
        if (cast.total > 0)
            assemble(member, asker, &cast, &bundle);
        deliver(subscription, asker, record, &bundle);
    }
    bundle_free(&bundle);
    return !in.failed;
}
