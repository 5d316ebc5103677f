/* Keeps a daemon or a member linked to the best parent that will have it. */
#ifndef WEIR_OVERLAY_SEEKER_H
#define WEIR_OVERLAY_SEEKER_H

#include "overlay/protocol/machine.h"

#define NO_CHOICE UINT32_MAX

typedef struct candidate {
    uint32_t choice; /* the lowest is the best */
    const char *address;
    bool ring;
} candidate_t;

typedef struct seeker seeker_t;

typedef struct seeker_hooks {
    /* The best candidate whose choice is at least `least`. False if there is none. */
    bool (*find)(seeker_t *seeker, uint32_t least, candidate_t *candidate);
    void (*introduce)(seeker_t *seeker, link_t *link, uint32_t choice); /* sends JOIN */
    void (*exhausted)(seeker_t *seeker); /* a round of them all has ended, with no parent */
} seeker_hooks_t;

typedef struct attempt {
    link_t *link;
    uint32_t choice;
} attempt_t;

/* It is the owner of its links. */
struct seeker {
    machine_t *machine;
    const seeker_hooks_t *hooks;
    double stagger; /* how long a candidate may take before the next is tried as well */
    double longest; /* between rounds */

    link_t *parent;
    uint32_t choice; /* the parent's, or NO_CHOICE */
    ARRAY_OF(attempt_t) attempts;
    bool in_round;
    uint32_t next;  /* the least choice that this round has not tried */
    link_t *latest; /* the attempt that it is waiting for */
    double due, pause;
};

/* Begins a round now, with the best candidate. */
void seeker_start(seeker_t *seeker);
/* There may be new candidates. */
void seeker_look_again(seeker_t *seeker);
void seeker_tick(seeker_t *seeker, double now);

/* For a WELCOME on an attempt: makes that the parent, and closes the one before and all that are
 * worse. False if the link is no attempt. */
bool seeker_adopt(seeker_t *seeker, link_t *link);
/* Forgets a link that is lost, or that the caller has closed. */
void seeker_lose(seeker_t *seeker, link_t *link);
/* Closes every link. */
void seeker_stop(seeker_t *seeker);

#endif
