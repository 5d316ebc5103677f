/* Going through a folder's steps. ADIOS2's random access cannot tell which steps have a variable,
 * nor what an attribute was in each, so a walk goes only forward, and starts again to go back. */
#ifndef WEIR_ADIOS2_WALK_H
#define WEIR_ADIOS2_WALK_H

#include "index.h"

typedef struct known {
    char *name;
} known_t;

/* A set of names. All zeros is an empty one. */
typedef struct roll {
    LIST_OF(known_t) list;
    void *by_name;
} roll_t;

weir_status_t roll_add(roll_t *roll, const char *name);
void roll_free(roll_t *roll);

/* Names that ADIOS2 has listed. */
typedef struct listing {
    char **names;
    size_t count;
} listing_t;

listing_t list_variables(adios2_io *io);
listing_t list_attributes(adios2_io *io);
void listing_free(listing_t listing);

typedef struct walk {
    char *unused_name; /* as LIST_OF() wants */
    session_t session;
    uint64_t begun;   /* steps; it is in the last of them */
    roll_t variables; /* of those steps */
} walk_t;

/* An open folder. Set the first two, and zero the rest. */
typedef struct place {
    const char *path;
    int folder;
    index_t index;
    walk_t walk;
    LIST_OF(walk_t) origins; /* one stays in each step that wrote constants */
} place_t;

/* Brings place->walk to `step`, which the index must have. */
weir_status_t place_enter(place_t *place, uint64_t step);

/* Whether the variable is a constant as of the current step, and if so which step wrote it. */
bool place_is_constant(const place_t *place, const char *name, uint64_t *origin);

/* The walk that is in the step that holds the variable. */
weir_status_t place_find(place_t *place, const char *name, const walk_t **walk);

/* Ends the walks. They start again when they are needed. */
void place_forget(place_t *place);
void place_close(place_t *place);

/* Reads the hint `kind` of `name`, if it is there and is one value of that type. */
bool read_hint(adios2_io *io, const char *kind, const char *name, weir_type_t type, void *value);

#endif
