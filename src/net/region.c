#include "net/region.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "net/connection.h"
#include "net/fabric/fabric.h"
#include "net/shared.h"
#include "net/window.h"

/* A key is a slot, below random bits that tell its tenants apart. */
enum { SLOTS = 1 << 20, ALL_RIGHTS = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC };

static void release_memory(const weir_region_t *region)
{
    if (region->allocated && region->data)
        munmap(region->data, region_extent(region->size));
    if (region->fd >= 0)
        close(region->fd);
}

static weir_status_t take_slot(weir_endpoint_t *endpoint, size_t *slot)
{
    if (endpoint->vacant_regions.count > 0) {
        *slot = endpoint->vacant_regions.items[--endpoint->vacant_regions.count];
        return WEIR_OK;
    }
    *slot = endpoint->regions.count;
    if (*slot == SLOTS)
        return fail(WEIR_FULL, "the endpoint has %d regions; free some", SLOTS);
    if (!ARRAY_RESERVE(endpoint->vacant_regions, *slot + 1) || !ARRAY_PUSH(endpoint->regions, NULL))
        return fail_memory();
    return WEIR_OK;
}

static weir_status_t add(weir_region_t *region)
{
    weir_endpoint_t *endpoint = region->endpoint;
    if (region->rights & ~(unsigned)ALL_RIGHTS)
        return fail(WEIR_INVALID, "%#x is not a set of WEIR_REMOTE_ rights", region->rights);
    uint64_t random;
    TRY(io_random(&random, sizeof random));
    LOCKED(endpoint);
    size_t slot;
    TRY(take_slot(endpoint, &slot));
    list_init(&region->offers);
    list_init(&region->senders);
    region->key = (random | 1) * SLOTS + slot;
    endpoint->regions.items[slot] = region;
    return WEIR_OK;
}

/* Takes over the memory and descriptor of `model`, also on failure. */
static weir_status_t create(const weir_region_t *model, weir_region_t **created)
{
    weir_region_t *region = malloc(sizeof *region);
    if (region)
        *region = *model;
    weir_status_t status = region ? add(region) : fail_memory();
    if (status == WEIR_OK) {
        *created = region;
        return WEIR_OK;
    }
    release_memory(model);
    free(region);
    return status;
}

weir_status_t weir_region_allocate(weir_endpoint_t *endpoint, size_t size, unsigned rights,
                                   weir_region_t **region)
{
    *region = NULL;
    weir_region_t model = {endpoint, .rights = rights, .size = size, .allocated = true};
    if (size > PTRDIFF_MAX / 2)
        return fail(WEIR_NO_MEMORY, "cannot allocate a region of %s", size_text(size).s);
    TRY(shared_create("weir-region", region_extent(size), &model.fd));
    void *data;
    weir_status_t status = shared_map(model.fd, region_extent(size), true, &data);
    if (status != WEIR_OK) {
        release_memory(&model);
        return status;
    }
    model.data = data;
    return create(&model, region);
}

weir_status_t weir_region_register(weir_endpoint_t *endpoint, void *data, size_t size,
                                   unsigned rights, weir_region_t **region)
{
    *region = NULL;
    if (!data && size > 0)
        return fail(WEIR_INVALID, "cannot register memory at NULL");
    return create(
        &(weir_region_t){endpoint, .rights = rights, .data = data, .size = size, .fd = -1}, region);
}

weir_status_t weir_region_register_file(weir_endpoint_t *endpoint, int fd, weir_region_t **region)
{
    *region = NULL;
    struct stat file;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) ||
        (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
        return fail(WEIR_INVALID, "only a regular file that is open for reading can be registered");
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return fail_errno("cannot register a file");
    return create(&(weir_region_t){endpoint, .rights = WEIR_REMOTE_READ, .fd = copy}, region);
}

static bool is_file(const weir_region_t *region)
{
    return region->fd >= 0 && !region->allocated;
}

weir_region_key_t weir_region_key(const weir_region_t *region)
{
    return region->key;
}

void *weir_region_data(const weir_region_t *region)
{
    return region->data;
}

size_t weir_region_size(const weir_region_t *region)
{
    return is_file(region) ? 0 : region->size;
}

static bool covers(const weir_region_t *region, uint64_t offset, uint64_t size)
{
    return offset <= region->size && size <= region->size - offset;
}

weir_status_t weir_region_discard(weir_region_t *region, size_t offset, size_t size)
{
    if (!region->allocated || !covers(region, offset, size))
        return fail(WEIR_INVALID, "only a range within an allocated region can be discarded");
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t start = align_up(offset, page);
    uint64_t end = (offset + size) & ~(page - 1);
    if (start < end && exposure_pins(region))
        memset(region->data + start, 0, end - start);
    else if (start < end && fallocate(region->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                      (off_t)start, (off_t)(end - start)) != 0)
        return fail_errno("cannot give back %s of a region", size_text(end - start).s);
    return WEIR_OK;
}

static void withdraw(weir_region_t *region)
{
    weir_endpoint_t *endpoint = region->endpoint;
    LOCKED(endpoint);
    if (region->has_windows && region->allocated)
        atomic_store(region_live_flag(region->data, region->size), 0);
    for (list_t *node; (node = list_pop(&region->senders));)
        outbox_reclaim(CONTAINER_OF(node, weir_connection_t, sending), region);
    offers_revoke(region);
    exposure_retire(region);
    endpoint->regions.items[region->key % SLOTS] = NULL;
    endpoint->vacant_regions.items[endpoint->vacant_regions.count++] = region->key % SLOTS;
    explicit_bzero(&region->key, sizeof region->key);
}

void weir_region_free(weir_region_t *region)
{
    if (!region)
        return;
    withdraw(region);
    release_memory(region);
    free(region);
}

void regions_free(weir_endpoint_t *endpoint)
{
    for (size_t i = 0; i < endpoint->regions.count; i++)
        weir_region_free(endpoint->regions.items[i]);
    free(endpoint->regions.items);
    free(endpoint->vacant_regions.items);
}

weir_region_t *region_find(const weir_endpoint_t *endpoint, weir_region_key_t key)
{
    size_t slot = key % SLOTS;
    weir_region_t *region = slot < endpoint->regions.count ? endpoint->regions.items[slot] : NULL;
    return region && region->key == key ? region : NULL;
}

weir_status_t region_grant(const weir_endpoint_t *endpoint, const weir_rma_piece_t *piece,
                           unsigned right, weir_region_t **granted)
{
    weir_region_t *region = region_find(endpoint, piece->key);
    if (!region)
        return fail(WEIR_NOT_FOUND,
                    "there is no region with the key %#" PRIx64 "; it may have been freed",
                    piece->key);
    if (!(region->rights & right))
        return fail(WEIR_DENIED, "the region does not allow %s",
                    right == WEIR_REMOTE_READ    ? "reading"
                    : right == WEIR_REMOTE_WRITE ? "writing"
                                                 : "atomic operations");
    struct stat file;
    if (is_file(region) && fstat(region->fd, &file) == 0)
        region->size = (uint64_t)file.st_size;
    if (!covers(region, piece->offset, piece->size))
        return fail(WEIR_INVALID,
                    "%" PRIu64 " bytes at %" PRIu64 " are outside the region, which has %" PRIu64,
                    piece->size, piece->offset, region->size);
    *granted = region;
    return WEIR_OK;
}
