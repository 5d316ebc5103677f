/* The programs and hosts of a run, each recorded once. */
#ifndef WEIR_FLOW_PROVENANCE_ROSTER_H
#define WEIR_FLOW_PROVENANCE_ROSTER_H

#include "flow/provenance/clerk.h"

/* Set `clerk`, and the rest to zero. */
typedef struct roster {
    clerk_t *clerk;
    names_t programs, hosts;
    names_t found; /* a word without a slash, on the runner's own $PATH */
    scratch_t memory;
} roster_t;

/* The id of the file as it is now, or NULL if it cannot be seen from here. */
cell_t roster_program(roster_t *roster, const char *path);

/* The same for a command's first word. `environment` may have a PATH. */
cell_t roster_command(roster_t *roster, const char *word, const char *folder,
                      const char *const *environment);

void roster_host(roster_t *roster, const char *host);
void roster_free(roster_t *roster);

#endif
