/* What a writer keeps in its claim to show that it lives, and how others watch that.
 *
 * The evidence is a counter that keeps changing. Locks, process ids, inode numbers and file times
 * only shorten the wait, and a wrong verdict costs no data: see claim.h. */
#ifndef WEIR_FILE_PULSE_H
#define WEIR_FILE_PULSE_H

#include "array/engine/file/handle.h"

/* Seconds between beats. */
#define PULSE_PERIOD 0.2

/* Where a lock and a process id mean something. Zeros if unknown. */
typedef struct place {
    uint64_t boot;
    uint64_t pid_namespace;
} place_t;

place_t place_here(void);

typedef struct pulse {
    uint64_t beats;
    bool ended;
    bool locked; /* the writer holds a lock on the claim */
    place_t place;
    uint32_t pid;
    uint64_t inode; /* of the claim, which differs in a copy */
    short_text_t writer;
} pulse_t;

/* Describes this process, and locks the claim if the file system can. */
weir_status_t pulse_start(pulse_t *pulse, const handle_t *claim);

/* Counts one beat, and writes it to the claim. */
weir_status_t pulse_beat(pulse_t *pulse, const handle_t *claim);

/* All zeros to begin with. It starts afresh when it is turned to another claim. */
typedef struct watch {
    bool alive;    /* the last look found proof of life */
    bool gone;     /* the writer has ended, or has been silent for too long */
    pulse_t pulse; /* the last that could be read; `beats` is 0 if none */

    uint64_t claim;
    place_t here;
    uint64_t fingerprint;
    double quiet_since;
    bool has_changed;
} watch_t;

/* Looks at the claim once, without waiting. `timeout` is the silence to put up with. */
weir_status_t watch_look(watch_t *watch, int folder, uint64_t claim, double timeout);

/* The same for a claim that has just been opened. Set watch->here first. */
weir_status_t watch_examine(watch_t *watch, const handle_t *claim, double timeout);

/* "its writer, PROGRAM[PID] on HOST,", or as much of that as is known. */
short_text_t watch_writer(const watch_t *watch);

#endif
