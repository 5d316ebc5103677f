/* Messages for the program, and its buffers as bundles. */
#include "overlay/member/inside.h"

parcel_t *wrap(member_t *member, weir_bytes_t prefix, const outgoing_t *buffer)
{
    weir_bytes_t data = buffer ? buffer->data : (weir_bytes_t){0};
    weir_buffer_t *head = body_begin(&member->machine);
    buffer_append(head, prefix);
    weir_buffer_varint(head, buffer ? 1 : 0);
    if (buffer)
        packet_encode_head(&(packet_t){buffer->tag, 0, 1, SET_OF_ONE(member->id), NULL, data.size},
                           head);
    parcel_t *parcel = head->failed ? NULL : parcel_make(head->size + data.size);
    if (parcel)
        memcpy(parcel->data, head->data, head->size);
    if (parcel && data.size > 0)
        memcpy(parcel->data + head->size, data.data, data.size);
    return parcel;
}

void inbox_release(void *item)
{
    free(((item_t *)item)->packet);
    free(item);
}

void weir_tree_release(const weir_tree_message_t *message)
{
    if (message)
        inbox_release((void *)message);
}

item_t *inbox_add(member_t *member, queue_t *inbox, weir_tree_message_t message, packet_t *packet)
{
    const char *filter = message.filter ? message.filter : "";
    size_t missing_size = message.missing.range_count * sizeof(weir_tree_range_t);
    size_t filter_size = strlen(filter) + 1;
    item_t *item = malloc(sizeof *item + missing_size + filter_size);
    if (!machine_got(&member->machine, item && queue_push(inbox, item))) {
        free(item);
        free(packet);
        return NULL;
    }
    char *extra = (char *)(item + 1);
    if (missing_size > 0)
        message.missing.ranges = memcpy(extra, message.missing.ranges, missing_size);
    message.filter = memcpy(extra + missing_size, filter, filter_size);
    if (packet) {
        message.tag = packet->tag;
        message.data = (weir_bytes_t){packet->data, packet->size};
        message.from = packet->from;
        message.weight = packet->weight;
    }
    *item = (item_t){.message = message, .packet = packet};
    return item;
}

bool inbox_add_result(subscription_t *subscription, weir_tree_message_t like,
                      const record_t *record, weir_tree_set_t expected, item_t **last)
{
    member_t *member = subscription->member;
    const design_t *design = &subscription->view.design;
    weir_cursor_t in = record_cursor(record);
    bundle_t bundle = {0};
    ids_t missing = {0};
    ids_assign(&missing, expected);
    bundle_decode(&in, &member->scratch, &bundle);
    for (size_t i = 0; i < bundle.count; i++)
        ids_remove(&missing, bundle.items[i]->from);
    like.missing = ids_view(&missing);
    *last = NULL;
    if (machine_got(&member->machine, !missing.failed) && !in.failed) {
        bool has_plan = record->kind != RECORD_DATA || record->number == design->version;
        for (size_t i = 0; i < bundle.count; i++) {
            like.more = record->kind != RECORD_DATA && i + 1 < bundle.count;
            like.filter =
                has_plan ? plan_exit_name(parcel_bytes(design->up), bundle.items[i]->exit) : "";
            *last = inbox_add(member, &subscription->inbox, like, bundle.items[i]);
        }
        if (bundle.count == 0) {
            like.kind = like.kind == WEIR_TREE_ANSWER ? like.kind : 0;
            *last = inbox_add(member, &subscription->inbox, like, NULL);
        }
        bundle.count = 0;
    }
    bundle_free(&bundle);
    ids_free(&missing);
    return *last;
}

static item_t *take(subscription_t *subscription)
{
    item_t *item = queue_pop(&subscription->inbox);
    if (item->then == THEN_WAVE_TAKEN)
        wave_taken(subscription, item);
    else if (item->then == THEN_ANSWER_READ)
        subscription->answers_unread--;
    else if (item->then == THEN_PROBE_REACHED)
        back_reply(subscription, &item->message, NULL);
    subscription->credit.owed += item->cost;
    if (daemon_of(subscription->member))
        credit_repay(&subscription->credit, daemon_of(subscription->member), subscription->key);
    return item;
}

void inbox_advance(subscription_t *subscription)
{
    for (const item_t *item; (item = queue_at(&subscription->inbox, 0)) && !item->message.kind;)
        inbox_release(take(subscription));
}

weir_status_t subscription_receive(subscription_t *subscription,
                                   const weir_tree_message_t **message)
{
    /* What a starved member has may have gaps. */
    if (subscription->inbox.count == 0 || subscription->member->machine.starved) {
        TRY(subscription_check(subscription));
        return WEIR_BUSY;
    }
    *message = &take(subscription)->message;
    subscription->member->changes++;
    inbox_advance(subscription);
    return WEIR_OK;
}
