/* A front end's results. It drops a wave that it has had, and says how far it has taken them. */
#include "overlay/member/inside.h"

/* NULL if it is dropped. False in *sound if it is broken. */
static item_t *receive_wave(subscription_t *subscription, const record_t *record, bool *sound)
{
    tag_t *tag = is_current(subscription, record) ? tag_for(subscription, record->tag) : NULL;
    if (!tag || record->number < tag->received)
        return NULL;
    ids_t *expected = &subscription->member->scratch;
    list_everyone(subscription, expected);
    weir_tree_message_t like = {.kind = WEIR_TREE_WAVE, .number = record->number};
    item_t *last;
    *sound = inbox_add_result(subscription, like, record, ids_view(expected), &last);
    if (!last)
        return NULL;
    last->then = THEN_WAVE_TAKEN;
    last->wave_tag = tag->key;
    tag->received = record->number + 1;
    machine_got(&subscription->member->machine, view_note_emitted(&subscription->view, record));
    return last;
}

bool result_hear(subscription_t *subscription, const record_t *record)
{
    bool sound = true;
    item_t *last = NULL;
    if (record->kind == RECORD_WAVE)
        last = receive_wave(subscription, record, &sound);
    else
        sound = inbox_add_result(subscription, (weir_tree_message_t){.kind = WEIR_TREE_DATA},
                                 record, (weir_tree_set_t){0}, &last);
    if (last) {
        last->cost = record_cost(record);
    } else {
        subscription->credit.owed += record_cost(record);
        credit_repay(&subscription->credit, daemon_of(subscription->member), subscription->key);
    }
    inbox_advance(subscription);
    return sound;
}

static void tell(subscription_t *subscription, tag_t *tag)
{
    if (!subscription->is_settled || tag->taken <= tag->told)
        return;
    link_send(daemon_of(subscription->member), .kind = RECORD_TAKEN, .stream = subscription->key,
              .generation = subscription->generation, .tag = tag->key, .number = tag->taken);
    tag->told = tag->taken;
}

/* A reduced wave does not show how large its parts were, so the first of a run is told at once. */
void wave_taken(subscription_t *subscription, const item_t *item)
{
    tag_t *tag = table_find(&subscription->tags, item->wave_tag);
    if (!tag)
        return;
    tag->taken = MAX(tag->taken, item->message.number + 1);
    tag->untold_bytes += item->cost;
    if (tag->taken - tag->told >= WINDOW_BUFFERS / 4 || tag->untold_bytes >= CREDIT_WINDOW / 4 ||
        isinf(subscription->taken_due)) {
        tag->untold_bytes = 0;
        tell(subscription, tag);
    }
    wake_soon(subscription->member, &subscription->taken_due);
}

void taken_tell(subscription_t *subscription)
{
    FOR_EACH_VALUE (tag_t, tag, subscription->tags)
        tell(subscription, tag);
}

void taking_replay(subscription_t *subscription)
{
    if (subscription->waves != NO_WAVES)
        link_send(daemon_of(subscription->member), .kind = RECORD_WITNESS,
                  .stream = subscription->key, .generation = subscription->generation);
    FOR_EACH_VALUE (tag_t, tag, subscription->tags)
        tag->told = 0;
    taken_tell(subscription);
}
