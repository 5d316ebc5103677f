/* Stays attached to some daemon, and passes each record to where it belongs. */
#include <stdio.h>

#include "overlay/member/inside.h"

enum { MOST_REFUGES = 256 };

static member_t *member_of(seeker_t *seeker)
{
    return (member_t *)seeker->machine;
}

weir_status_t member_status(const member_t *member)
{
    if (member->machine.starved)
        return fail_memory();
    if (member->end == WEIR_END)
        return fail(WEIR_END, "the session has been brought down");
    if (member->end != WEIR_OK)
        return fail(member->end, "no daemon of the session is within reach: %s",
                    member->reason ? member->reason : "none answers");
    return WEIR_OK;
}

static void end(member_t *member, weir_status_t status)
{
    member->end = status;
    seeker_stop(&member->seeker);
    FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions)
        subscription->is_settled = false;
}

void member_settle(machine_t *machine)
{
    member_t *member = (member_t *)machine;
    if (machine->starved && member->end == WEIR_OK) {
        end(member, WEIR_NO_MEMORY);
        member->changes++;
    }
}

static void add_refuge(member_t *member, const char *address)
{
    for (size_t i = 0; i < member->refuges.count; i++)
        if (strcmp(member->refuges.items[i], address) == 0)
            return;
    char *copy = member->refuges.count < MOST_REFUGES ? strdup(address) : NULL;
    if (copy && !ARRAY_PUSH(member->refuges, copy))
        free(copy);
}

static bool refuges_hear(member_t *member, const record_t *record)
{
    weir_cursor_t in = record_cursor(record);
    member->grace = weir_cursor_f64(&in);
    member->seeker.stagger = member->grace / 4;
    while (in.left > 0 && !in.failed)
        add_refuge(member, weir_cursor_text(&in));
    return !in.failed && member->grace > 0;
}

static bool find_refuge(seeker_t *seeker, uint32_t least, candidate_t *candidate)
{
    const member_t *member = member_of(seeker);
    if (least < member->refuges.count)
        *candidate = (candidate_t){least, member->refuges.items[least], false};
    return least < member->refuges.count;
}

static void introduce(seeker_t *seeker, link_t *link, uint32_t choice)
{
    (void)choice;
    member_t *member = member_of(seeker);
    weir_buffer_varint(body_begin(&member->machine), OVERLAY_VERSION);
    link_send(link, .kind = RECORD_JOIN, .flags = JOIN_MEMBER | (member->has_id ? JOIN_AGAIN : 0),
              .stream = stream_key(member->service, ""), .from = member->id,
              .body = body_end(&member->machine));
}

/* Daemons that refuse outright are dead, and not worth the whole timeout. */
static void exhausted(seeker_t *seeker)
{
    member_t *member = member_of(seeker);
    if (seeker->attempts.count == 0 &&
        machine_now(&member->machine) >= member->lonely_since + member->grace)
        end(member, WEIR_PEER_LOST);
}

static void feel_lonely(member_t *member)
{
    member->lonely_since = machine_now(&member->machine);
    machine_wake(&member->machine, member->lonely_since + member->timeout);
}

static void keep_reason(member_t *member, weir_bytes_t reason)
{
    free(member->reason);
    member->reason = strndup(reason.size ? reason.data : "", MIN(reason.size, ERROR_TEXT_MAX));
}

static bool hear_candidate(member_t *member, link_t *link, const record_t *record)
{
    if (record->kind == RECORD_REFUSAL) {
        keep_reason(member, record->body);
        link->close(link);
        seeker_lose(&member->seeker, link);
        return true;
    }
    if (record->kind != RECORD_WELCOME || !refuges_hear(member, record) ||
        !seeker_adopt(&member->seeker, link))
        return false;
    if (!member->has_id) /* it is read without the lock */
        member->id = record->to;
    member->has_id = true;
    member->lonely_since = INFINITY;
    FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions)
        subscription_announce(subscription);
    return true;
}

static bool receive(machine_t *machine, link_t *link, const record_t *record)
{
    member_t *member = (member_t *)machine;
    member->changes++;
    if (link != daemon_of(member))
        return hear_candidate(member, link, record);
    if (record->kind == RECORD_ROSTER)
        return refuges_hear(member, record);
    if (record->kind == RECORD_LETTER || record->kind == RECORD_RECEIPT)
        return mail_hear(member, record);
    if (record->kind == RECORD_DOWN) {
        end(member, WEIR_END);
        return true;
    }
    subscription_t *subscription = table_find(&member->subscriptions, record->stream);
    return !subscription || subscription_hear(subscription, record);
}

static void lose(machine_t *machine, link_t *link, loss_t loss, const char *reason)
{
    member_t *member = (member_t *)machine;
    /* Its daemon may take it for dead, and it would return unaware of what it had missed. */
    machine_got(machine, loss != LOSS_STARVED);
    member->changes++;
    keep_reason(member, (weir_bytes_t){reason, strlen(reason)});
    if (link == daemon_of(member)) {
        FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions)
            subscription->is_settled = false;
        feel_lonely(member);
    }
    seeker_lose(&member->seeker, link);
}

static void tick(machine_t *machine)
{
    member_t *member = (member_t *)machine;
    double now = machine_now(machine);
    double give_up = member->lonely_since + member->timeout;
    member->changes++;
    if (member->end == WEIR_OK && machine_is_due(machine, &give_up, now))
        end(member, WEIR_PEER_LOST);
    if (member->end != WEIR_OK)
        return;
    seeker_tick(&member->seeker, now);
    mail_tick(member, now);
    FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions) {
        if (machine_is_due(machine, &subscription->taken_due, now))
            taken_tell(subscription);
        if (machine_is_due(machine, &subscription->probe_due, now))
            casts_probe(subscription);
    }
}

void member_start(member_t *member, const member_settings_t *settings, driver_t *driver)
{
    static const seeker_hooks_t hooks = {find_refuge, introduce, exhausted};
    *member = (member_t){.machine = {receive, lose, tick, driver, .alarm = INFINITY},
                         .role = settings->role,
                         .id = settings->id ? *settings->id : 0,
                         .has_id = settings->id,
                         .timeout = settings->timeout,
                         .receipt_due = INFINITY,
                         .repeat_due = INFINITY};
    snprintf(member->service, sizeof member->service, "%s", settings->service);
    member->seeker = (seeker_t){&member->machine, &hooks, .stagger = settings->timeout,
                                .longest = 4 * settings->timeout, .due = INFINITY};
    add_refuge(member, settings->address);
    feel_lonely(member);
    if (machine_got(&member->machine, member_subscribe(member, "", &member->own) == WEIR_OK))
        seeker_start(&member->seeker);
}

void member_quit(member_t *member)
{
    mail_free(member);
    FOR_EACH_VALUE (subscription_t, subscription, member->subscriptions)
        subscription_leave(subscription);
    seeker_stop(&member->seeker);
    table_free(&member->subscriptions);
    for (size_t i = 0; i < member->refuges.count; i++)
        free(member->refuges.items[i]);
    free((void *)member->refuges.items);
    free(member->reason);
    ids_free(&member->scratch);
    weir_buffer_free(&member->machine.scratch);
}
