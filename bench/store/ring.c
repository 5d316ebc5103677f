/* The limit for 64-byte values: a ring in shared memory, to a server that spins and keeps them in
 * an array. A slot holds a request, and then its answer. */
#include <stdatomic.h>
#include <sys/mman.h>

#include "contender.h"

enum { VALUE_BYTES = 64 };

typedef enum state { ANSWERED, PUTTING, GETTING } state_t;

typedef struct slot {
    _Alignas(128) _Atomic state_t state;
    size_t index;
    char value[VALUE_BYTES];
} slot_t;

static slot_t *slots;
static size_t head;

static void prepare(void)
{
    expect(job.bytes, VALUE_BYTES);
    slots = mmap(NULL, DEPTH_MAX * sizeof *slots, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        err(1, "mmap");
}

static void serve(void)
{
    char *values = own_memory(job.keys * VALUE_BYTES);
    for (;; head++) {
        slot_t *slot = &slots[head % DEPTH_MAX];
        state_t state;
        while ((state = atomic_load_explicit(&slot->state, memory_order_acquire)) == ANSWERED)
            continue;
        char *value = values + slot->index * VALUE_BYTES;
        if (state == PUTTING)
            memcpy(value, slot->value, VALUE_BYTES);
        else
            memcpy(slot->value, value, VALUE_BYTES);
        atomic_store_explicit(&slot->state, ANSWERED, memory_order_release);
    }
}

static void exchange(const item_t *items, size_t count, state_t state)
{
    for (size_t i = 0; i < count; i++) {
        slot_t *slot = &slots[(head + i) % DEPTH_MAX];
        slot->index = items[i].index;
        if (state == PUTTING)
            memcpy(slot->value, items[i].data, VALUE_BYTES);
        atomic_store_explicit(&slot->state, state, memory_order_release);
    }
    for (size_t i = 0; i < count; i++) {
        slot_t *slot = &slots[head++ % DEPTH_MAX];
        while (atomic_load_explicit(&slot->state, memory_order_acquire) != ANSWERED)
            continue;
        if (state == GETTING)
            memcpy(items[i].data, slot->value, VALUE_BYTES);
    }
}

static void put(const item_t *items, size_t count)
{
    exchange(items, count, PUTTING);
}

static void get(item_t *items, size_t count)
{
    exchange(items, count, GETTING);
}

const contender_t contender = {.prepare = prepare, .serve = serve, .put = put, .get = get};
