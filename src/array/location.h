/* From the name that a program opens to engines and their settings. */
#ifndef WEIR_ARRAY_LOCATION_H
#define WEIR_ARRAY_LOCATION_H

#include <weir/engine.h>

typedef struct location {
    const weir_engine_t *engine;
    const char *label; /* for messages: as the user wrote it, without the options */
    const char *path;
    void *settings;   /* the engine's */
    const char *vars; /* for location_wants() */
    uint64_t every;   /* at least 1 */
} location_t;

typedef struct locations {
    location_t *items;
    size_t count; /* at least 1, and exactly 1 for a reader */
} locations_t;

/* Reads weir.ini, or `config_path` if that is not NULL, and gives the text that `name` stands for
 * on `side`, for the caller to free. Only rank 0 does this, so that all ranks see one
 * configuration.
 */
weir_status_t locations_lookup(const char *name, const char *config_path, unsigned side,
                               char **text);

/* Parses what locations_lookup() gave, loading any plugin. Engines that store come first. */
weir_status_t locations_parse(const char *text, unsigned side, locations_t *locations);
void locations_free(locations_t *locations);

/* The length of the first pattern in "T|wind_*". */
size_t pattern_length(const char *patterns);
bool pattern_matches(const char *text, size_t length, const char *variable);

/* Whether the `vars` option lets this variable through. */
bool location_wants(const location_t *location, const char *variable);

/* The options that every engine has, which fill a location_t. */
extern const weir_option_t location_options[];

/* What those options ask of a value beyond its kind. Any other option passes. */
weir_status_t location_check_option(const weir_option_t *option, const char *value);

#endif
