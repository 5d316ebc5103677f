/* The ranks that run one command together under mpirun; otherwise this process alone. All the calls
 * here but team_options() and team_share() are collective. */
#ifndef WEIR_CLI_TEAM_H
#define WEIR_CLI_TEAM_H

#include <weir/array.h>

#include "cli/command.h"

typedef struct team {
    int rank, ranks;
} team_t;

extern team_t team;

/* Call team_stop() even after a failure. */
weir_status_t team_start(const arguments_t *arguments);
void team_stop(void);

const weir_options_t *team_options(void);

/* Where the share of `rank` starts, if `total` things are dealt out evenly and in order. */
uint64_t team_share(uint64_t total, int rank);

/* Gives every rank the status and the text of the lowest that failed. */
weir_status_t team_agree(weir_status_t status);

/* Rank 0's bytes replace the others'. */
weir_status_t team_broadcast(void *data, size_t size);

/* Rank 0's `all` gets each rank's `size` bytes in turn. */
weir_status_t team_gather(const void *mine, size_t size, void *all);

/* Rank 0's numbers become the sums of all ranks'. */
weir_status_t team_sum(uint64_t *numbers, size_t count);

/* `out` has counts[0] bytes for rank 0, then counts[1] for rank 1, and so on. `in` is given what
 * the ranks have for this one, in their order. */
weir_status_t team_exchange(const void *out, const uint64_t *counts, weir_buffer_t *in);

#endif
