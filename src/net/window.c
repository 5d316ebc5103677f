#include "net/window.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"
#include "net/region.h"
#include "net/shared.h"

enum {
    WORTH_WAITING = 64 << 10, /* a smaller transfer does not wait for its window */
    MAPPINGS_MAX = 16 << 10,  /* of an endpoint: a quarter of what Linux allows a process */
    FEW_PIECES = 4
};

windows_t *windows_of(weir_connection_t *connection)
{
    if (connection->rma.windows)
        return connection->rma.windows;
    windows_t *windows = calloc(1, sizeof *windows);
    if (windows && timer_init(&windows->timer, connection->endpoint, direct_run, connection)) {
        free(windows);
        return NULL;
    }
    return connection->rma.windows = windows;
}

static void forget(weir_connection_t *connection, window_t **place)
{
    window_t *window = *place;
    if (window && window->mapping) {
        munmap(window->mapping, region_extent(window->size));
        connection->endpoint->mapped_windows--;
    }
    if (window)
        remote_release(window->remote);
    free(window);
    *place = NULL;
}

void windows_drop(weir_connection_t *connection)
{
    windows_t *windows = connection->rma.windows;
    if (!windows)
        return;
    for (size_t i = 0; windows->held && i < WINDOWS; i++)
        forget(connection, &windows->held[i]);
    timer_destroy(&windows->timer);
    free(windows->held);
    offers_drop(windows);
    free(windows);
    connection->rma.windows = NULL;
}

window_t *window_find(const weir_connection_t *connection, weir_region_key_t key)
{
    const windows_t *windows = connection->rma.windows;
    window_t *window = windows && windows->held ? windows->held[key % WINDOWS] : NULL;
    return window && window->key == key ? window : NULL;
}

/* ---- Choosing ---- */

/* NULL if the key's place is taken by a question that is still open, or may be in use. */
static window_t *make_window(weir_connection_t *connection, weir_region_key_t key)
{
    windows_t *windows = windows_of(connection);
    if (!windows || (!windows->held && !(windows->held = calloc(WINDOWS, sizeof(window_t *)))))
        return NULL;
    window_t **place = &windows->held[key % WINDOWS];
    if (*place && ((*place)->kind == WINDOW_ASKED ||
                   ((*place)->remote && !list_empty(&connection->rma.direct))))
        return NULL;
    forget(connection, place);
    if ((*place = malloc(sizeof **place)))
        **place = (window_t){.key = key, .kind = WINDOW_SEEN};
    return *place;
}

static void ask_for(weir_connection_t *connection, window_t *window)
{
    transfer_t *question;
    if (connection->rma.started_count == WIRE_OPERATIONS_MAX ||
        connection->rma.started_pieces == WEIR_PIECES_MAX ||
        transfer_create(FRAME_WINDOW, 1, &question) != WEIR_OK)
        return;
    question->pieces[0] = (weir_rma_piece_t){.key = window->key};
    window->kind = WINDOW_ASKED;
    rma_ask(connection, question);
}

static bool allows(const window_t *window, const transfer_t *transfer,
                   const weir_rma_piece_t *piece)
{
    if (!(window->rights & transfer_right(transfer)) || piece->offset > window->size ||
        piece->size > window->size - piece->offset)
        return false;
    if (window->kind == WINDOW_PROCESS)
        return transfer->count <= FEW_PIECES || transfer_is_coarse(transfer);
    if (window->kind == WINDOW_FABRIC && transfer->count > FEW_PIECES)
        return transfer_is_coarse(transfer);
    return !transfer_is_atomic(transfer) || (piece->offset & (piece->size - 1)) == 0;
}

way_t window_way(weir_connection_t *connection, const transfer_t *transfer)
{
    if ((!connection->transport->shares_memory && !connection->fabric) ||
        transfer->type == FRAME_MAP || !transfer->count || transfer->needs_owner || connection->tap)
        return WAY_OWNER;
    /* Only the first look asks, or two keys with one place would evict each other for ever. */
    bool may_ask = !transfer->has_waited;
    bool direct = true;
    bool pending = false;
    for (size_t i = 0; i < transfer->count; i++) {
        const weir_rma_piece_t *piece = &transfer->pieces[i];
        window_t *window = window_find(connection, piece->key);
        bool wanted = window || transfer->left >= WORTH_WAITING;
        if (!window && may_ask)
            window = make_window(connection, piece->key);
        if (window && window->kind == WINDOW_SEEN && wanted && may_ask)
            ask_for(connection, window);
        if (window && window->kind == WINDOW_ASKED)
            pending = true;
        else if (!window || !allows(window, transfer, piece))
            direct = false;
    }
    if (pending)
        return direct && transfer->left >= WORTH_WAITING ? WAY_PENDING : WAY_OWNER;
    return direct ? WAY_DIRECT : WAY_OWNER;
}

/* ---- Answers ---- */

static bool map(weir_connection_t *connection, window_t *window)
{
    int fd = inbox_take_descriptor(&connection->inbox);
    void *data;
    bool mapped = connection->endpoint->mapped_windows < MAPPINGS_MAX && window->size < INT64_MAX &&
                  shared_map(fd, region_extent(window->size), window->rights != WEIR_REMOTE_READ,
                             &data) == WEIR_OK;
    if (fd >= 0)
        close(fd);
    if (mapped) {
        window->mapping = data;
        connection->endpoint->mapped_windows++;
    }
    return mapped;
}

weir_status_t window_answered(weir_connection_t *connection, weir_region_key_t key,
                              weir_cursor_t *answer)
{
    windows_t *windows = connection->rma.windows;
    window_t *window = window_find(connection, key);
    window->kind = WINDOW_NONE;
    if (answer->left == 0)
        return WEIR_OK;
    window_kind_t kind = weir_cursor_u8(answer);
    window->rights = weir_cursor_u8(answer);
    window->size = weir_cursor_u64(answer);
    window->address = weir_cursor_u64(answer);
    window->seal = (seal_t){weir_cursor_u64(answer), key};
    uint64_t process = weir_cursor_u64(answer);
    windows->peer_pulls = weir_cursor_u8(answer);
    if (answer->failed)
        return fail_protocol("a window that is cut short");

    bool usable = false;
    if (connection->fabric) {
        usable = kind == WINDOW_FABRIC && (window->remote = remote_open(connection, key, answer));
    } else if (kind == WINDOW_PROCESS) {
        direct_probe(connection, process, window->seal);
        window->rights &= WEIR_REMOTE_READ;
        usable = windows->process != 0;
    } else if (kind == WINDOW_MAPPED) {
        usable = map(connection, window);
    }
    if (usable)
        window->kind = kind;
    else
        window->rights = 0;
    return WEIR_OK;
}

weir_status_t window_revoked(weir_connection_t *connection, wire_frame_t *frame)
{
    weir_region_key_t key = weir_cursor_u64(&frame->body);
    const window_t *window = window_find(connection, key);
    if (window && window->kind != WINDOW_ASKED)
        forget(connection, &connection->rma.windows->held[key % WINDOWS]);
    return WEIR_OK;
}
