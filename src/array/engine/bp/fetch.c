#include "array/engine/bp/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>

#include "array/box.h"
#include "array/engine/bp/source.h"

/* Runs shorter than this are read together, through a window that stays in the cache. */
#define LONG_RUN (16 * KIB)
#define WINDOW (256 * KIB)

/* The most that deflate can shrink anything by. */
enum { BEST_RATIO = 1032 };

/* Short pieces share a call if no more than a few headers lie between them. */
enum { WIDEST_GAP = 2048, MOST_SPANS = 128 };

static bool is_named(weir_bytes_t transform, const char *name)
{
    return bytes_equal(transform, (weir_bytes_t){name, strlen(name)});
}

static bp_spot_t inline_bytes(weir_buffer_t *inlined, weir_bytes_t bytes, bp_coding_t coding)
{
    bp_spot_t spot = {inlined->size, bytes.size, 0, coding};
    weir_buffer_raw(inlined, bytes.data, bytes.size);
    weir_buffer_u8(inlined, 0);
    return spot;
}

weir_status_t bp_spot_of(const bp_card_t *card, bp_dialect_t dialect, uint64_t bytes,
                         uint64_t data_end, weir_buffer_t *inlined, bp_spot_t *spot)
{
    if (card->value.data && !card->ndim) {
        size_t skip = card->type == BP_STRING ? 2 : 0;
        weir_bytes_t value = {(const char *)card->value.data + skip, card->value.size - skip};
        *spot = inline_bytes(inlined, value, BP_INLINE);
        spot->size += skip > 0;
        return spot->size == bytes ? WEIR_OK : fail(WEIR_CORRUPT, "its value is damaged");
    }
    *spot = (bp_spot_t){card->place.payload, bytes, card->place.subfile, BP_PLAIN};
    if (card->transform.data && bytes) {
        /* zlib's details are the size before it, and whether it was worth using. */
        bp_in_t details = bp_in(card->transform_details, dialect);
        spot->size = card->stored;
        if (is_named(card->transform, "zlib") && details.cursor.left == sizeof(uint64_t) + 1) {
            bp_number(&details, 8);
            spot->coding = bp_number(&details, 1) ? BP_DEFLATED : BP_PLAIN;
        } else if (!is_named(card->transform, "identity")) {
            *spot = inline_bytes(inlined, card->transform, BP_FOREIGN);
            return WEIR_OK;
        }
    }
    uint64_t end = dialect.has_subfiles ? INT64_MAX : data_end;
    bool fits = spot->coding == BP_PLAIN ? spot->size == bytes : bytes / BEST_RATIO <= spot->size;
    if (bytes && (!fits || !spot->offset || spot->offset > end || spot->size > end - spot->offset))
        return fail(WEIR_CORRUPT, "a block does not lie within the file's data");
    return WEIR_OK;
}

weir_status_t bp_fetcher_open(bp_fetcher_t *fetcher, const char *path)
{
    *fetcher = (bp_fetcher_t){.path = io_absolute_path(path), .fd = -1, .folder = -1};
    for (size_t i = 0; i < BP_OPEN_SUBFILES; i++)
        fetcher->subfiles[i].fd = -1;
    return fetcher->path ? WEIR_OK : fail_memory();
}

/* For restart.bp, .restart.sub_dir beside it. */
static int open_hidden_folder(const char *path)
{
    char folder[PATH_MAX + sizeof "..sub_dir"];
    const char *leaf = basename(path), *ending = strrchr(leaf, '.');
    size_t stem = ending && strcmp(ending, ".bp") == 0 ? (size_t)(ending - leaf) : strlen(leaf);
    snprintf(folder, sizeof folder, "%.*s.%.*s.sub_dir", (int)(leaf - path), path, (int)stem, leaf);
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* The subfiles of a link may be beside it, or beside what it leads to. */
static weir_status_t open_folder(bp_fetcher_t *fetcher)
{
    char real[PATH_MAX], folder[PATH_MAX + sizeof ".dir"];
    const char *paths[] = {realpath(fetcher->path, real), fetcher->path};
    for (size_t i = !paths[0]; i < COUNT_OF(paths); i++) {
        snprintf(folder, sizeof folder, "%s.dir", paths[i]);
        fetcher->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fetcher->folder < 0 && errno == ENOENT)
            fetcher->folder = open_hidden_folder(paths[i]);
        if (fetcher->folder >= 0)
            return (fetcher->stem = strdup(basename(paths[i]))) ? WEIR_OK : fail_memory();
    }
    return fail(errno == ENOENT ? WEIR_IO : WEIR_DENIED,
                "its data is in the folder '%s', which must stay beside it: %m", folder);
}

typedef struct store {
    int fd;
    const char *path;
    char name[NAME_MAX + 16];
} store_t;

static void name_subfile(const bp_fetcher_t *fetcher, uint32_t subfile, store_t *store)
{
    snprintf(store->name, sizeof store->name, "%s.%" PRIu32, fetcher->stem, subfile);
    store->path = store->name;
}

/* A file that has been replaced does not change any more, and stays open. */
static void reopen_all(bp_fetcher_t *fetcher)
{
    bp_reopen(AT_FDCWD, fetcher->path, &fetcher->fd);
    for (size_t i = 0; i < BP_OPEN_SUBFILES; i++) {
        if (fetcher->subfiles[i].fd < 0)
            continue;
        store_t store;
        name_subfile(fetcher, fetcher->subfiles[i].number, &store);
        bp_reopen(fetcher->folder, store.path, &fetcher->subfiles[i].fd);
    }
}

/* The folder is opened first, so that it is the file's own if the file is the right one. */
weir_status_t bp_fetcher_attach(bp_fetcher_t *fetcher, const bp_directions_t *directions)
{
    if (directions->dialect.has_subfiles && fetcher->folder < 0)
        TRY(open_folder(fetcher));
    if (fetcher->fd >= 0 && fetcher->changes != directions->changes)
        reopen_all(fetcher);
    fetcher->changes = directions->changes;
    if (fetcher->fd >= 0)
        return WEIR_OK;
    struct stat about;
    int fd = open(fetcher->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return fail_errno("cannot open '%s'", fetcher->path);
    if (fstat(fd, &about) != 0 || about.st_ino != directions->inode) {
        close(fd);
        return fail(WEIR_IO, "'%s' is not the file that was opened; open it again", fetcher->path);
    }
    fetcher->fd = fd;
    return WEIR_OK;
}

static weir_status_t find_store(bp_fetcher_t *fetcher, uint32_t subfile, store_t *store)
{
    store->fd = fetcher->fd;
    store->path = fetcher->path;
    if (fetcher->folder < 0)
        return WEIR_OK;
    name_subfile(fetcher, subfile, store);
    __typeof__(fetcher->subfiles[0]) *slot = &fetcher->subfiles[subfile % BP_OPEN_SUBFILES];
    if (slot->fd >= 0 && slot->number != subfile) {
        close(slot->fd);
        slot->fd = -1;
    }
    if (slot->fd < 0)
        slot->fd = openat(fetcher->folder, store->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (slot->fd < 0 && errno == ENOENT)
        return fail(WEIR_CORRUPT, "its subfile '%s' is missing", store->name);
    if (slot->fd < 0)
        return fail_errno("cannot open its subfile '%s'", store->name);
    slot->number = subfile;
    store->fd = slot->fd;
    return WEIR_OK;
}

static void *room_in(weir_buffer_t *buffer, size_t size)
{
    weir_buffer_clear(buffer);
    return weir_buffer_extend(buffer, size);
}

static weir_status_t read_runs(bp_fetcher_t *fetcher, const store_t *store, uint64_t offset,
                               runs_t *runs, char *out)
{
    bool is_sparse = runs->left > 1 && (runs->from_end - runs->from) / runs->left > LONG_RUN;
    if (runs->length >= LONG_RUN || runs->left == 1 || is_sparse) {
        for (; runs->left; runs_advance(runs))
            TRY(io_read_at(store->fd, out + runs->to, runs->length, offset + runs->from,
                           store->path));
        return WEIR_OK;
    }
    void *window = room_in(&fetcher->window, WINDOW);
    if (!window)
        return fail_memory();
    while (runs->left) {
        uint64_t base = runs->from, size = MIN(WINDOW, runs->from_end - base);
        TRY(io_read_at(store->fd, window, size, offset + base, store->path));
        runs_copy(runs, out, window, base, size);
    }
    return WEIR_OK;
}

static weir_status_t inflate_into(bp_fetcher_t *fetcher, const store_t *store, bp_spot_t spot,
                                  void *out, uint64_t bytes)
{
    void *packed = room_in(&fetcher->window, spot.size);
    if (!packed)
        return fail_memory();
    TRY(io_read_at(store->fd, packed, spot.size, spot.offset, store->path));
    uLongf size = bytes;
    if (uncompress(out, &size, packed, spot.size) != Z_OK || size != bytes)
        return fail(WEIR_CORRUPT, "a compressed block does not decode");
    return WEIR_OK;
}

/* A block that is read in part is kept, since the next read is often of its next part. */
static weir_status_t inflate_runs(bp_fetcher_t *fetcher, const store_t *store, bp_spot_t spot,
                                  uint64_t bytes, runs_t *runs, char *out)
{
    struct stat about;
    if (fstat(store->fd, &about) != 0 || spot.offset + spot.size > (uint64_t)about.st_size)
        return fail(WEIR_CORRUPT, "'%s' is cut short", store->path);
    if (runs->length == bytes)
        return inflate_into(fetcher, store, spot, out + runs->to, bytes);
    if (memcmp(&spot, &fetcher->in_inflated, sizeof spot) != 0 || fetcher->inflated.size != bytes) {
        fetcher->in_inflated.size = 0;
        if (!room_in(&fetcher->inflated, bytes))
            return fail_memory();
        TRY(inflate_into(fetcher, store, spot, fetcher->inflated.data, bytes));
        fetcher->in_inflated = spot;
    }
    runs_copy(runs, out, fetcher->inflated.data, 0, bytes);
    return WEIR_OK;
}

static weir_status_t fetch_runs(bp_fetcher_t *fetcher, const bp_directions_t *directions,
                                bp_spot_t spot, uint64_t bytes, runs_t runs, char *out)
{
    if (spot.coding >= BP_INLINE) {
        const char *inlined = (const char *)directions->inlined.data + spot.offset;
        if (spot.coding == BP_FOREIGN)
            return fail(
                WEIR_UNSUPPORTED,
                "it is stored with the transform '%s', and of ADIOS 1's only zlib can be read",
                inlined);
        runs_copy(&runs, out, inlined, 0, spot.size);
        return WEIR_OK;
    }
    store_t store;
    TRY(find_store(fetcher, spot.subfile, &store));
    if (spot.coding == BP_TEXT) {
        out[spot.size] = '\0';
        return io_read_at(store.fd, out, spot.size, spot.offset, store.path);
    }
    return spot.coding == BP_DEFLATED ? inflate_runs(fetcher, &store, spot, bytes, &runs, out)
                                      : read_runs(fetcher, &store, spot.offset, &runs, out);
}

weir_status_t bp_fetch(bp_fetcher_t *fetcher, const bp_directions_t *directions, bp_spot_t spot,
                       const weir_transfer_t *transfer, const weir_piece_t *piece)
{
    runs_t runs;
    runs_of_piece(&runs, transfer, piece);
    TRY(status_context(
        fetch_runs(fetcher, directions, spot, piece->block->bytes, runs, transfer->out),
        "variable '%s'", transfer->variable->name));
    for (; directions->dialect.swapped && runs.left; runs_advance(&runs))
        bp_swap((char *)transfer->out + runs.to, runs.length, transfer->variable->type);
    return WEIR_OK;
}

weir_status_t bp_fetch_soon(bp_fetcher_t *fetcher, const bp_directions_t *directions,
                            bp_spot_t spot, const weir_transfer_t *transfer,
                            const weir_piece_t *piece)
{
    runs_t runs;
    runs_of_piece(&runs, transfer, piece);
    if (spot.coding != BP_PLAIN || directions->dialect.swapped || runs.left != 1 ||
        runs.length > WINDOW)
        return bp_fetch(fetcher, directions, spot, transfer, piece);
    bp_span_t span = {spot.offset + runs.from, runs.length, (char *)transfer->out + runs.to,
                      transfer->variable->name, spot.subfile};
    return ARRAY_PUSH(fetcher->spans, span) ? WEIR_OK : fail_memory();
}

static int by_place(const void *first, const void *second)
{
    const bp_span_t *a = first, *b = second;
    return bp_compare_places(a->subfile, a->offset, b->subfile, b->offset);
}

/* Reads the span at *next, and those that follow it closely. */
static weir_status_t read_neighbours(bp_fetcher_t *fetcher, size_t *next)
{
    const bp_span_t *spans = fetcher->spans.items + *next;
    char gap[WIDEST_GAP];
    struct iovec parts[2 * MOST_SPANS];
    size_t count = 0, most = MIN(fetcher->spans.count - *next, MOST_SPANS);
    uint64_t end = spans->offset;
    for (const bp_span_t *span = spans;
         count < most && span->subfile == spans->subfile && span->offset - end <= sizeof gap;
         span++, count++) {
        parts[2 * count] = (struct iovec){gap, span->offset - end};
        parts[2 * count + 1] = (struct iovec){span->out, span->size};
        end = span->offset + span->size;
    }
    *next += count;

    store_t store;
    TRY(status_context(find_store(fetcher, spans->subfile, &store), "variable '%s'",
                       spans->variable));
    if (preadv(store.fd, parts, (int)(2 * count), (off_t)spans->offset) ==
        (ssize_t)(end - spans->offset))
        return WEIR_OK;
    /* One at a time, they finish a short read or name the one that fails. */
    for (const bp_span_t *span = spans; span < spans + count; span++)
        TRY(status_context(io_read_at(store.fd, span->out, span->size, span->offset, store.path),
                           "variable '%s'", span->variable));
    return WEIR_OK;
}

weir_status_t bp_fetch_finish(bp_fetcher_t *fetcher, weir_status_t status)
{
    if (fetcher->spans.count > 1)
        qsort(fetcher->spans.items, fetcher->spans.count, sizeof(bp_span_t), by_place);
    for (size_t next = 0; status == WEIR_OK && next < fetcher->spans.count;)
        status = read_neighbours(fetcher, &next);
    fetcher->spans.count = 0;
    return status;
}

void bp_fetcher_close(bp_fetcher_t *fetcher)
{
    for (size_t i = 0; i < BP_OPEN_SUBFILES; i++)
        if (fetcher->subfiles[i].fd >= 0)
            close(fetcher->subfiles[i].fd);
    if (fetcher->folder >= 0)
        close(fetcher->folder);
    if (fetcher->fd >= 0)
        close(fetcher->fd);
    free(fetcher->path);
    free(fetcher->stem);
    free(fetcher->spans.items);
    weir_buffer_free(&fetcher->window);
    weir_buffer_free(&fetcher->inflated);
}
