/* Windows, on the side that owns the memory. */
#include <stdlib.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"
#include "net/region.h"
#include "net/shared.h"
#include "net/window.h"

/* The latest window that a peer was given, at one of its places. */
typedef struct offer {
    list_t node; /* among its region's, if that is live */
    weir_connection_t *connection;
} offer_t;

/* NULL if out of memory. */
static offer_t *offer_at(weir_connection_t *connection, weir_region_key_t key)
{
    windows_t *windows = windows_of(connection);
    if (!windows ||
        (!windows->offered && !(windows->offered = (offer_t **)calloc(WINDOWS, sizeof(offer_t *)))))
        return NULL;
    offer_t **place = &windows->offered[key % WINDOWS];
    if (!*place && (*place = malloc(sizeof **place))) {
        (*place)->connection = connection;
        list_init(&(*place)->node);
    }
    return *place;
}

/* A window that can be written can also be read, so only both rights together earn one. */
static window_kind_t choose_kind(weir_connection_t *connection, weir_region_t *region,
                                 unsigned *rights)
{
    if (!region->data || !(*rights & WEIR_REMOTE_READ))
        return WINDOW_NONE;
    if (!region->allocated)
        return connection->fabric ? WINDOW_NONE : WINDOW_PROCESS;
    if (!(*rights & WEIR_REMOTE_WRITE))
        *rights = WEIR_REMOTE_READ;
    atomic_store(region_live_flag(region->data, region->size), 1);
    if (!connection->fabric)
        return WINDOW_MAPPED;
    return exposure_offer(connection, region, rights) ? WINDOW_FABRIC : WINDOW_NONE;
}

static weir_status_t pass_memory(weir_connection_t *connection, const weir_region_t *region)
{
    int fd;
    TRY(region->rights & WEIR_REMOTE_WRITE ? shared_duplicate(region->fd, &fd)
                                           : shared_reopen_read_only(region->fd, &fd));
    outbox_descriptor(connection, fd);
    return WEIR_OK;
}

weir_status_t offer_window(weir_connection_t *connection, const transfer_t *transfer,
                           weir_buffer_t *answer)
{
    weir_region_t *region = region_find(connection->endpoint, transfer->pieces[0].key);
    offer_t *offer = region ? offer_at(connection, region->key) : NULL;
    if (!offer)
        return WEIR_OK;
    if (!connection->fabric)
        direct_probe(connection, transfer->operands[0], transfer->seal);

    unsigned rights = region->rights;
    window_kind_t kind = choose_kind(connection, region, &rights);
    weir_buffer_u8(answer, (uint8_t)kind);
    weir_buffer_u8(answer, (uint8_t)rights);
    weir_buffer_u64(answer, region->size);
    weir_buffer_u64(answer, kind == WINDOW_PROCESS ? (uintptr_t)region->data : 0);
    weir_buffer_u64(answer, kind == WINDOW_PROCESS ? (uintptr_t)&region->key : 0);
    weir_buffer_u64(answer, (uint64_t)getpid());
    weir_buffer_u8(answer, connection->rma.windows->process != 0);
    if (kind == WINDOW_FABRIC)
        exposure_pack(region, answer);
    TRY(weir_buffer_status(answer));
    /* Nothing may fail after this, or the peer would take the descriptor for its next answer's. */
    if (kind == WINDOW_MAPPED)
        TRY(pass_memory(connection, region));
    if (kind != WINDOW_NONE) {
        list_remove(&offer->node);
        list_append(&region->offers, &offer->node);
        region->has_windows = true;
    }
    return WEIR_OK;
}

void offers_revoke(weir_region_t *region)
{
    for (list_t *node; (node = list_pop(&region->offers));)
        outbox_frame(CONTAINER_OF(node, offer_t, node)->connection, FRAME_REVOKE, &region->key,
                     sizeof region->key);
}

void offers_drop(windows_t *windows)
{
    for (size_t i = 0; windows->offered && i < WINDOWS; i++) {
        if (windows->offered[i])
            list_remove(&windows->offered[i]->node);
        free(windows->offered[i]);
    }
    free((void *)windows->offered);
}
