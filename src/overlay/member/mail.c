/* Letters. The receiver takes them only in order, and its receipts say how many it has, and how
 * many the program has taken. The sender repeats what goes unreceived. */
#include "overlay/member/inside.h"

/* A letter of this number is never expected, and so only asks for a receipt. */
#define NUDGE UINT64_MAX

enum { MAIL_BUFFERS = WINDOW_BUFFERS / 4, MAIL_BYTES = WINDOW_BYTES / 4 };

typedef struct correspondent {
    weir_tree_id_t id;
    /* To it. */
    queue_t kept;
    uint64_t next, arrived, bytes;
    double repeat_due, pause;
    /* From it. */
    uint64_t expected, taken;
    size_t untold, untold_bytes;
    bool is_owed_a_receipt;
} correspondent_t;

bool member_knows(const member_t *member, weir_tree_id_t id)
{
    return weir_tree_set_has(ids_view(&member->own->view.backs), id) ||
           weir_tree_set_has(ids_view(&member->own->view.fronts), id);
}

static correspondent_t *correspondent_for(member_t *member, weir_tree_id_t id)
{
    correspondent_t *other = table_find(&member->correspondents, id);
    if (!other && (other = table_make(&member->correspondents, id, sizeof *other)))
        *other = (correspondent_t){id, .repeat_due = INFINITY};
    bool is_active =
        other && (table_find(&member->active, id) || table_add(&member->active, id, other));
    return machine_got(&member->machine, is_active) ? other : NULL;
}

static void correspondent_free(member_t *member, correspondent_t *other)
{
    table_remove(&member->correspondents, other->id);
    table_remove(&member->active, other->id);
    queue_free(&other->kept, backlog_release);
    free(other);
}

static void post(member_t *member, const correspondent_t *other, record_t record)
{
    record.stream = member->own->key;
    record.from = member->id;
    record.to = other->id;
    if (daemon_of(member))
        link_pass(daemon_of(member), &record);
}

static void send_receipt(member_t *member, correspondent_t *other)
{
    post(member, other,
         (record_t){.kind = RECORD_RECEIPT, .number = other->expected, .tag = other->taken});
    other->is_owed_a_receipt = false;
    other->untold = other->untold_bytes = 0;
}

static void await_receipt(member_t *member, correspondent_t *other, double pause)
{
    const double slowest_rate = 20e6;
    other->pause = pause;
    other->repeat_due = machine_now(&member->machine) + pause + (double)other->bytes / slowest_rate;
    member->repeat_due = MIN(member->repeat_due, other->repeat_due);
    machine_wake(&member->machine, other->repeat_due);
}

static void repeat(member_t *member, correspondent_t *other, double pause)
{
    other->repeat_due = INFINITY;
    if (other->kept.count == 0 || !member_knows(member, other->id))
        return;
    for (size_t i = 0; i < other->kept.count; i++) {
        const record_t *letter = queue_at(&other->kept, i);
        if (letter->number >= other->arrived)
            post(member, other, *letter);
    }
    if (other->arrived == other->next)
        post(member, other, (record_t){.kind = RECORD_LETTER, .number = NUDGE});
    await_receipt(member, other, pause);
}

weir_status_t letter_send(member_t *member, weir_tree_id_t to, outgoing_t buffer)
{
    TRY(member_status(member));
    if (!member_knows(member, to))
        return fail(WEIR_NOT_FOUND, "%#llx is no member", (unsigned long long)to);
    correspondent_t *other = correspondent_for(member, to);
    if (!other)
        return fail_memory();
    if (other->kept.count >= MAIL_BUFFERS || other->bytes >= MAIL_BYTES)
        return WEIR_BUSY;
    record_t letter = {.kind = RECORD_LETTER, .tag = buffer.tag, .number = other->next++};
    letter.body = buffer.data;
    backlog_add(&member->machine, &other->kept, &letter);
    TRY(member_status(member));
    other->bytes += buffer.data.size;
    post(member, other, *(record_t *)queue_at(&other->kept, other->kept.count - 1));
    if (other->arrived + 1 == other->next)
        await_receipt(member, other, member->grace);
    return WEIR_OK;
}

static void receipt_hear(member_t *member, correspondent_t *other, const record_t *receipt)
{
    for (record_t *letter; (letter = queue_at(&other->kept, 0)) && letter->number < receipt->tag;) {
        other->bytes -= letter->body.size;
        backlog_release(queue_pop(&other->kept));
    }
    if (receipt->number > other->arrived && receipt->number <= other->next) {
        other->arrived = receipt->number;
        await_receipt(member, other, member->grace);
    }
}

static void owe_receipt(member_t *member, correspondent_t *other)
{
    other->is_owed_a_receipt = true;
    wake_soon(member, &member->receipt_due);
}

bool mail_hear(member_t *member, const record_t *record)
{
    correspondent_t *other = correspondent_for(member, record->from);
    if (!other)
        return true;
    if (record->kind == RECORD_RECEIPT) {
        receipt_hear(member, other, record);
        return true;
    }
    owe_receipt(member, other);
    if (record->number != other->expected)
        return true;
    packet_t *packet = packet_make((uint32_t)record->tag, SET_OF_ONE(other->id), record->body.size);
    if (!machine_got(&member->machine, packet))
        return true;
    if (packet->size > 0)
        memcpy(packet->data, record->body.data, packet->size);
    other->expected++;
    weir_tree_message_t message = {
        .kind = WEIR_TREE_LETTER, .sender = other->id, .hops = (unsigned)record->generation};
    inbox_add(member, &member->letters, message, packet);
    return true;
}

weir_status_t letter_receive(member_t *member, const weir_tree_message_t **letter)
{
    item_t *item = member->machine.starved ? NULL : queue_pop(&member->letters);
    if (!item) {
        TRY(member_status(member));
        return WEIR_BUSY;
    }
    *letter = &item->message;
    correspondent_t *other = correspondent_for(member, item->message.sender);
    if (!other)
        return WEIR_OK;
    other->taken++;
    other->untold_bytes += item->message.data.size;
    if (++other->untold >= MAIL_BUFFERS / 4 || other->untold_bytes >= MAIL_BYTES / 4)
        send_receipt(member, other);
    else
        owe_receipt(member, other);
    return WEIR_OK;
}

void mail_review(member_t *member)
{
    /* The news may be only of another member, so what costs much to repeat waits its turn. */
    FOR_EACH_VALUE (correspondent_t, other, member->active)
        if (other->bytes <= 64 * KIB || isinf(other->repeat_due))
            repeat(member, other, member->grace);
    size_t present = weir_tree_set_size(ids_view(&member->own->view.backs)) +
                     weir_tree_set_size(ids_view(&member->own->view.fronts));
    for (size_t i = 0; i < member->correspondents.count &&
                       member->correspondents.count > present + MOST_REMEMBERED;) {
        correspondent_t *other = member->correspondents.items[i].value;
        if (member_knows(member, other->id))
            i++;
        else
            correspondent_free(member, other);
    }
}

void mail_tick(member_t *member, double now)
{
    bool receipts = machine_is_due(&member->machine, &member->receipt_due, now);
    if (!machine_is_due(&member->machine, &member->repeat_due, now) && !receipts)
        return;
    FOR_EACH_VALUE (correspondent_t, other, member->active) {
        if (other->is_owed_a_receipt)
            send_receipt(member, other);
        if (machine_is_due(&member->machine, &other->repeat_due, now))
            repeat(member, other, MIN(2 * other->pause, member->timeout));
        member->repeat_due = MIN(member->repeat_due, other->repeat_due);
        if (other->kept.count == 0)
            table_remove(&member->active, other->id);
    }
}

weir_status_t mail_flush(member_t *member)
{
    FOR_EACH_VALUE (const correspondent_t, other, member->active) {
        if (other->arrived < other->next && member_knows(member, other->id)) {
            TRY(member_status(member));
            return WEIR_BUSY;
        }
    }
    return WEIR_OK;
}

void mail_free(member_t *member)
{
    FOR_EACH_VALUE (correspondent_t, other, member->correspondents) {
        if (other->is_owed_a_receipt)
            send_receipt(member, other);
        correspondent_free(member, other);
    }
    table_free(&member->correspondents);
    table_free(&member->active);
    queue_free(&member->letters, inbox_release);
}
