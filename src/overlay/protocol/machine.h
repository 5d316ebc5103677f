/* The protocol does no I/O and reads no clock. A driver does both for it: the harbor with real
 * connections, and the tests with simulated ones. The driver makes one call at a time. */
#ifndef WEIR_OVERLAY_MACHINE_H
#define WEIR_OVERLAY_MACHINE_H

#include <math.h>

#include "overlay/protocol/record.h"

typedef struct link link_t;
typedef struct machine machine_t;
typedef struct driver driver_t;

/* Carries records in order, until it is lost. None of these calls calls back into the machine. */
struct link {
    void (*send)(link_t *link, const record_t *record);
    /* What was sent still leaves. The machine hears no more of the link, and must forget it. */
    void (*close)(link_t *link);
    /* The machine sets these. They are NULL in a link that a peer dialled, until it does. */
    const machine_t *machine;
    void *owner;
};

/* Work for another thread. The driver calls `run` there, and then `finish` as it does a machine. */
typedef struct job {
    void (*run)(struct job *job);
    void (*finish)(struct job *job);
    struct job *next; /* the driver's */
} job_t;

struct driver {
    double (*now)(driver_t *driver);
    /* NULL if out of memory. Any other failure comes later, as the link's loss. */
    link_t *(*dial)(driver_t *driver, const char *address, bool ring);
    void (*work)(driver_t *driver, job_t *job); /* NULL if there are no threads for it */
};

typedef enum loss {
    LOSS_CLOSED,  /* by the peer or the driver, and the peer lives on */
    LOSS_STARVED, /* this end had no memory to go on with it */
    LOSS_BROKEN,  /* refused or reset, as when the peer has died */
    LOSS_SILENT   /* and so the peer may take as long to notice */
} loss_t;

struct machine {
    /* False if the record breaks the protocol or, with errno ENOMEM, if there is no memory to
     * decode it. The driver then reports the link as lost. */
    bool (*receive)(machine_t *machine, link_t *link, const record_t *record);
    /* The machine must forget the link, and not close it. */
    void (*lose)(machine_t *machine, link_t *link, loss_t loss, const char *reason);
    /* Called once `alarm` has passed, which the driver first sets to INFINITY. */
    void (*tick)(machine_t *machine);

    driver_t *driver;
    double alarm;
    bool starved;          /* an allocation failed, and so it must be ended */
    weir_buffer_t scratch; /* for the body of the record that is being made */
};

static inline double machine_now(const machine_t *machine)
{
    return machine->driver->now(machine->driver);
}

static inline void machine_wake(machine_t *machine, double when)
{
    machine->alarm = MIN(machine->alarm, when);
}

/* For a tick: whether *when has come, in which case it is cleared. If not, it is woken for. */
static inline bool machine_is_due(machine_t *machine, double *when, double now)
{
    if (*when > now) {
        machine_wake(machine, *when);
        return false;
    }
    *when = INFINITY;
    return true;
}

/* Passes on whether an allocation succeeded. */
static inline bool machine_got(machine_t *machine, bool succeeded)
{
    machine->starved |= !succeeded;
    return succeeded;
}

static inline weir_buffer_t *body_begin(machine_t *machine)
{
    if (machine->scratch.capacity > MIB)
        weir_buffer_free(&machine->scratch);
    weir_buffer_clear(&machine->scratch);
    return &machine->scratch;
}

/* Valid until the next body_begin(). */
static inline weir_bytes_t body_end(machine_t *machine)
{
    return machine_got(machine, !machine->scratch.failed) ? buffer_contents(&machine->scratch)
                                                          : (weir_bytes_t){0};
}

/* NULL if out of memory. */
static inline link_t *machine_dial(machine_t *machine, const char *address, bool ring, void *owner)
{
    link_t *link = machine->driver->dial(machine->driver, address, ring);
    if (!machine_got(machine, link))
        return NULL;
    link->machine = machine;
    link->owner = owner;
    return link;
}

/* A starved machine has dropped something, and what it went on to say would be taken for the whole
 * truth. So it falls silent, and its peers recover as they do from a death. */
static inline void link_pass(link_t *link, const record_t *record)
{
    if (!link->machine->starved)
        link->send(link, record);
}

#define link_send(link, ...) link_pass(link, &(record_t){__VA_ARGS__})

#endif
