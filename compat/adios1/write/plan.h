/* Where an adios_open() sends its step: by weir.ini, or else by the group's methods. Local. */
#ifndef WEIR_ADIOS1_WRITE_PLAN_H
#define WEIR_ADIOS1_WRITE_PLAN_H

#include "config/method.h"

typedef enum open_mode { CREATE = 'w', APPEND = 'a', UPDATE = 'u' } open_mode_t;

/* What one Weir writer is opened on. */
typedef struct destination {
    char *key;          /* the same for every way of naming it */
    char *text;         /* opens it anew */
    char *resumed_text; /* opens it to add steps; for UPDATE, to add to the last. Or NULL */
    char *indexed_path; /* of a BP file that `resumed_text` indexes at each commit. Or NULL */
    bool by_section;
    bool is_watched; /* the texts are the section's name, and a watch_t adds the options */
    bool has_bp, only_bp;
    bool only_files;
    bool in_background;
    bool is_adaptive;
    bool is_reported; /* to a workflow's runner, which records whether it was closed */
} destination_t;

typedef struct planner {
    const group_t *group;
    open_mode_t mode;
    int ranks;
    const method_t *method; /* NULL for a section */
    bool is_watched;
    bool resumes;    /* steps are added to what is there */
    char *suggested; /* for the planner's owner to free */
} planner_t;

/* For weir_options_t, with a planner: what the program's own declarations imply for a location. */
const char *plan_suggest(void *planner, const weir_location_t *location);

/* Whether the location is a BP file whose writer is to stay open, and index it at each commit. */
bool plan_stays_indexed(const planner_t *planner, const weir_location_t *location);

/* Brings has_bp, only_bp, only_files and in_background up to date with one more location. */
void destination_include(destination_t *destination, const weir_location_t *location);

int plan_make(const group_t *group, const char *name, open_mode_t mode, int ranks,
              list_t *destinations);
void destination_free(void *destination);

/* Sets *text to `name` as a location if weir.ini has a section of that name, or else to NULL. */
int section_named(const char *name, unsigned side, char **text);

#endif
