/* Launches a task by ssh with a port that leads back to the relay, and with a private folder on its
 * host that stands in for the run's. */
#ifndef WEIR_FLOW_SHEPHERD_TUNNEL_H
#define WEIR_FLOW_SHEPHERD_TUNNEL_H

#include "flow/shepherd/relay.h"

typedef struct tunnel tunnel_t;

/* Copies the order. Free it even after a failure. */
weir_status_t tunnel_open(tunnel_t **tunnel, relay_t *relay, int poller, const order_t *order);

/* Each launch asks for another port of the far host. */
weir_status_t tunnel_launch(tunnel_t *tunnel, weir_process_t **process);

/* Whether the launch ended before the task began, for want of its port, and another may help. */
bool tunnel_may_try_again(const tunnel_t *tunnel, weir_exit_t exit);

/* NULL is ignored. */
void tunnel_free(tunnel_t *tunnel);

#endif
