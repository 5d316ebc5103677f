/* The state of the driver in this process. OpenDIEL's calls take no handle, so there is one. */
#ifndef WEIR_IEL_DRIVER_H
#define WEIR_IEL_DRIVER_H

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include <weir/flow.h>

#include "IEL.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried = (call);                                                              \
        if (tried != WEIR_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

/* Ranks that run modules one after another: a group's or, under `weir run`, one module's. */
typedef struct team {
    const weir_module_group_t *group; /* NULL under `weir run` */
    size_t module_count;
    const weir_module_t *const *modules;
    int first, size;

    /* What this rank has heard. */
    uint64_t runs; /* of its set, in which it has done its part */
    bool over;
} team_t;

typedef struct driver {
    weir_workflow_t *workflow;
    bool directed; /* by `weir run` */
    pthread_t thread;

    MPI_Comm comm; /* for the driver's own traffic */
    MPI_Comm modules_comm;
    int rank, ranks;

    team_t *teams;
    size_t team_count;
    team_t *team;
    MPI_Comm team_comm;
    int team_rank;

    const weir_module_t *module;           /* that is running here, or NULL */
    const weir_module_t *_Atomic casualty; /* the first that is known to have failed */
} driver_t;

extern driver_t driver;

/* ---- outcome.c ---- */

/* A line on standard error. */
void report(const char *format, ...) WEIR_PRINTF(1, 2);
/* Ends the whole job if a small allocation has failed. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* Turns the status of a module's call into its code, and holds a failure against the module.
 * WEIR_END stands for IEL_ENDED, and WEIR_CANCELLED for IEL_DEADLOCK. */
int conclude(const char *call, weir_status_t status);
/* Whether a failure is held, which it then no longer is. */
bool take_failure(void);

/* ---- teams.c ---- */

/* Shares out the ranks. Fails if there are too many or too few. */
weir_status_t teams_form(void);
team_t *team_of_group(const weir_module_group_t *group);
/* The first place of a module in a team's order, or -1. */
int team_place(const team_t *team, const weir_module_t *module);
int module_number(const weir_module_t *module);

/* ---- schedule.c ---- */

/* Runs this rank's modules, and returns when all ranks have: true if no module failed. */
bool schedule_run(void);

/* ---- module.c ---- */

void modules_open(void);
void modules_close(void);
/* Runs a module on this rank. False if it failed, which has been reported. */
bool module_run(const weir_module_t *module, MPI_Comm comm);

#endif
