/* Slots, which all of a port's links share, and their way through the library. */
#include <stdlib.h>

#include "net/fabric/port.h"

enum { SPARES_KEPT = 32 };

static slot_t *create(port_t *port, size_t capacity)
{
    slot_t *slot = calloc(1, sizeof *slot);
    void *data = aligned_alloc(SLOT_SMALL, capacity);
    if (!slot || !data ||
        port->table->enroll(port->library, data, capacity, 0, &slot->work.memory)) {
        free(slot);
        free(data);
        return NULL;
    }
    slot->work.data = data;
    slot->capacity = capacity;
    return slot;
}

static void destroy(port_t *port, slot_t *slot)
{
    port->table->withdraw(port->library, slot->work.memory);
    free(slot->work.data);
    free(slot);
}

slot_t *slot_take(port_t *port, size_t size)
{
    bool large = size > SLOT_SMALL;
    list_t *spare = list_pop(&port->spare[large]);
    port->spare_count[large] -= spare != NULL;
    slot_t *slot =
        spare ? CONTAINER_OF(spare, slot_t, node) : create(port, large ? SLOT_LARGE : SLOT_SMALL);
    if (!slot)
        return NULL;
    *slot = (slot_t){.work = {.data = slot->work.data, .size = size, .memory = slot->work.memory},
                     .capacity = slot->capacity};
    list_init(&slot->node);
    return slot;
}

void slot_return(port_t *port, slot_t *slot)
{
    bool large = slot->capacity > SLOT_SMALL;
    list_remove(&slot->node);
    if (port->spare_count[large] == SPARES_KEPT) {
        destroy(port, slot);
        return;
    }
    list_append(port->spare[large].next, &slot->node); /* first, while it is in the cache */
    port->spare_count[large]++;
}

void slots_trim(port_t *port)
{
    for (size_t i = 0; i < COUNT_OF(port->spare); i++)
        for (list_t *node; (node = list_pop(&port->spare[i])); port->spare_count[i]--)
            destroy(port, CONTAINER_OF(node, slot_t, node));
}

static bool try_to_post(link_t *link, slot_t *slot)
{
    port_t *port = link->port;
    list_remove(&slot->node);
    list_append(&port->posted, &slot->node);
    if (port->table->post(port->library, &slot->work))
        return true;
    list_remove(&slot->node);
    list_append(link->unposted.next, &slot->node);
    list_append(&port->refused, &link->refused);
    return false;
}

void slots_post_again(link_t *link)
{
    for (slot_t *slot; !link->broken && (slot = LIST_HEAD_ITEM(&link->unposted, slot_t, node));)
        if (!try_to_post(link, slot))
            return;
}

void slot_post(link_t *link, slot_t *slot)
{
    port_t *port = link->port;
    slot->link = link;
    slot->work.peer = link->peer;
    link->references++;
    if (list_empty(&link->unposted) && !link->broken)
        try_to_post(link, slot);
    else
        list_append(&link->unposted, &slot->node);
    if (slot->work.kind == WEIR_FABRIC_SEND && port->finished.previous == &slot->node)
        slot_finish(slot); /* most messages leave at once, and need no pass */
    else
        port_wake(port);
}

void slot_finish(slot_t *slot)
{
    link_t *link = slot->link;
    if (slot->failed)
        link_break(link);
    if (slot->work.kind != WEIR_FABRIC_SEND) {
        remote_finished(slot);
    } else {
        link->sending--;
        link->sending_bytes -= slot->work.size;
        if (link->connection &&
            (link->connection->outbox.blocked || !connection_is_alive(link->connection)))
            link_stir(link);
    }
    slot_return(link->port, slot);
    link_release(link);
}
