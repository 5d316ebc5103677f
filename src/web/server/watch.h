/* Things that viewers follow. Each has one thread while anyone does, however many they are. */
#ifndef WEIR_WEB_SERVER_WATCH_H
#define WEIR_WEB_SERVER_WATCH_H

#include "web/print.h"

enum { MOST_FOLLOWED = 64 };

typedef struct follower {
    size_t count;
    struct followed {
        struct watch *watch;
        char *name;      /* as the viewer gave it */
        uint64_t serial; /* of the last state that was told */
    } followed[MOST_FOLLOWED];
} follower_t;

/* `kind` is "data", "run", "file" or "list", and the viewer may see `id`. */
weir_status_t follower_add(follower_t *follower, const char *kind, const char *id,
                           const char *name);

/* Waits for changes, and appends them as server-sent events. */
void follower_wait(follower_t *follower, double timeout, weir_buffer_t *out);
void follower_free(follower_t *follower);

/* Once the site is stopping: wakes the followers; and waits for the threads to end. */
void watches_wake(void);
void watches_join(void);

#endif
