/* The state that all domains replicate: where each one's heirs listen, and who manages it. Every
 * daemon has a copy, and only a domain's own heirs change its part. */
#ifndef WEIR_OVERLAY_ROSTER_H
#define WEIR_OVERLAY_ROSTER_H

#include "overlay/protocol/table.h"
#include "overlay/setup/charter.h"

/* Of two, the higher epoch and then the lower order stands. Epoch 0 is none. */
typedef struct tenure {
    uint64_t epoch;
    uint32_t order;
} tenure_t;

static inline bool tenure_beats(tenure_t a, tenure_t b)
{
    return a.epoch != b.epoch ? a.epoch > b.epoch : a.order < b.order;
}

/* All zeros is an empty one. A failed allocation sticks. */
typedef struct roster {
    table_t heirs;   /* of acquaintance_t, by domain and then order */
    table_t tenures; /* by domain */
    bool failed;
} roster_t;

/* These say whether it has changed. */
bool roster_add(roster_t *roster, const acquaintance_t *heir);
bool roster_appoint(roster_t *roster, uint32_t domain, tenure_t tenure);
bool roster_learn(roster_t *roster, weir_cursor_t *in);

/* NULL if unknown. */
const acquaintance_t *roster_heir(const roster_t *roster, uint32_t domain, uint32_t order);
tenure_t roster_tenure(const roster_t *roster, uint32_t domain);

void roster_write(const roster_t *roster, weir_buffer_t *out);
void roster_free(roster_t *roster);

#endif
