#include "overlay/daemon/bridge.h"

static void end_send(link_t *link, const record_t *record)
{
    bridge_end_t *end = (bridge_end_t *)link;
    backlog_add(end->machine, &end->sent, record);
}

/* Either end closes only as the daemon does. */
static void end_close(link_t *link)
{
    ((bridge_end_t *)link)->link.owner = NULL;
}

static double now(driver_t *driver)
{
    (void)driver;
    return clock_now();
}

static link_t *dial(driver_t *driver, const char *address, bool ring)
{
    (void)address;
    (void)ring;
    return &((bridge_t *)driver)->at_member.link;
}

void bridge_start(bridge_t *bridge, machine_t *node, machine_t *member)
{
    const link_t link = {.send = end_send, .close = end_close};
    *bridge = (bridge_t){{now, dial, NULL}, {link, node, {0}}, {link, member, {0}}};
}

static void deliver(bridge_end_t *from, bridge_end_t *to)
{
    for (record_t *record; (record = queue_pop(&from->sent));) {
        if (to->link.owner || record->kind == RECORD_JOIN)
            machine_got(to->machine, to->machine->receive(to->machine, &to->link, record));
        backlog_release(record);
    }
}

void bridge_pump(bridge_t *bridge)
{
    while (bridge->at_member.sent.count > 0 || bridge->at_node.sent.count > 0) {
        deliver(&bridge->at_member, &bridge->at_node);
        deliver(&bridge->at_node, &bridge->at_member);
    }
}

void bridge_free(bridge_t *bridge)
{
    queue_free(&bridge->at_node.sent, backlog_release);
    queue_free(&bridge->at_member.sent, backlog_release);
}
