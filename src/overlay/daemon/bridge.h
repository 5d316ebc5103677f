/* A link between a node and a member in one process, and that member's driver. */
#ifndef WEIR_OVERLAY_BRIDGE_H
#define WEIR_OVERLAY_BRIDGE_H

#include "overlay/protocol/credit.h"

typedef struct bridge_end {
    link_t link;
    machine_t *machine;
    queue_t sent;
} bridge_end_t;

typedef struct bridge {
    driver_t driver;
    bridge_end_t at_node, at_member;
} bridge_t;

void bridge_start(bridge_t *bridge, machine_t *node, machine_t *member);
/* Delivers both ways, until nothing is left. */
void bridge_pump(bridge_t *bridge);
void bridge_free(bridge_t *bridge);

#endif
