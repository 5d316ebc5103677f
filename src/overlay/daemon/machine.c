/* The node and the agent as one machine, and when that must wake the caller's thread. */
#include "overlay/daemon/daemon.h"

#include <sys/eventfd.h>

enum { ORPHAN_TIMEOUTS = 6 };

static bool receive(machine_t *machine, link_t *link, const record_t *record)
{
    machine_t *node = &((weir_daemon_t *)machine)->node.machine;
    return node->receive(node, link, record);
}

static void lose(machine_t *machine, link_t *link, loss_t loss, const char *reason)
{
    machine_t *node = &((weir_daemon_t *)machine)->node.machine;
    node->lose(node, link, loss, reason);
}

static void tick(machine_t *machine)
{
    weir_daemon_t *daemon = (weir_daemon_t *)machine;
    machine_t *both[] = {&daemon->node.machine, &daemon->agent.machine};
    for (size_t i = 0; i < COUNT_OF(both) && both[i]->tick; i++) {
        both[i]->alarm = INFINITY;
        both[i]->tick(both[i]);
    }
}

/* How long it may go on as it is, which is without limit unless nobody could ever stop it. */
static double lease(weir_daemon_t *daemon)
{
    const node_t *node = &daemon->node;
    const charter_t *charter = &daemon->charter;
    if (charter->is_transient && charter->lineage.count > 0)
        return node->parents > 0 && !node->seeker.parent ? 0 : INFINITY;
    if (charter->is_transient) {
        bool has_client = daemon->agent.own && daemon->agent.own->view.fronts.ranges.count > 0;
        daemon->has_had_a_client |= has_client;
        return has_client ? INFINITY : daemon->has_had_a_client ? 0 : charter->session.timeout;
    }
    return node->is_root && !node->is_manager && !daemon->is_standalone
               ? ORPHAN_TIMEOUTS * charter->session.timeout
               : INFINITY;
}

static void watch_lease(weir_daemon_t *daemon)
{
    double left = lease(daemon);
    if (isinf(left)) {
        daemon->alone_since = INFINITY;
        return;
    }
    double now = clock_now();
    daemon->alone_since = MIN(daemon->alone_since, now);
    if (now >= daemon->alone_since + left)
        node_bring_down(&daemon->node);
    else
        machine_wake(&daemon->machine, daemon->alone_since + left);
}

bool daemon_has_its_place(const weir_daemon_t *daemon)
{
    return daemon->node.parents > 0 || daemon->node.is_root;
}

/* It may have, and programs of theirs to end. */
static bool has_lost_askers(const weir_daemon_t *daemon)
{
    return daemon->has_programs && daemon->agent.own->generation != daemon->agent_generation;
}

void daemon_settle(machine_t *machine)
{
    weir_daemon_t *daemon = (weir_daemon_t *)machine;
    bridge_pump(&daemon->bridge);
    machine->alarm = MIN(daemon->node.machine.alarm, daemon->agent.machine.alarm);
    if (daemon->node.machine.starved || daemon->agent.machine.starved)
        daemon->end = WEIR_NO_MEMORY;
    else
        watch_lease(daemon);
    if (daemon->node.is_down && daemon->end == WEIR_OK)
        daemon->end = WEIR_END;
    const subscription_t *requests = daemon->agent.own;
    if (!daemon->is_woken &&
        (daemon->end != WEIR_OK ||
         (requests && (requests->inbox.count > 0 || has_lost_askers(daemon))) ||
         (daemon->is_seeking && daemon_has_its_place(daemon)))) {
        daemon->is_woken = true;
        eventfd_write(daemon->wake, 1);
    }
}

machine_t daemon_machine(void)
{
    return (machine_t){receive, lose, tick, .alarm = INFINITY};
}
