/* Bounds the memory of the answers that are being made or sent, however many clients ask. */
#ifndef WEIR_WEB_SERVER_BUDGET_H
#define WEIR_WEB_SERVER_BUDGET_H

#include "web/print.h"

/* Downloads may go on for hours, so they have a budget of their own. Light work has none. */
typedef enum load { LOAD_LIGHT, LOAD_HEAVY, LOAD_DOWNLOAD } load_t;

/* What a download holds: a reader, a slab, and that as text. */
#define DOWNLOAD_BYTES (6 * MIB)

typedef struct portion {
    load_t load;
    size_t bytes;
} portion_t;

/* Waits for the room to make one answer. Fails with WEIR_TIMEOUT. */
weir_status_t budget_take(portion_t *held, load_t load);

/* Changes what is held, without waiting. */
void budget_set(portion_t *held, size_t bytes);

#endif
