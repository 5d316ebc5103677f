/* From a name to its targets, by way of the configuration. */
#ifndef WEIR_ARRAY_RESOLVE_H
#define WEIR_ARRAY_RESOLVE_H

#include "array/location.h"
#include "array/target.h"

/* All zeros to begin with. It points into the configuration. */
typedef struct resolved {
    target_t targets[MOST_DESTINATIONS]; /* those that store come first */
    size_t count;
    bool by_section;
    bool reloads;      /* the section does not say reload = off */
    const char *steer; /* the section's, or NULL */
    scratch_t scratch; /* for the caller to free, even after a failure */
} resolved_t;

/* `overrides` are as for weir_resolve(). */
weir_status_t resolve_name(resolved_t *resolved, const config_t *config, const char *name,
                           unsigned side, const char *overrides);

/* Then takes up what options->suggest, if there is one, has to say. */
weir_status_t resolve_suggestions(resolved_t *resolved, const config_t *config,
                                  const weir_options_t *options);

#endif
