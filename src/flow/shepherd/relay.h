/* Takes the reports of tasks that have a tunnel. It keeps their spools in the run's folder for
 * them, has the runner read those, and answers with the weir.ini that a rule may have changed.
 *
 * It is the shepherd's, so a tunnel outlasts any runner. It has an endpoint and a secret of its
 * own, since the shepherd's would let another host start programs on this one. */
#ifndef WEIR_FLOW_SHEPHERD_RELAY_H
#define WEIR_FLOW_SHEPHERD_RELAY_H

#include "flow/run/protocol.h"

#define LOOPBACK_ROUTE "tcp=127.0.0.1:" /* an address, but for its port */

typedef struct relayed {
    uint64_t attempt;
    const char *config; /* the path of its weir.ini, or NULL */
} relayed_t;

/* Set the first two fields, and the rest to zero. */
typedef struct relay {
    const char *folder;               /* the run's */
    weir_connection_t *const *runner; /* which is NULL while there is none */
    weir_endpoint_t *endpoint;
    uint16_t port;
    ARRAY_OF(relayed_t) attempts;
    bool is_runner_late, has_served;
} relay_t;

/* Listens on loopback from the first call on, and has `poller` wake for that. `config` must last
 * until relay_dismiss(). */
weir_status_t relay_admit(relay_t *relay, int poller, relayed_t attempt);
void relay_dismiss(relay_t *relay, uint64_t attempt);

/* As weir_endpoint_progress(). True if the runner's endpoint then needs its own again. */
bool relay_progress(relay_t *relay);

/* After the runner's endpoint has closed. */
void relay_close(relay_t *relay);

#endif
