/* Flow control for one stream on one link. A sender keeps what it has no credit for, and gives none
 * back while it does, so a slow stream holds back its own senders and never a link. */
#ifndef WEIR_OVERLAY_CREDIT_H
#define WEIR_OVERLAY_CREDIT_H

#include "overlay/protocol/machine.h"
#include "overlay/protocol/table.h"

enum { CREDIT_WINDOW = 1 << 20 };

typedef struct credit {
    uint64_t spent; /* on what this side has sent */
    uint64_t owed;  /* for what it has received */
} credit_t;

static inline uint64_t record_cost(const record_t *record)
{
    return record->body.size + 128;
}

static inline bool credit_is_left(const credit_t *credit)
{
    return credit->spent < CREDIT_WINDOW;
}

void credit_spend(credit_t *credit, link_t *link, const record_t *record);
/* Sends back what is owed, if that is enough to be worth a record. */
void credit_repay(credit_t *credit, link_t *link, uint64_t stream);
void credit_receive(credit_t *credit, const record_t *record);

/* A queue of records that own their bodies. */
void backlog_add(machine_t *machine, queue_t *backlog, const record_t *record);
/* Drops the waves, which a new generation sends again. */
void backlog_drop_waves(queue_t *backlog);
void backlog_release(void *record);

#endif
