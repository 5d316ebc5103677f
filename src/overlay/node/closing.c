/* The link that makes the chain of managers a ring. The last dials the first. */
#include "overlay/node/inside.h"

void closing_forget(node_t *node)
{
    node->closing = NULL;
    node->closing_is_up = false;
    node->closing_due = machine_now(&node->machine) + node->settings.grace;
    machine_wake(&node->machine, node->closing_due);
}

void closing_hear(node_t *node, const record_t *record)
{
    if (record->kind == RECORD_WELCOME)
        node->closing_is_up = true;
}

/* The first manager, if this is the last of three or more. */
static const acquaintance_t *other_end(const node_t *node)
{
    if (!node->is_manager || __builtin_popcountll(node->above) < 2 || domains_below(node))
        return NULL;
    uint32_t first = (uint32_t)__builtin_ctzll(node->above);
    return roster_heir(&node->roster, first, roster_tenure(&node->roster, first).order);
}

void closing_tick(node_t *node, double now)
{
    machine_t *machine = &node->machine;
    const acquaintance_t *first = other_end(node);
    if (node->closing && (!first || first->domain != node->closing_domain)) {
        node->closing->close(node->closing);
        closing_forget(node);
    }
    if (!first || node->closing)
        return;
    if (now < node->closing_due) {
        machine_wake(machine, node->closing_due);
        return;
    }
    node->closing = machine_dial(machine, first->ring_address, true, node);
    if (!node->closing)
        return;
    node->closing_domain = first->domain;
    weir_buffer_varint(body_begin(machine), OVERLAY_VERSION);
    link_send(node->closing, .kind = RECORD_JOIN, .flags = JOIN_CLOSING,
              .tag = node->settings.self.domain, .body = body_end(machine));
}
