/* RMA through the library's own reads, writes and atomic operations.
 *
 * The owner of a freed region keeps its addresses harmless for a while (exposure.c), so a transfer
 * cannot tell from its data that it came too late. It ends by reading the region's live flag. */
#include <inttypes.h>
#include <stdlib.h>

#include "net/fabric/port.h"
#include "net/window.h"

enum { OPERATIONS_MAX = 8 };

/* The library's key to a peer's region. The window and each operation hold a reference. */
struct remote {
    link_t *link;
    weir_region_key_t key;
    void *handle;
    unsigned references;
};

static void tell_released(weir_connection_t *connection, weir_region_key_t key)
{
    if (connection && connection->state == CONNECTION_OPEN)
        outbox_frame(connection, FRAME_RELEASE, &key, sizeof key);
}

remote_t *remote_open(weir_connection_t *connection, weir_region_key_t key, weir_cursor_t *answer)
{
    link_t *link = connection->fabric;
    weir_bytes_t packed = weir_cursor_bytes(answer);
    remote_t *remote = malloc(sizeof *remote);
    const char *failure =
        !remote || answer->failed
            ? "it cannot be read"
            : link->port->table->unpack(link->port->library, link->peer, packed, &remote->handle);
    if (failure) {
        log_debug("a region of %s will move as messages: %s", connection->peer.name.s, failure);
        free(remote);
        tell_released(connection, key);
        return NULL;
    }
    *remote = (remote_t){link, key, remote->handle, 1};
    link->references++;
    return remote;
}

void remote_release(remote_t *remote)
{
    if (!remote || --remote->references > 0)
        return;
    link_t *link = remote->link;
    link->port->table->forget(link->port->library, remote->handle);
    tell_released(link->connection, remote->key);
    link_release(link);
    free(remote);
}

bool remote_is_busy(const weir_connection_t *connection)
{
    return connection->fabric && connection->fabric->operation_count > 0;
}

void remote_forget(weir_connection_t *connection, const transfer_t *transfer)
{
    if (transfer->posted == 0)
        return;
    LIST_EACH (node, &connection->fabric->operations) {
        slot_t *slot = CONTAINER_OF(node, slot_t, operation);
        if (slot->transfer == transfer)
            slot->transfer = NULL;
    }
}

static void fail_freed(transfer_t *transfer, weir_region_key_t key)
{
    transfer_fail(transfer,
                  fail(WEIR_NOT_FOUND, "the region with the key %#" PRIx64 " has been freed", key));
}

/* ---- Starting ---- */

/* A slot for the current piece's region, or NULL after failing the transfer. */
static slot_t *prepare(link_t *link, transfer_t *transfer, size_t size, const window_t **window)
{
    weir_region_key_t key = transfer->pieces[transfer->index].key;
    *window = window_find(link->connection, key);
    if (!*window || !(*window)->remote) {
        fail_freed(transfer, key);
        return NULL;
    }
    slot_t *slot = slot_take(link->port, size);
    if (!slot) {
        transfer_fail(transfer, fail_memory());
        return NULL;
    }
    slot->transfer = transfer;
    slot->remote = (*window)->remote;
    slot->remote->references++;
    slot->work.remote = slot->remote->handle;
    slot->work.offset = transfer->pieces[transfer->index].offset;
    list_append(&link->operations, &slot->operation);
    link->operation_count++;
    transfer->posted++;
    return slot;
}

static void post_atomic(link_t *link, transfer_t *transfer)
{
    const window_t *window;
    slot_t *slot = prepare(link, transfer, sizeof(weir_fabric_words_t), &window);
    if (!slot)
        return;
    bool adding = transfer->type == FRAME_FETCH_ADD;
    slot->work.kind = adding ? WEIR_FABRIC_FETCH_ADD : WEIR_FABRIC_COMPARE_SWAP;
    slot->work.size = transfer->pieces[0].size;
    *(weir_fabric_words_t *)slot->work.data = (weir_fabric_words_t){
        .operand = transfer->operands[adding ? 0 : 1], .expected = transfer->operands[0]};
    transfer->index++;
    slot_post(link, slot);
}

static void post_data(link_t *link, transfer_t *transfer)
{
    const weir_rma_piece_t *piece = &transfer->pieces[transfer->index];
    size_t size = MIN(piece->size, SLOT_LARGE);
    const window_t *window;
    slot_t *slot = size > 0 ? prepare(link, transfer, size, &window) : NULL;
    if (slot) {
        slot->work.kind = transfer->type == FRAME_READ ? WEIR_FABRIC_READ : WEIR_FABRIC_WRITE;
        slot->destination = piece->local;
        if (transfer->type == FRAME_WRITE)
            copy_bytes(slot->work.data, piece->local, size, false);
        transfer_advance(transfer, size);
        slot_post(link, slot);
    }
    transfer->index += piece->size == 0;
}

static void post_look(link_t *link, transfer_t *transfer)
{
    const weir_rma_piece_t *piece = &transfer->pieces[transfer->index];
    const window_t *window;
    slot_t *slot = transfer->index == 0 || piece[-1].key != piece->key
                       ? prepare(link, transfer, sizeof(uint64_t), &window)
                       : NULL;
    transfer->index++;
    if (!slot)
        return;
    slot->work.kind = WEIR_FABRIC_READ;
    slot->work.offset = region_flag_offset(window->size);
    slot_post(link, slot);
}

/* Says whether the transfer is over. */
static bool advance(link_t *link, transfer_t *transfer)
{
    while (transfer->status == WEIR_OK) {
        if (transfer->index == transfer->count) {
            if (transfer->posted > 0 || transfer->confirming)
                return transfer->posted == 0;
            transfer->confirming = true;
            transfer->index = 0;
        }
        if (link->operation_count == OPERATIONS_MAX)
            return false;
        if (transfer->confirming)
            post_look(link, transfer);
        else if (transfer_is_atomic(transfer))
            post_atomic(link, transfer);
        else
            post_data(link, transfer);
    }
    return true;
}

void remote_run(weir_connection_t *connection)
{
    /* A callback may cancel any of the others, so each completion starts the walk again. */
    const list_t *direct = &connection->rma.direct;
    for (list_t *node = direct->next; node != direct && !connection->fabric->broken;) {
        transfer_t *transfer = CONTAINER_OF(node, transfer_t, node);
        if (advance(connection->fabric, transfer)) {
            remote_forget(connection, transfer);
            rma_complete(connection, transfer);
            node = direct->next;
        } else if (transfer->index < transfer->count) {
            return;
        } else {
            node = node->next;
        }
    }
}

/* ---- Finishing ---- */

void remote_finished(slot_t *slot)
{
    link_t *link = slot->link;
    transfer_t *transfer = slot->transfer;
    list_remove(&slot->operation);
    link->operation_count--;
    /* After a failure the transfer stays, to fail with its connection. */
    if (transfer && !slot->failed) {
        transfer->posted--;
        if (transfer->confirming && *(const uint64_t *)slot->work.data == 0)
            fail_freed(transfer, slot->remote->key);
        else if (!transfer->confirming && transfer_is_atomic(transfer))
            transfer->operands[0] = ((const weir_fabric_words_t *)slot->work.data)->before;
        else if (!transfer->confirming && transfer->type == FRAME_READ)
            copy_bytes(slot->destination, slot->work.data, slot->work.size, false);
    }
    remote_release(slot->remote);
    link_stir(link);
}
