/* Messages between ranks. Sending never waits, and a message is kept until it has been matched, so
 * that a rank knows how much is unread and none is left over at the end. */
#ifndef WEIR_IEL_POST_H
#define WEIR_IEL_POST_H

#include "driver.h"

enum { NOTICE_TAG = 0, FIRST_LINK_TAG = 1 };

typedef struct letter {
    struct letter *next;
    MPI_Request request;
    int count;
    double values[];
} letter_t;

/* All zeros is empty. */
typedef struct outbox {
    letter_t *first, *last;
    size_t weight; /* in bytes, with what MPI spends on each */
} outbox_t;

/* NULL if there is no memory for it. */
letter_t *letter_create(int count);
void outbox_send(outbox_t *outbox, letter_t *letter, int rank, int tag);
/* Frees what has been received. True if that was everything. */
bool outbox_settle(outbox_t *outbox);

typedef enum notice {
    NOTICE_RUN_DONE,   /* the team `subject` has done `number` runs of its set */
    NOTICE_TEAM_OVER,  /* it will do no more */
    NOTICE_FAILURE,    /* of the module `subject` */
    NOTICE_LINK_CLOSED /* the module at the sender's end of the link `subject` ended run `number` */
} notice_t;

void notice_send(int rank, notice_t notice, int subject, double number);
/* Acts on those that have come. True if all of this rank's have been received. */
bool notices_serve(void);

#endif
