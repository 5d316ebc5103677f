/* A writer that watches its section of weir.ini. Rank 0 is asked about each location that the
 * section names, now or later, and so learns what the writer has come to write to. */
#ifndef WEIR_ADIOS1_WRITE_WATCH_H
#define WEIR_ADIOS1_WRITE_WATCH_H

#include <sys/stat.h>

#include "team.h"
#include "write/plan.h"

/* All zeros to begin with. */
typedef struct watch {
    planner_t planner; /* its group must be that of the step being written */
    uint64_t switches;
    bool is_indexed; /* the writer has had BP files alone, and leaves them as a close would */

    /* On rank 0. */
    list_t places, asked; /* in force, and named by the last reading of the section */
    destination_t traits; /* of those asked */
} watch_t;

/* Opens the writer, and makes `destination` say what it writes to. Collective. */
int watch_open(watch_t *watch, const team_t *team, destination_t *destination,
               weir_writer_t **writer);

/* After each commit: takes up any switch, and says whether there was one. What has once been false
 * of only_bp or only_files stays so, since a stream may be resting. Collective. */
bool watch_review(watch_t *watch, const team_t *team, destination_t *destination,
                  const weir_writer_t *writer);

/* Whether somebody has changed one of its indexed files since then. True only on rank 0. */
bool watch_was_disturbed(const watch_t *watch);

void watch_free(watch_t *watch);

bool file_has_changed(const char *path, const struct stat *left);

#endif
