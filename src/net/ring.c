#include "net/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/support.h"
#include "net/shared.h"

enum {
    HEADER = sizeof(uint64_t),
    RESERVE = 2 * RING_LINE, /* for a pause, and the line after it */
    BATCH_SPAN = 4096,
    BATCH_RECORDS = 16 /* few enough that the two sides of a pipeline work at once */
};

weir_status_t ring_create(ring_t *ring, int *fd)
{
    TRY(shared_create("weir-ring", sizeof(ring_memory_t), fd));
    weir_status_t status = ring_attach(ring, *fd);
    if (status != WEIR_OK)
        close(*fd);
    return status;
}

weir_status_t ring_attach(ring_t *ring, int fd)
{
    void *memory;
    TRY(shared_map(fd, sizeof(ring_memory_t), true, &memory));
    *ring = (ring_t){.memory = memory};
    return WEIR_OK;
}

void ring_detach(ring_t *ring)
{
    if (ring->memory)
        munmap(ring->memory, sizeof(ring_memory_t));
    *ring = (ring_t){0};
}

static uint64_t record_span(size_t size)
{
    return align_up(HEADER + size, RING_LINE);
}

static uint64_t bytes_to_end(const ring_t *ring)
{
    return RING_SIZE - ring->position % RING_SIZE;
}

static bool has_room(ring_t *ring, uint64_t bytes)
{
    if (ring->position + bytes - ring->consumed <= RING_SIZE)
        return true;
    ring->consumed = atomic_load_explicit(&ring->memory->consumed, memory_order_acquire);
    return ring->position + bytes - ring->consumed <= RING_SIZE;
}

static void prefetch_for_writing(const void *address)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static uint64_t header_of(const ring_t *ring, unsigned kind, size_t size)
{
    return ring_stamp(ring->position) | (uint64_t)kind << 32 | (uint64_t)size << 40;
}

static inline void publish(ring_t *ring, unsigned kind, size_t size, uint64_t span)
{
    /* An old message's bytes could pass for the next stamp. Clearing them only if they do spares
     * the line that the consumer is about to poll. */
    uint64_t next = ring->position + span;
    _Atomic uint64_t *following = ring_header(ring, next);
    if ((uint32_t)atomic_load_explicit(following, memory_order_relaxed) == ring_stamp(next))
        atomic_store_explicit(following, ring_stamp(next) - 1, memory_order_relaxed);

    atomic_store_explicit(ring_header(ring, ring->position), header_of(ring, kind, size),
                          memory_order_release);
    ring->position = next;
}

static inline void copy_message(ring_t *ring, const weir_bytes_t *parts, size_t count)
{
    unsigned char *next = &ring->memory->records[ring->position % RING_SIZE + HEADER];
    for (size_t i = 0; i < count; next += parts[i++].size) {
        const unsigned char *data = parts[i].data;
        size_t size = parts[i].size;
        if (size >= 8 && size <= 16) { /* as most headers are: too short to be worth a call */
            memcpy(next, data, 8);
            memcpy(next + size - 8, data + size - 8, 8);
        } else if (size > 0) {
            memcpy(next, data, size);
        }
    }
}

/* The consumer still caches these lines from the last lap: take them back in good time. */
static void claim_lines_ahead(const ring_t *ring)
{
    enum { AHEAD = 8 * RING_LINE };
    prefetch_for_writing(ring_header(ring, ring->position + AHEAD));
    prefetch_for_writing(ring_header(ring, ring->position + AHEAD + RING_LINE));
}

void ring_end_batch(ring_t *ring)
{
    if (ring->batched == 0)
        return;
    uint64_t end = ring->position;
    ring->batched = 0;
    ring->position = ring->batch_end - BATCH_SPAN;
    publish(ring, RECORD_BATCH, end - ring->position - RING_LINE,
            align_up(end, RING_LINE) - ring->position);
}

bool ring_write(ring_t *ring, unsigned channel, const weir_bytes_t *parts, size_t count,
                size_t size)
{
    ring_end_batch(ring);
    uint64_t span = record_span(size);
    uint64_t skip = span > bytes_to_end(ring) ? bytes_to_end(ring) : 0;
    if (!has_room(ring, skip + span + RESERVE))
        return false;
    if (skip)
        publish(ring, RECORD_WRAP, 0, skip);
    copy_message(ring, parts, count);
    publish(ring, channel, size, span);
    claim_lines_ahead(ring);
    return true;
}

static bool begin_batch(ring_t *ring, uint64_t first_span)
{
    ring_end_batch(ring);
    if (first_span > BATCH_SPAN / 4 || bytes_to_end(ring) < BATCH_SPAN ||
        !has_room(ring, BATCH_SPAN + RESERVE))
        return false;
    ring->batch_end = ring->position + BATCH_SPAN;
    ring->position += RING_LINE;
    return true;
}

bool ring_write_batched(ring_t *ring, unsigned channel, const weir_bytes_t *parts, size_t count,
                        size_t size)
{
    uint64_t span = align_up(HEADER + size, HEADER);
    if ((ring->batched == 0 || ring->position + span > ring->batch_end) && !begin_batch(ring, span))
        return ring_write(ring, channel, parts, count, size);
    atomic_store_explicit(ring_header(ring, ring->position), header_of(ring, channel, size),
                          memory_order_relaxed);
    copy_message(ring, parts, count);
    ring->position += span;
    claim_lines_ahead(ring);
    if (++ring->batched == BATCH_RECORDS)
        ring_end_batch(ring);
    return true;
}

void ring_write_pause(ring_t *ring)
{
    ring_end_batch(ring);
    publish(ring, RECORD_PAUSE, 0, RING_LINE);
}

bool ring_is_half_empty(ring_t *ring)
{
    return has_room(ring, RING_SIZE / 2);
}

/* Asks for all its lines at once, and for the one after them. */
static void enter_batch(ring_t *ring, size_t size)
{
    ring->position += RING_LINE;
    ring->batch_end = ring->position + MIN(size, BATCH_SPAN);
    for (uint64_t line = ring->position; line < ring->batch_end + RING_LINE; line += RING_LINE)
        __builtin_prefetch((const void *)ring_header(ring, line));
}

void ring_consume(ring_t *ring, const record_t *record)
{
    if (record->kind == RECORD_BATCH)
        enter_batch(ring, record->message.size);
    else if (record->kind == RECORD_WRAP)
        ring->position += bytes_to_end(ring);
    else
        ring->position += align_up(HEADER + record->message.size, HEADER);
    if (ring->position >= ring->batch_end)
        ring->position = align_up(ring->position, RING_LINE);
    if (ring->position - ring->consumed >= RING_SIZE / 8 || record->kind == RECORD_PAUSE) {
        ring->consumed = ring->position;
        atomic_store_explicit(&ring->memory->consumed, ring->consumed, memory_order_release);
    }
}

bool ring_arm(ring_t *ring)
{
    if (!atomic_load(&ring->memory->wants_doorbell))
        atomic_store(&ring->memory->wants_doorbell, 1);
    return !ring_has_record(ring);
}
