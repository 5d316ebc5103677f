/* Rank 0's watch on the user's configuration file. */
#ifndef WEIR_ARRAY_LOOKOUT_H
#define WEIR_ARRAY_LOOKOUT_H

#include "base/support.h"

/* All zeros watches nothing. */
typedef struct lookout {
    char *path;          /* absolute, since the program may change its folder */
    uint64_t told, seen; /* checksums of the file: as last reported, and at the last look */
    double cost, next_look;
} lookout_t;

/* `config` is as in weir_options_t. Start before reading the file, so that no change is missed. */
weir_status_t lookout_start(lookout_t *lookout, const char *config);

/* Whether the file has changed since this last said so. Asking costs little, however often. */
bool lookout_has_news(lookout_t *lookout);

/* The same, but it looks however recently it has. */
bool lookout_has_news_now(lookout_t *lookout);

void lookout_stop(lookout_t *lookout);

#endif
