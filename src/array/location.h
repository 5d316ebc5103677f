/* From the name that a program opens to engines and their settings. */
#ifndef WEIR_ARRAY_LOCATION_H
#define WEIR_ARRAY_LOCATION_H

#include <weir/engine.h>
#include <weir/pipeline.h>

enum { MOST_DESTINATIONS = 64 }; /* of a writer, which has a bit for each in a uint64_t */

typedef struct location {
    const weir_engine_t *engine;
    const char *label; /* for messages: as the user wrote it, without the options */
    const char *path;
    const char *real_path;    /* as rank 0 sees it */
    const char *readers_name; /* by which a reader in another program opens it */
    void *settings;           /* the engine's */
    const char *vars;         /* for location_wants() */
    uint64_t every;           /* at least 1 */
    bool optional;
    const char *first_pass;
    const weir_stage_t *stage; /* that `first_pass` names, or NULL */
} location_t;

typedef struct locations {
    location_t *items;
    size_t count; /* at least 1, and exactly 1 for a reader */
    bool by_section, reloads;
    const char *steer; /* as the section has it, or "" */
} locations_t;

/* Reads weir.ini, or the file that `options` names, and gives the text that `name` stands for on
 * `side`, for the caller to free. Only rank 0 does this, so that all ranks see one configuration.
 */
weir_status_t locations_lookup(const char *name, const weir_options_t *options, unsigned side,
                               char **text);

/* Parses what locations_lookup() gave, loading any plugin. Engines that store come first. */
weir_status_t locations_parse(const char *text, unsigned side, locations_t *locations);
void locations_free(locations_t *locations);

/* The length of the first pattern in "T|wind_*". */
size_t pattern_length(const char *patterns);
bool pattern_matches(const char *text, size_t length, const char *variable);

/* Whether the `vars` option lets this variable through. */
bool location_wants(const location_t *location, const char *variable);

/* Whether both name one file or stream, even if the program changed its folder between them. */
bool location_is_same(const location_t *a, const location_t *b);

/* Whether its engine carries steps to running readers, and keeps none. */
static inline bool location_is_live(const location_t *location)
{
    return location->engine->reader && location->engine->reader->find_writer;
}

/* The field of the engine's option `key`, or NULL if it has none. */
void *location_setting(const location_t *location, const char *key);

/* Makes a writer's location add to what is there. False if its engine cannot. */
bool location_append(const location_t *location);

/* The first of the engine's options in which they differ, or NULL. It passes over those that only
 * say how to begin, and the keys in `except`, a list that ends with NULL or is NULL. */
const char *location_difference(const location_t *a, const location_t *b,
                                const char *const *except);

/* The options that every engine has, which fill a location_t. */
extern const weir_option_t location_options[];

/* What those options ask of a value beyond its kind. Any other option passes. */
weir_status_t location_check_option(const weir_option_t *option, const char *value);

#endif
