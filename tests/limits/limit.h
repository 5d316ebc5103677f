/* Tries a limit from both sides, under a cap on memory and on processor time. */
#ifndef WEIR_TESTS_LIMITS_LIMIT_H
#define WEIR_TESTS_LIMITS_LIMIT_H

#include "base/support.h"
#include "support/checks.h"

#define PATIENCE 120.0

typedef struct limit {
    const char *name;
    /* Does a job of that size, and checks its result. Only the call that the limit may refuse gives
     * its status. */
    weir_status_t (*reach)(uint64_t size);
    uint64_t last;     /* the size at the limit */
    uint64_t past;     /* the first beyond it; 0: the next */
    const char *words; /* of the refusal */
    uint64_t space;    /* the cap on address space; 0: 2 GiB */
    bool needs_session;
} limit_t;

/* Each table ends with zeros. */
extern const limit_t array_limits[], costly_array_limits[];
extern const limit_t directory_limits[], costly_directory_limits[];
extern const limit_t store_limits[], costly_store_limits[];
extern const limit_t network_limits[], costly_network_limits[];
extern const limit_t overlay_limits[], costly_overlay_limits[];
extern const limit_t costly_group_limits[], costly_report_limits[];

/* `tables` ends with NULL. `seconds` is the cap for each limit. */
int try_limits(const limit_t *const *tables, unsigned seconds);

/* For a wait whose running out is the refusal: short past the limit, and long at it. */
double patience_unless_past(void);

/* `length` bytes of text that start with `start`, valid until the next call. */
const char *text_of_length(const char *start, uint64_t length);

/* Zeros that take no memory, until the test ends. */
const void *zeros(uint64_t size);

#endif
