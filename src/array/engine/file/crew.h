/* Partners that share one call's work with the caller. */
#ifndef WEIR_FILE_CREW_H
#define WEIR_FILE_CREW_H

#include "base/support.h"

enum { MOST_THREADS = 32 };

/* Checks the `threads` option, and gives the most threads that a call may use. */
weir_status_t crew_limit(uint64_t option, size_t *limit);

/* How many threads, with the caller's, it pays to put to `bytes` of elements. */
size_t crew_size(size_t limit, bool has_codec, uint64_t bytes);

typedef struct crew {
    void (*work)(void *context, size_t worker);
    void *context;
    size_t started;
    struct hand {
        partner_t partner;
        struct crew *crew;
    } hands[MOST_THREADS - 1];
} crew_t;

/* Runs `work` as workers 1 to size - 1, or as many of them as can start. The caller is worker 0. */
void crew_start(crew_t *crew, size_t size, void (*work)(void *context, size_t worker),
                void *context);
void crew_finish(crew_t *crew);

/* Does tasks 0 to count - 1 on `size` threads, and stops at a failure. */
weir_status_t crew_share(size_t size, uint64_t count,
                         weir_status_t (*task)(void *context, size_t worker, uint64_t number),
                         void *context);

#endif
