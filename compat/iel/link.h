/* A link joins one of this rank's modules to the same rank of a module whose ranges meet its own.
 *
 * The nth run of one talks to the nth run of the other. Each letter starts with its run and its
 * kind, and a run's last letter says that it has ended. */
#ifndef WEIR_IEL_LINK_H
#define WEIR_IEL_LINK_H

#include "post.h"

enum { LETTER_RUN, LETTER_KIND, LETTER_HEAD };
enum { LETTER_VALUES, LETTER_ENDED, LETTER_FAILED };

/* The elements that one module writes and another reads. */
typedef struct overlap {
    struct span {
        uint64_t first, count;
    } * spans; /* the last has none */
    uint64_t count;
} overlap_t;

typedef struct link {
    const weir_module_t *module, *partner;
    int rank, out_tag, in_tag;
    overlap_t out, in;

    double run;         /* of the module: the present one or the next, from 1; then infinity */
    double partner_run; /* the last that is known to have ended */
    outbox_t outbox;

    letter_t *inbox; /* room for one letter */
    enum { INBOX_EMPTY, INBOX_FILLING, INBOX_FULL } state;
} link_t;

weir_status_t links_open(void);
void links_close(void);

/* The running module's link to the named one. Fails, saying why there is none. */
weir_status_t link_find(const char *name, link_t **link);

/* Whether the inbox holds a letter for this run. Set `state` to INBOX_EMPTY to get the next. */
bool link_receive(link_t *link);

/* Tells a module's partners that its run has ended; with NULL, that all this rank's runs have. */
void links_end_run(const weir_module_t *module, bool failed);
void links_note_end(int rank, int tag, double run);

/* Drops the letters of past runs. True if all of this rank's have been received. */
bool links_serve(void);

#endif
