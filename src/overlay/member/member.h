/* An attachment's part in the protocol. Nothing here waits: a call that would gives WEIR_BUSY, with
 * no error text, and may succeed once `changes` has moved. <weir/overlay.h> says what calls do. */
#ifndef WEIR_OVERLAY_MEMBER_H
#define WEIR_OVERLAY_MEMBER_H

#include "overlay/filter/graph.h"
#include "overlay/protocol/credit.h"
#include "overlay/protocol/seeker.h"
#include "overlay/protocol/view.h"

typedef struct member member_t;

typedef struct subscription {
    member_t *member;
    uint64_t key;
    char name[WEIR_TREE_NAME_MAX + 1];
    view_t view;
    waves_t waves;
    uint64_t generation;  /* the last that it was counted in; 0 at first */
    bool is_settled;      /* in that generation, through the present link */
    bool is_witnessed;    /* a front end knows of this back end, which sends no wave until then */
    bool was_passed_over; /* in waves that it had numbered, which no flush has yet reported */
    uint64_t serial;      /* which tells its states from those of an earlier one of its name */
    double entered_at;
    double stalled_since; /* from when it has sent the same again in each; 0 after any progress */

    /* Graphs that it wants the stream to have. */
    enum { WANTS_NOTHING, WANTS_ANY, WANTS_THESE } wants;
    design_t proposal; /* of version 0 until it is sent */
    char *rejection;

    credit_t credit;
    queue_t backlog;
    queue_t inbox;
    table_t tags;
    double taken_due;

    /* A front end's casts, from the oldest that is not finished. */
    queue_t casts;
    uint64_t next_cast;
    size_t casts_sent, answers_unread;
    uint64_t bytes_sent;
    size_t unprobed_casts;
    uint64_t unprobed_bytes;
    double probe_due;

    table_t askers; /* a back end's, by id */
} subscription_t;

struct member {
    machine_t machine;
    seeker_t seeker;
    char service[WEIR_TREE_NAME_MAX + 1];
    weir_tree_role_t role;
    weir_tree_id_t id;
    bool has_id;
    double timeout, grace;

    ARRAY_OF(char *) refuges; /* the addresses of daemons, its own first */
    double lonely_since;      /* INFINITY while it has one */
    weir_status_t end;
    char *reason; /* for which it last lost or missed one */
    uint64_t changes;
    bool has_sent_data; /* which nobody acknowledges. Whoever flushes clears this */

    table_t subscriptions;
    uint64_t subscriptions_made;
    subscription_t *own; /* to the service's own stream, which lists its members */
    uint64_t first_cast; /* of a new one. Back ends remember the numbers that its last used */

    table_t correspondents; /* by id */
    table_t active;         /* those of them with letters or receipts outstanding */
    queue_t letters;
    double receipt_due, repeat_due;

    ids_t scratch;
};

typedef struct member_settings {
    const char *service;
    weir_tree_role_t role;
    const char *address;
    double timeout;
    const weir_tree_id_t *id; /* NULL: its daemon gives it one */
} member_settings_t;

/* It must be freed whatever happens. */
void member_start(member_t *member, const member_settings_t *settings, driver_t *driver);
/* Says that it is leaving, and closes its links. */
void member_quit(member_t *member);

/* For after each call of the machine or the program: a starved member closes its links. */
void member_settle(machine_t *machine);

/* WEIR_OK, or why it has ended. */
weir_status_t member_status(const member_t *member);

/* The name is sound. */
weir_status_t member_subscribe(member_t *member, const char *name, subscription_t **subscription);
/* With NULL, any graphs will do. */
void subscription_propose(subscription_t *subscription, const design_t *design);
/* WEIR_OK once it is counted and its proposal has been taken. */
weir_status_t subscription_confirm(subscription_t *subscription);
weir_status_t subscription_flush(subscription_t *subscription);
/* For the end of a flush: WEIR_CANCELLED, once, if it was passed over. */
weir_status_t subscription_own_up(subscription_t *subscription);
void subscription_leave(subscription_t *subscription);

/* A buffer, as the caller has it. */
typedef struct outgoing {
    uint32_t tag;
    weir_bytes_t data;
} outgoing_t;

/* A back end's. With a NULL `wave`, the next. */
weir_status_t back_send(subscription_t *subscription, const uint64_t *wave, outgoing_t buffer);
/* With NULL `data`, it declines. */
weir_status_t back_reply(subscription_t *subscription, const weir_tree_message_t *question,
                         const weir_bytes_t *data);

typedef struct casting {
    outgoing_t buffer;
    const weir_tree_set_t *to; /* NULL: all */
    bool is_question;
    weir_bytes_t plan; /* for the replies, in place of the stream's */
    uint64_t number;   /* is set */
} casting_t;

weir_status_t front_cast(subscription_t *subscription, casting_t *casting);

weir_status_t subscription_receive(subscription_t *subscription,
                                   const weir_tree_message_t **message);

bool member_knows(const member_t *member, weir_tree_id_t id);
weir_status_t letter_send(member_t *member, weir_tree_id_t to, outgoing_t buffer);
weir_status_t letter_receive(member_t *member, const weir_tree_message_t **letter);
weir_status_t mail_flush(member_t *member);

#endif
