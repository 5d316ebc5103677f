/* Weir writers, which last from one adios_open() to the next, so that the steps of a staging method
 * are one stream. A BP file gets its index after each step, since other programs can read it only
 * then: by a close or, while small steps are appended or weir.ini is watched, by index=commit. */
#ifndef WEIR_ADIOS1_WRITE_OUTPUT_H
#define WEIR_ADIOS1_WRITE_OUTPUT_H

#include "write/watch.h"

typedef struct output {
    weir_writer_t *writer; /* NULL while a BP file is closed */
    const team_t *team;
    destination_t *destination;
    watch_t watch; /* if the destination is watched */
    bool in_step;
    bool is_indexed;            /* the writer has index=commit, and its file is as if closed */
    struct stat left;           /* that file, as rank 0 saw it after the last step */
    uint64_t bytes;             /* that this rank has given the writer */
    uint64_t attribute_version; /* UINT64_MAX if the group's attributes have yet to be set */

    /* Of the last step. */
    const group_t *group;
    char *name;
    bool updated;
    size_t siblings; /* the outputs that it went to */
    uint64_t storage_version;
} output_t;

/* Gives the outputs for one step. Collective. */
int outputs_begin(const team_t *team, const group_t *group, const char *name, open_mode_t mode,
                  list_t *outputs);
/* Commits the step to each, and gives the first failure. Collective. */
int outputs_commit(const list_t *outputs);

/* The group is about to be freed. */
void outputs_forget(const group_t *group);
/* Closes all. Collective, among the ranks of each. */
int outputs_close(void);

#endif
