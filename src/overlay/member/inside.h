/* What the files of a member share. */
#ifndef WEIR_OVERLAY_MEMBER_INSIDE_H
#define WEIR_OVERLAY_MEMBER_INSIDE_H

#include <stdlib.h>

#include "overlay/member/member.h"

/* How far a sender may be ahead of its receivers. One buffer of any size always fits. */
enum { WINDOW_BUFFERS = 1024, WINDOW_BYTES = 8 << 20 };

/* Of those who have gone, so many are remembered in case they come back. */
enum { MOST_REMEMBERED = 1024 };

/* How long an acknowledgement waits for others to share it. */
static const double acknowledgement_delay = 0.005;

static inline link_t *daemon_of(const member_t *member)
{
    return member->seeker.parent;
}

static inline bool is_current(const subscription_t *subscription, const record_t *record)
{
    return subscription->is_settled && record->generation == subscription->generation;
}

static inline void wake_soon(member_t *member, double *due)
{
    if (isinf(*due)) {
        *due = machine_now(&member->machine) + acknowledgement_delay;
        machine_wake(&member->machine, *due);
    }
}

/* ---- subscription.c ---- */

void subscription_announce(subscription_t *subscription);
bool subscription_hear(subscription_t *subscription, const record_t *record);
/* WEIR_OK if it may be sent on. */
weir_status_t subscription_check(const subscription_t *subscription);

/* ---- inbox.c ---- */

typedef struct item {
    weir_tree_message_t message; /* of kind 0 if it only marks a place in the inbox */
    packet_t *packet;
    /* What taking it leads to. */
    enum { THEN_NOTHING, THEN_WAVE_TAKEN, THEN_ANSWER_READ, THEN_PROBE_REACHED } then;
    uint64_t wave_tag, cost;
} item_t;

/* Takes the packet, which may be NULL. The message's other fields are copied. */
item_t *inbox_add(member_t *member, queue_t *inbox, weir_tree_message_t message, packet_t *packet);
/* Adds the messages of a result from the root, which *last ends. There is at least one. */
bool inbox_add_result(subscription_t *subscription, weir_tree_message_t like,
                      const record_t *record, weir_tree_set_t expected, item_t **last);
/* Takes the marks that are at its head. */
void inbox_advance(subscription_t *subscription);
void inbox_release(void *item);

/* Makes a parcel of `prefix` and a bundle with this member's one buffer, or with NULL none. */
parcel_t *wrap(member_t *member, weir_bytes_t prefix, const outgoing_t *buffer);

/* ---- sending.c and taking.c: waves and data ---- */

typedef struct tag {
    uint64_t key;
    /* A back end's. */
    uint64_t next, bytes;
    queue_t kept;     /* records */
    bool is_numbered; /* by the program */
    /* A front end's. Each is the first wave that is not so. */
    uint64_t received, taken, told, untold_bytes;
} tag_t;

tag_t *tag_for(subscription_t *subscription, uint64_t key);
void tags_free(subscription_t *subscription);
void sending_resume(subscription_t *subscription);
void sending_release(subscription_t *subscription, uint64_t key, uint64_t done);
void sending_replay(subscription_t *subscription);
void sending_witnessed(subscription_t *subscription, const record_t *record);
/* Of the waves that it keeps. */
uint64_t sending_bytes(const subscription_t *subscription);
bool sending_is_done(const subscription_t *subscription);

bool result_hear(subscription_t *subscription, const record_t *record);
void wave_taken(subscription_t *subscription, const item_t *item);
void taken_tell(subscription_t *subscription);
void taking_replay(subscription_t *subscription);

/* ---- casting.c and answering.c: casts and replies ---- */

/* The back ends, and those that were lost. */
void list_everyone(const subscription_t *subscription, ids_t *everyone);
bool answer_hear(subscription_t *subscription, const record_t *record);
void casts_probe(subscription_t *subscription);
void casts_replay(subscription_t *subscription);
bool casts_are_done(subscription_t *subscription);
void casts_free(subscription_t *subscription);

bool cast_hear(subscription_t *subscription, const record_t *record);
void askers_review(subscription_t *subscription);
/* Of those that it keeps, none of which is empty. */
uint64_t replies_bytes(const subscription_t *subscription);
void askers_free(subscription_t *subscription);

/* ---- mail.c ---- */

bool mail_hear(member_t *member, const record_t *record);
void mail_review(member_t *member);
void mail_tick(member_t *member, double now);
void mail_free(member_t *member);

#endif
