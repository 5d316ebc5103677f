/* A ring in shared memory with one producer and one consumer, specified in docs/formats/network.md.
 *
 * A record starts on a cache line with a stamp made from its position, so the consumer polls the
 * very line that brings the message, and the two share no index on the way. Neither trusts what the
 * other writes beyond the bounds of the ring.
 *
 * A line that is being polled is slow to write, and lines that come one by one are slow to read. So
 * a run of short messages goes as a batch: packed, and behind one record that is written last. */
#ifndef WEIR_NET_RING_H
#define WEIR_NET_RING_H

#include <stdatomic.h>

#include <weir/base.h>

enum {
    RING_LINE = 64,
    RING_SIZE = 256 << 10,
    RING_MESSAGE_MAX = RING_SIZE / 4,
    /* The kinds of record besides messages, whose kind is their channel. */
    RECORD_BATCH = 253, /* its size is that of the packed records, which start on the next line */
    RECORD_WRAP = 254,  /* the next record is at the start */
    RECORD_PAUSE = 255  /* the next message is on the socket */
};

typedef struct ring_memory {
    _Alignas(2 * RING_LINE) _Atomic uint64_t consumed; /* lags by up to an eighth of the ring */
    _Alignas(2 * RING_LINE) atomic_uint wants_doorbell;
    _Alignas(4096) unsigned char records[RING_SIZE];
} ring_memory_t;

/* One side's view. All zeros is no ring. */
typedef struct ring {
    ring_memory_t *memory;
    uint64_t position;
    uint64_t consumed;  /* as last read, or written */
    uint64_t batch_end; /* for the producer, as far as the open batch may grow */
    unsigned batched;   /* records in the producer's open batch */
} ring_t;

typedef struct record {
    unsigned kind;
    weir_bytes_t message;
} record_t;

/* For the consumer, who passes `fd` on and closes it. */
weir_status_t ring_create(ring_t *ring, int *fd);
weir_status_t ring_attach(ring_t *ring, int fd);
void ring_detach(ring_t *ring);

/* ---- Producing ---- */

/* False if there is no room. `size` is the sum of the parts, at most RING_MESSAGE_MAX. */
bool ring_write(ring_t *ring, unsigned channel, const weir_bytes_t *parts, size_t count,
                size_t size);

/* The same, but the consumer may not see it before ring_end_batch() or another kind of write. */
bool ring_write_batched(ring_t *ring, unsigned channel, const weir_bytes_t *parts, size_t count,
                        size_t size);
void ring_end_batch(ring_t *ring);

/* There is always room for this after a write. */
void ring_write_pause(ring_t *ring);

bool ring_is_half_empty(ring_t *ring);

/* Whether the consumer has asked for a doorbell, which is then the caller's to ring. To be sure of
 * the answer, the caller puts a full fence between its write and this. */
static inline bool ring_take_doorbell(ring_t *ring)
{
    atomic_uint *wanted = &ring->memory->wants_doorbell;
    return atomic_load_explicit(wanted, memory_order_relaxed) && atomic_exchange(wanted, 0);
}

/* ---- Consuming ---- */

static inline _Atomic uint64_t *ring_header(const ring_t *ring, uint64_t position)
{
    return (_Atomic uint64_t *)(void *)&ring->memory->records[position % RING_SIZE];
}

static inline uint32_t ring_stamp(uint64_t position)
{
    return (uint32_t)(position / RING_LINE + 1);
}

static inline bool ring_has_record(const ring_t *ring)
{
    return (uint32_t)atomic_load(ring_header(ring, ring->position)) == ring_stamp(ring->position);
}

/* The record that ring_has_record() found. False if it does not fit in the ring. */
static inline bool ring_peek(const ring_t *ring, record_t *record)
{
    _Atomic uint64_t *start = ring_header(ring, ring->position);
    uint64_t header = atomic_load_explicit(start, memory_order_relaxed);
    *record = (record_t){(uint8_t)(header >> 32), {start + 1, header >> 40}};
    return sizeof header + record->message.size <= RING_SIZE - ring->position % RING_SIZE;
}

void ring_consume(ring_t *ring, const record_t *record);

/* Asks for one doorbell. False if a record came first. */
bool ring_arm(ring_t *ring);

#endif
