/* From a location to the keeper that it names. */
#ifndef WEIR_DIR_KEEPER_H
#define WEIR_DIR_KEEPER_H

#include <weir/keeper.h>

typedef struct keeper {
    const weir_keeper_t *table;
    void *self;
    void *settings;
    char location[WEIR_DIR_PATH_MAX];
    char words[WEIR_DIR_PATH_MAX]; /* the location, cut up; `settings` point into it */
} keeper_t;

/* `keeper` starts as zeros, and is to be closed even if this fails. */
weir_status_t keeper_open(keeper_t *keeper, const char *location,
                          const weir_dir_options_t *options);
void keeper_close(keeper_t *keeper);

/* For an endpoint with little to do: it does not listen, spin or hold shared memory. */
static inline weir_endpoint_options_t quiet_endpoint_options(void)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = false;
    options.rings = 0;
    options.spin = 0;
    return options;
}

extern const weir_keeper_t folder_keeper;

#endif
