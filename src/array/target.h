/* One location, with the text of each of its options, gathered from wherever they are set. */
#ifndef WEIR_ARRAY_TARGET_H
#define WEIR_ARRAY_TARGET_H

#include <weir/engine.h>

#include "array/address.h"
#include "array/config.h"

typedef struct target {
    const weir_engine_t *engine;
    unsigned side;
    const char *label;
    address_t address;
    const char *real_path;
    weir_setting_t *settings; /* one for each option of this side */
    size_t setting_count;
} target_t;

/* What to do with a key that the target does not have. */
typedef enum strictness {
    REFUSE_OTHERS,
    SKIP_OTHER_SIDE,
    SKIP_OTHERS,
    SKIP_GIVEN /* and with those, one that has been set */
} strictness_t;

/* Finds the engine for `label`, and gives it the configuration's defaults. */
weir_status_t target_open(target_t *target, const char *label, unsigned side,
                          const config_t *config, scratch_t *scratch);

/* Checks "key=value&key=value", which may be NULL, and lays it over the settings so far. */
weir_status_t target_apply(target_t *target, const char *options, strictness_t strictness,
                           scratch_t *scratch);

/* Once all options are in: gives a .bp target with format=bp4 or bp5 to the adios2 engine. */
weir_status_t target_choose_format(target_t *target, const config_t *config, scratch_t *scratch);

/* Appends the options that were given and that `side` has, the first after `lead`, with no zero
 * byte. */
void target_print_options(const target_t *target, unsigned side, const char *lead,
                          weir_buffer_t *out);

/* Appends "ENGINE:PATH", which names the engine whatever the path looks like. */
void target_print_place(const target_t *target, const char *path, weir_buffer_t *out);

/* As a program is told it. The location points into the target and the scratch. */
weir_status_t target_describe(const target_t *target, const config_t *config, scratch_t *scratch,
                              weir_location_t *location);

/* Checks an entry of [defaults:ENGINE]. */
weir_status_t target_check_default(const weir_engine_t *engine, const weir_config_entry_t *entry);

#endif
