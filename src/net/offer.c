/* Windows, on the side that owns the memory. */
#include <stdlib.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/region.h"
#include "net/shared.h"
#include "net/window.h"

/* A mapping that can be written can also be read, so only both rights together earn one. */
static weir_status_t pass_memory(weir_connection_t *connection, const weir_region_t *region,
                                 unsigned *rights)
{
    int fd;
    if (*rights & WEIR_REMOTE_WRITE) {
        TRY(shared_duplicate(region->fd, &fd));
    } else {
        *rights = WEIR_REMOTE_READ;
        TRY(shared_reopen_read_only(region->fd, &fd));
    }
    outbox_descriptor(connection, fd);
    return WEIR_OK;
}

weir_status_t offer_window(weir_connection_t *connection, const transfer_t *transfer,
                           weir_buffer_t *answer)
{
    weir_region_t *region = region_find(connection->endpoint, transfer->pieces[0].key);
    windows_t *windows = windows_of(connection);
    if (!region || !windows ||
        (!windows->offered && !(windows->offered = calloc(WINDOWS, sizeof *windows->offered))))
        return WEIR_OK;
    direct_probe(connection, transfer->operands[0], transfer->seal);

    unsigned rights = region->rights;
    window_kind_t kind = !region->data || !(rights & WEIR_REMOTE_READ) ? WINDOW_NONE
                         : region->allocated                           ? WINDOW_MAPPED
                                                                       : WINDOW_PROCESS;
    if (kind == WINDOW_MAPPED)
        TRY(pass_memory(connection, region, &rights));
    if (kind != WINDOW_NONE) {
        windows->offered[region->key % WINDOWS] = region->key;
        region->has_windows = true;
    }
    weir_buffer_u8(answer, (uint8_t)kind);
    weir_buffer_u8(answer, (uint8_t)rights);
    weir_buffer_u64(answer, region->size);
    weir_buffer_u64(answer, kind == WINDOW_PROCESS ? (uintptr_t)region->data : 0);
    weir_buffer_u64(answer, kind == WINDOW_PROCESS ? (uintptr_t)&region->key : 0);
    weir_buffer_u64(answer, (uint64_t)getpid());
    weir_buffer_u8(answer, windows->process != 0);
    return weir_buffer_status(answer);
}

void offer_revoke(weir_connection_t *connection, weir_region_t *region)
{
    windows_t *windows = connection->rma.windows;
    if (!windows || !windows->offered || windows->offered[region->key % WINDOWS] != region->key)
        return;
    windows->offered[region->key % WINDOWS] = 0;
    outbox_frame(connection, FRAME_REVOKE, &region->key, sizeof region->key);
}
