#include "net/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/support.h"
#include "net/shared.h"

enum { HEADER = sizeof(uint64_t) };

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

static void publish(ring_t *ring, unsigned kind, size_t size, uint64_t span)
{
    /* An old message's bytes could pass for the next stamp. Clearing them only if they do spares
     * the line that the consumer is about to poll. */
    uint64_t next = ring->position + span;
    _Atomic uint64_t *following = ring_header(ring, next);
    if ((uint32_t)atomic_load_explicit(following, memory_order_relaxed) == ring_stamp(next))
        atomic_store_explicit(following, ring_stamp(next) - 1, memory_order_relaxed);

    uint64_t header = ring_stamp(ring->position) | (uint64_t)kind << 32 | (uint64_t)size << 40;
    atomic_store_explicit(ring_header(ring, ring->position), header, memory_order_release);
    ring->position = next;
}

bool ring_write(ring_t *ring, unsigned channel, const weir_bytes_t *parts, size_t count,
                size_t size)
{
    enum { RESERVE = 2 * RING_LINE, AHEAD = 8 * RING_LINE }; /* a pause, and the line after it */
    uint64_t span = record_span(size);
    uint64_t skip = span > bytes_to_end(ring) ? bytes_to_end(ring) : 0;
    if (!has_room(ring, skip + span + RESERVE))
        return false;
    if (skip)
        publish(ring, RECORD_WRAP, 0, skip);

    unsigned char *next = &ring->memory->records[ring->position % RING_SIZE + HEADER];
    for (size_t i = 0; i < count; i++)
        if (parts[i].size > 0)
            next = mempcpy(next, parts[i].data, parts[i].size);
    publish(ring, channel, size, span);

    /* The consumer still caches these lines from the last lap: take them back in good time. */
    prefetch_for_writing(ring_header(ring, ring->position + AHEAD));
    prefetch_for_writing(ring_header(ring, ring->position + AHEAD + RING_LINE));
    return true;
}

void ring_write_pause(ring_t *ring)
{
    publish(ring, RECORD_PAUSE, 0, RING_LINE);
}

bool ring_is_half_empty(ring_t *ring)
{
    return has_room(ring, RING_SIZE / 2);
}

bool ring_peek(const ring_t *ring, record_t *record)
{
    _Atomic uint64_t *start = ring_header(ring, ring->position);
    uint64_t header = atomic_load_explicit(start, memory_order_relaxed);
    *record = (record_t){(uint8_t)(header >> 32), {(const char *)start + HEADER, header >> 40}};
    return record_span(record->message.size) <= bytes_to_end(ring);
}

void ring_consume(ring_t *ring, const record_t *record)
{
    ring->position +=
        record->kind == RECORD_WRAP ? bytes_to_end(ring) : record_span(record->message.size);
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
