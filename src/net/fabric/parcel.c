/* A connection's stream of bytes, as the library's messages. A receiver always takes them, so that
 * one stalled connection holds up no other, and bounds them by the credit that it gives. */
#include <errno.h>
#include <unistd.h>

#include "net/fabric/port.h"
#include "net/transport/socket.h"

enum {
    CREDIT = 2 << 20, /* bytes that may be sent beyond those consumed */
    SENDS_MAX = 16
};

typedef struct label {
    uint64_t token;
    uint64_t position; /* a library may deliver out of order */
    uint64_t consumed; /* of the stream the other way */
} label_t;

/* ---- Sending ---- */

bool parcel_has_room(const link_t *link)
{
    return link->peer && link->sending < SENDS_MAX && link->sent - link->credited < CREDIT;
}

/* A slot for as much of `size` as may go now, or NULL with errno set. */
static slot_t *open_parcel(link_t *link, size_t size)
{
    /* A program that only sends has not looked for credit, and would queue, and so copy again, all
     * that follows. Nor do earlier parcels leave while this one is being filled, unless prodded. */
    bool is_behind = !parcel_has_room(link) || (size > SLOT_SMALL && link->sending > 0);
    if (link->peer && !link->broken && is_behind)
        port_catch_up(link->port);
    errno = link->broken ? EPIPE : EAGAIN;
    if (link->broken || !parcel_has_room(link))
        return NULL;
    size = MIN(size, CREDIT - (link->sent - link->credited)) + sizeof(label_t);
    slot_t *slot = slot_take(link->port, MIN(size, MIN(link->port->facts.message_max, SLOT_LARGE)));
    errno = ENOMEM;
    return slot;
}

static unsigned char *contents(const slot_t *slot)
{
    return (unsigned char *)slot->work.data + sizeof(label_t);
}

static void post_parcel(link_t *link, slot_t *slot, size_t size)
{
    *(label_t *)slot->work.data = (label_t){link->peer_token, link->sent, link->consumed};
    slot->work.kind = WEIR_FABRIC_SEND;
    slot->work.size = sizeof(label_t) + size;
    link->sent += size;
    link->reported = link->consumed;
    link->sending++;
    link->sending_bytes += slot->work.size;
    slot_post(link, slot);
}

static ssize_t send_introduction(weir_link_t *socket, const struct iovec *part)
{
    link_t *link = link_of(socket);
    struct iovec own = {part->iov_base, MIN(part->iov_len, link->socket_left)};
    ssize_t sent = socket_send(socket, &own, 1, false, -1);
    link->socket_left -= (size_t)MAX(sent, 0);
    return sent;
}

ssize_t parcel_send(weir_link_t *socket, const struct iovec *parts, size_t count, bool more,
                    int descriptor)
{
    link_t *link = link_of(socket);
    if (!link->introduced)
        return socket_send(socket, parts, count, more, descriptor);
    if (link->socket_left > 0)
        return send_introduction(socket, parts);

    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += parts[i].iov_len;
    size_t sent = 0;
    size_t used = 0; /* of the first part */
    for (slot_t *slot; sent < total && (slot = open_parcel(link, total - sent));) {
        size_t size = slot->work.size - sizeof(label_t);
        for (size_t filled = 0, step; filled < size; filled += step) {
            for (; used == parts->iov_len; parts++)
                used = 0;
            step = MIN(size - filled, parts->iov_len - used);
            copy_bytes(contents(slot) + filled, (const char *)parts->iov_base + used, step, false);
            used += step;
        }
        post_parcel(link, slot, size);
        sent += size;
    }
    return sent > 0 ? (ssize_t)sent : -1;
}

ssize_t parcel_send_file(weir_link_t *socket, int file, uint64_t offset, size_t size)
{
    link_t *link = link_of(socket);
    slot_t *slot = open_parcel(link, size);
    if (!slot)
        return -1;
    ssize_t got = pread(file, contents(slot), slot->work.size - sizeof(label_t), (off_t)offset);
    if (got > 0)
        post_parcel(link, slot, (size_t)got);
    else
        slot_return(link->port, slot);
    return got;
}

/* ---- Receiving ---- */

static uint64_t end_of(const slot_t *slot)
{
    return slot->position + (slot->work.size - slot->start);
}

static bool keep(link_t *link, uint64_t position, const void *data, size_t size)
{
    list_t *before = link->parcels.previous;
    while (before != &link->parcels && CONTAINER_OF(before, slot_t, node)->position > position)
        before = before->previous;
    if (before != &link->parcels) {
        slot_t *last = CONTAINER_OF(before, slot_t, node);
        if (end_of(last) > position)
            return false;
        if (end_of(last) == position && last->capacity - last->work.size >= size) {
            copy_bytes((char *)last->work.data + last->work.size, data, size, false);
            last->work.size += size;
            return true;
        }
    }
    slot_t *slot = slot_take(link->port, size);
    if (!slot)
        return false;
    copy_bytes(slot->work.data, data, size, false);
    slot->position = position;
    list_append(before->next, &slot->node);
    return true;
}

/* The middle of a long message goes straight to its place, and so is copied once. */
static bool take(link_t *link, uint64_t position, const char *data, size_t size)
{
    bool is_next = position == link->consumed && list_empty(&link->parcels) && !link->receiving;
    size_t taken = is_next ? inbox_take_early(link->connection, data, size) : 0;
    link->consumed += taken;
    return taken == size || keep(link, position + taken, data + taken, size - taken);
}

void parcel_arrived(void *context, const void *data, size_t size)
{
    port_t *port = context;
    label_t label;
    if (size < sizeof label)
        return;
    memcpy(&label, data, sizeof label);
    size -= sizeof label;
    size_t index = label.token % LINK_INDEXES;
    link_t *link = index < port->links.count ? port->links.items[index] : NULL;
    if (!link || link->token != label.token || !link->introduced)
        return;
    if (label.consumed <= link->sent)
        link->credited = MAX(link->credited, label.consumed);
    if (size > 0 && (size > SLOT_LARGE || label.position - link->consumed > CREDIT - size ||
                     !take(link, label.position, (const char *)data + sizeof label, size)))
        link_break(link);
    if (link->peer)
        link_stir(link);
}

bool parcel_is_waiting(const link_t *link)
{
    const slot_t *first = LIST_HEAD_ITEM(&link->parcels, slot_t, node);
    return first && first->position == link->consumed;
}

void parcel_give_credit(link_t *link)
{
    if (link->consumed - link->reported < CREDIT / 4 || link->broken)
        return;
    slot_t *slot = slot_take(link->port, sizeof(label_t));
    if (slot)
        post_parcel(link, slot, 0);
}

ssize_t parcel_receive(weir_link_t *socket, void *data, size_t size, int *descriptor)
{
    link_t *link = link_of(socket);
    if (!link->peer)
        return tcp_transport.receive(socket, data, size, descriptor);
    size_t got = 0;
    while (got < size && parcel_is_waiting(link)) {
        slot_t *slot = CONTAINER_OF(link->parcels.next, slot_t, node);
        size_t step = MIN(size - got, slot->work.size - slot->start);
        copy_bytes((char *)data + got, (char *)slot->work.data + slot->start, step, false);
        got += step;
        slot->start += step;
        link->consumed = slot->position += step;
        if (slot->start == slot->work.size)
            slot_return(link->port, slot);
    }
    link->receiving = true;
    parcel_give_credit(link);
    link->receiving = false;
    errno = EAGAIN;
    return got > 0 || link->drained ? (ssize_t)got : -1;
}
