/* The layer's own copy of a communicator, made once for each set of ranks. */
#ifndef WEIR_ADIOS1_TEAM_H
#define WEIR_ADIOS1_TEAM_H

#include "config/support.h"
#include "core.h"

typedef struct team {
    weir_options_t options; /* for opening with these ranks */
    int rank, size;
} team_t;

/* Collective the first time that these ranks are met. */
int team_of(ranks_t ranks, const team_t **team);
void teams_free(void);

/* Whether `mine` holds on every rank. */
bool team_agrees(const team_t *team, bool mine);

/* Gives every rank rank 0's `code`, with its message, or else its bytes. */
int team_share(const team_t *team, int code, weir_buffer_t *bytes);

#endif
