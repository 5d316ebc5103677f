/* Joining and leaving a stream, proposing its graphs, and entering each generation. */
#include <stdio.h>

#include "overlay/member/inside.h"

static bool is_front(const subscription_t *subscription)
{
    return subscription->member->role == WEIR_TREE_FRONT;
}

static void census_send(subscription_t *subscription, bool present)
{
    member_t *member = subscription->member;
    if (!daemon_of(member))
        return;
    census_t census = {member->service, subscription->name, .present = present};
    ids_t *list = !present ? &census.left : is_front(subscription) ? &census.fronts : &census.backs;
    ids_add(list, SET_OF_ONE(member->id));
    weir_buffer_t *body = body_begin(&member->machine);
    census_encode(&census, body);
    view_encode(&subscription->view, body);
    link_send(daemon_of(member), .kind = RECORD_CENSUS, .stream = subscription->key,
              .number = subscription->serial, .body = body_end(&member->machine));
    census_free(&census);
}

void subscription_announce(subscription_t *subscription)
{
    subscription->is_settled = false;
    subscription->credit = (credit_t){0};
    subscription->proposal.version = 0;
    backlog_drop_waves(&subscription->backlog);
    census_send(subscription, true);
    sending_resume(subscription);
}

weir_status_t member_subscribe(member_t *member, const char *name, subscription_t **subscription)
{
    uint64_t key = stream_key(member->service, name);
    if (table_find(&member->subscriptions, key))
        return fail(WEIR_INVALID, "this attachment subscribes to it already");
    if (member->subscriptions.count > WEIR_TREE_STREAMS_MAX)
        return fail(WEIR_FULL, "an attachment takes at most %d streams", WEIR_TREE_STREAMS_MAX);
    subscription_t *made = table_make(&member->subscriptions, key, sizeof *made);
    if (!made)
        return fail_memory();
    *made = (subscription_t){member, key, .taken_due = INFINITY, .probe_due = INFINITY};
    made->serial = ++member->subscriptions_made;
    made->next_cast = member->first_cast;
    snprintf(made->name, sizeof made->name, "%s", name);
    subscription_announce(made);
    *subscription = made;
    return WEIR_OK;
}

void subscription_leave(subscription_t *subscription)
{
    taken_tell(subscription);
    census_send(subscription, false);
    table_remove(&subscription->member->subscriptions, subscription->key);
    view_clear(&subscription->view);
    design_free(&subscription->proposal);
    free(subscription->rejection);
    queue_free(&subscription->backlog, backlog_release);
    queue_free(&subscription->inbox, inbox_release);
    tags_free(subscription);
    casts_free(subscription);
    askers_free(subscription);
    free(subscription);
}

static bool has_what_it_wants(const subscription_t *subscription)
{
    const design_t *has = &subscription->view.design;
    const design_t *wanted = &subscription->proposal;
    if (subscription->wants != WANTS_THESE)
        return subscription->wants == WANTS_NOTHING || has->version > 0;
    return has->version > 0 && bytes_equal(parcel_bytes(has->up), parcel_bytes(wanted->up)) &&
           bytes_equal(parcel_bytes(has->down), parcel_bytes(wanted->down)) &&
           (subscription->view.open || has->quorum == wanted->quorum);
}

/* Proposes the next version, unless it has. It takes part in no generation until that is settled.
 */
static void press(subscription_t *subscription)
{
    member_t *member = subscription->member;
    design_t *proposal = &subscription->proposal;
    if (has_what_it_wants(subscription)) {
        subscription->wants = WANTS_NOTHING;
        return;
    }
    subscription->is_settled = false;
    if (proposal->version > subscription->view.design.version)
        return;
    proposal->version = subscription->view.design.version + 1;
    proposal->author = member->id;
    design_encode(proposal, body_begin(&member->machine));
    link_send(daemon_of(member), .kind = RECORD_DESIGN, .stream = subscription->key,
              .body = body_end(&member->machine));
}

void subscription_propose(subscription_t *subscription, const design_t *design)
{
    free(subscription->rejection);
    subscription->rejection = NULL;
    design_assign(&subscription->proposal, design ? design : &(design_t){0});
    subscription->wants = design ? WANTS_THESE : WANTS_ANY;
    if (subscription->is_settled)
        press(subscription);
}

static bool is_counted(const subscription_t *subscription, const view_t *state)
{
    return weir_tree_set_has(ids_view(is_front(subscription) ? &state->fronts : &state->backs),
                             subscription->member->id);
}

/* Asks the root for as long a rest as it has been stalled, so each is about twice the last. Work
 * that has had time enough, even on a slow link, is waiting for something else. */
static void ask_for_hold(subscription_t *subscription)
{
    const double slowest_rate = MIB, least_bytes = 128 * KIB;
    member_t *member = subscription->member;
    double bytes = (double)(sending_bytes(subscription) + subscription->bytes_sent +
                            replies_bytes(subscription));
    double now = machine_now(&member->machine), enough = bytes / slowest_rate;
    if (!subscription->stalled_since || bytes < least_bytes ||
        now > subscription->entered_at + enough + member->grace)
        subscription->stalled_since = now;
    subscription->entered_at = now;
    double seconds = MIN(now - subscription->stalled_since, enough);
    if (seconds > member->grace / 4)
        link_send(daemon_of(member), .kind = RECORD_HOLD, .stream = subscription->key,
                  .number = (uint64_t)(seconds * 1e6));
}

static void enter(subscription_t *subscription, const view_t *state)
{
    view_t *view = &subscription->view;
    view_learn(view, state);
    view_take_members(view, state);
    if (design_compare(&view->design, &state->design) != 0)
        view_set_design(view, &state->design);
    machine_got(&subscription->member->machine, view_is_whole(view));
    waves_t waves = plan_waves(parcel_bytes(view->design.up));
    if (waves != subscription->waves)
        tags_free(subscription);
    subscription->waves = waves;
    /* Back ends that missed its leaving still keep their replies to its last subscription. */
    if (subscription->generation == 0 && subscription->next_cast > 0)
        wake_soon(subscription->member, &subscription->probe_due);
    subscription->generation = state->generation;
    subscription->is_settled = true;
    press(subscription);
    if (!subscription->is_settled)
        return;
    ask_for_hold(subscription);
    if (is_front(subscription)) {
        taking_replay(subscription);
        casts_replay(subscription);
    } else {
        sending_replay(subscription);
        askers_review(subscription);
    }
    if (subscription == subscription->member->own)
        mail_review(subscription->member);
}

static bool state_hear(subscription_t *subscription, const record_t *record)
{
    weir_cursor_t in = record_cursor(record);
    view_t state = {0};
    view_decode(&in, &state);
    if (!in.failed && record->number == subscription->serial &&
        state.generation > subscription->generation && is_counted(subscription, &state))
        enter(subscription, &state);
    view_clear(&state);
    return !in.failed;
}

bool subscription_hear(subscription_t *subscription, const record_t *record)
{
    switch (record->kind) {
    case RECORD_WAVE:
    case RECORD_DATA:
        return result_hear(subscription, record);
    case RECORD_CAST:
        return cast_hear(subscription, record);
    case RECORD_REPLY:
        return answer_hear(subscription, record);
    case RECORD_WITNESS:
        sending_witnessed(subscription, record);
        return true;
    case RECORD_DONE:
        sending_release(subscription, record->tag, record->number);
        return true;
    case RECORD_CREDIT:
        credit_receive(&subscription->credit, record);
        sending_resume(subscription);
        return true;
    case RECORD_REJECTION:
        subscription->wants = WANTS_NOTHING;
        free(subscription->rejection);
        subscription->rejection =
            strndup(record->body.size ? record->body.data : "", record->body.size);
        return machine_got(&subscription->member->machine, subscription->rejection);
    default:
        return record->kind == RECORD_STATE && state_hear(subscription, record);
    }
}

weir_status_t subscription_confirm(subscription_t *subscription)
{
    TRY(member_status(subscription->member));
    if (subscription->rejection)
        return fail(WEIR_INVALID, "%s", subscription->rejection);
    return subscription->is_settled && subscription->wants == WANTS_NOTHING ? WEIR_OK : WEIR_BUSY;
}

weir_status_t subscription_check(const subscription_t *subscription)
{
    TRY(member_status(subscription->member));
    if (subscription->view.trouble)
        return fail(WEIR_INVALID, "%s", subscription->view.trouble);
    bool is_open = subscription->view.open || subscription == subscription->member->own;
    return is_open && subscription->generation > 0 ? WEIR_OK : WEIR_BUSY;
}

weir_status_t subscription_flush(subscription_t *subscription)
{
    if (subscription->member->machine.starved) /* what it has dropped looks sent */
        return fail_memory();
    if (is_front(subscription) ? casts_are_done(subscription)
                               : sending_is_done(subscription) && !replies_bytes(subscription))
        return WEIR_OK;
    TRY(subscription_check(subscription));
    return WEIR_BUSY;
}

weir_status_t subscription_own_up(subscription_t *subscription)
{
    if (!subscription->was_passed_over)
        return WEIR_OK;
    subscription->was_passed_over = false;
    return fail(WEIR_CANCELLED,
                "it joined during a fault, and its first waves have gone without it");
}
