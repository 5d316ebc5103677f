/* The one thread that writes a run's database, in batches, and the queue that leads to it. */
#ifndef WEIR_FLOW_PROVENANCE_CLERK_H
#define WEIR_FLOW_PROVENANCE_CLERK_H

#include "flow/provenance/database.h"

typedef struct clerk clerk_t;

/* Takes over the database, unless it fails. */
weir_status_t clerk_start(clerk_t **clerk, database_t *database);

/* Queues a statement, as for database_run(). A batch may end between any two. */
void clerk_put(clerk_t *clerk, const char *sql, cells_t cells);

/* Removes a file, and its folder if that is then empty, once all before it is in the database.
 * Gives the value that clerk_removals() then reaches. */
uint64_t clerk_remove(clerk_t *clerk, const char *path);
uint64_t clerk_removals(clerk_t *clerk);

/* Whether what can wait should. */
bool clerk_is_full(clerk_t *clerk);

/* Waits until it is not full. False if the database takes nothing. */
bool clerk_await_room(clerk_t *clerk);

/* Writes the rest, and frees the clerk. Fails if anything was not recorded. */
weir_status_t clerk_stop(clerk_t *clerk);

#endif
