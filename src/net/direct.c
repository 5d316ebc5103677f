/* RMA between local processes in one copy: through a mapping, or out of the peer's own memory.
 *
 * No process writes to memory that the other did not allocate for sharing, since the other could
 * not take that back without waiting for it. The receiver of the bytes reads them instead, and
 * looks at a seal before and after to see that they were still on offer. */
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"
#include "net/region.h"
#include "net/window.h"

enum { BYTES_A_PASS = 2 << 20, PIECE_COST = 64 };

/* ---- Reading another process ---- */

static struct iovec foreign(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size}; /* NOLINT(performance-no-int-to-ptr) */
}

static bool read_sealed(pid_t process, seal_t seal, void *to, uint64_t from, size_t size)
{
    uint64_t value = ~seal.value;
    struct iovec here[] = {{to, size}, {&value, sizeof value}};
    struct iovec there[] = {foreign(from, size), foreign(seal.address, sizeof value)};
    return process_vm_readv(process, here, 2, there, 2, 0) == (ssize_t)(size + sizeof value) &&
           value == seal.value;
}

static bool pull(pid_t process, seal_t seal, void *to, uint64_t from, size_t size)
{
    if (!read_sealed(process, seal, NULL, 0, 0))
        return false;
    if (read_sealed(process, seal, to, from, size))
        return true;
    memset(to, 0, size); /* the memory may have found another use by now */
    return false;
}

/* Only a process of the same user is read, so that no peer borrows this one's privileges; and only
 * the one that made the socket, not a child that has inherited it. */
void direct_probe(weir_connection_t *connection, uint64_t process, seal_t seal)
{
    windows_t *windows = connection->rma.windows;
    struct ucred peer;
    if (!windows->process &&
        getsockopt(connection->link.socket, SOL_SOCKET, SO_PEERCRED, &peer,
                   &(socklen_t){sizeof peer}) == 0 &&
        peer.uid == geteuid() && (uint64_t)peer.pid == process &&
        read_sealed(peer.pid, seal, NULL, 0, 0))
        windows->process = peer.pid;
}

/* ---- This side's transfers ---- */

/* Moves the first `size` bytes of the current piece, unless its window has closed. */
static bool move(const weir_connection_t *connection, transfer_t *transfer, size_t size)
{
    const weir_rma_piece_t *piece = &transfer->pieces[transfer->index];
    const window_t *window = window_find(connection, piece->key);
    if (window && window->kind == WINDOW_PROCESS)
        return pull(connection->rma.windows->process, window->seal, piece->local,
                    window->address + piece->offset, size);
    if (!window || !window->mapping ||
        !atomic_load(region_live_flag(window->mapping, window->size)))
        return false;
    unsigned char *remote = window->mapping + piece->offset;
    if (transfer->type == FRAME_READ)
        copy_bytes(piece->local, remote, size, transfer->streaming);
    else if (transfer->type == FRAME_WRITE)
        copy_bytes(remote, piece->local, size, transfer->streaming);
    else
        transfer_apply_atomic(transfer, remote);
    return true;
}

static void advance(weir_connection_t *connection, transfer_t *transfer, int64_t *budget)
{
    while (transfer->index < transfer->count) {
        if (*budget <= 0)
            return;
        const weir_rma_piece_t *piece = &transfer->pieces[transfer->index];
        size_t size = MIN(piece->size, (uint64_t)*budget);
        bool whole = size == piece->size || transfer_is_atomic(transfer);
        if (!move(connection, transfer, size)) {
            rma_leave_to_owner(connection, transfer);
            return;
        }
        if (!transfer_is_atomic(transfer))
            transfer_advance(transfer, size);
        transfer->index += whole;
        *budget -= (int64_t)size + PIECE_COST;
    }
    *budget -= 16 * PIECE_COST; /* a callback may start the next, and so on for ever */
    rma_complete(connection, transfer);
}

/* ---- The peer's writes ---- */

static void pull_write(weir_connection_t *connection, transfer_t *transfer, int64_t *budget)
{
    for (span_t span; (span = transfer_span(connection->endpoint, transfer)).size > 0;) {
        if (*budget <= 0)
            return;
        size_t size = MIN(span.size, (uint64_t)*budget);
        if (pull(connection->rma.windows->process, transfer->seal, span.data,
                 (uintptr_t)transfer->pieces[transfer->index].local, size))
            transfer_advance(transfer, size);
        else
            transfer_fail(transfer, fail(WEIR_UNSUPPORTED, "cannot read the writer's memory"));
        *budget -= (int64_t)size + PIECE_COST;
    }
    transfer->left = 0;
    connection_touch(connection);
}

void direct_run_soon(weir_connection_t *connection)
{
    weir_timer_t *timer = &connection->rma.windows->timer;
    if (!timer_is_running(timer))
        timer_start(timer, 0);
}

void direct_run(void *context)
{
    weir_connection_t *connection = context;
    if (connection->fabric) {
        remote_run(connection);
        return;
    }
    int64_t theirs = BYTES_A_PASS;
    LIST_EACH (node, &connection->rma.asked) {
        transfer_t *transfer = CONTAINER_OF(node, transfer_t, node);
        if (transfer->type == FRAME_PULL && transfer->left > 0)
            pull_write(connection, transfer, &theirs);
    }
    int64_t own = BYTES_A_PASS;
    transfer_t *next;
    while ((next = LIST_HEAD_ITEM(&connection->rma.direct, transfer_t, node)) && own > 0)
        advance(connection, next, &own);
    if (connection->rma.windows && (next || theirs <= 0))
        direct_run_soon(connection);
}
