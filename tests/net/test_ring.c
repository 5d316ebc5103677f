/* A ring's two sides, in one process, against a count of what was written. */
#include <unistd.h>

#include "net/ring.h"
#include "peers.h"

typedef struct sides {
    ring_t producer, consumer;
    uint64_t written, read;
} sides_t;

static size_t size_of(uint64_t number)
{
    uint64_t seed = number + 1;
    size_t bounds[] = {20, 20, 20, 20, 100, 100, 1500, number % 64 ? 20 : RING_MESSAGE_MAX};
    return random_below(&seed, bounds[random_below(&seed, COUNT_OF(bounds))] + 1);
}

static bool write_next(sides_t *sides, bool batched)
{
    static unsigned char data[RING_MESSAGE_MAX];
    size_t size = size_of(sides->written);
    fill_pattern(data, size, sides->written, 0);
    weir_bytes_t parts[] = {{data, size / 3}, {data + size / 3, size - size / 3}};
    bool fitted = (batched ? ring_write_batched : ring_write)(
        &sides->producer, sides->written % WEIR_CHANNELS, parts, 2, size);
    sides->written += fitted;
    return fitted;
}

static void read_some(sides_t *sides, uint64_t most)
{
    for (record_t record; most > 0 && ring_has_record(&sides->consumer); most--) {
        REQUIRE(ring_peek(&sides->consumer, &record));
        if (record.kind < RECORD_BATCH) {
            REQUIRE_EQUAL(record.kind, sides->read % WEIR_CHANNELS);
            REQUIRE_EQUAL(record.message.size, size_of(sides->read));
            REQUIRE((uintptr_t)record.message.data % 8 == 0);
            REQUIRE(has_pattern(record.message.data, record.message.size, sides->read++, 0));
        }
        ring_consume(&sides->consumer, &record);
    }
}

static void lone_and_batched_messages_arrive_once_whole_and_in_order(void **state)
{
    (void)state;
    sides_t sides = {0};
    int fd;
    REQUIRE_OK(ring_create(&sides.consumer, &fd));
    REQUIRE_OK(ring_attach(&sides.producer, fd));
    close(fd);
    uint64_t seed = 5, pauses = 0;
    while (sides.producer.position < 100 * (uint64_t)RING_SIZE) {
        uint64_t choice = random_below(&seed, 1000);
        if (choice < 5) {
            read_some(&sides, random_below(&seed, 300));
        } else if (choice < 30) {
            ring_end_batch(&sides.producer);
        } else if (!write_next(&sides, choice > 100)) {
            ring_write_pause(&sides.producer);
            read_some(&sides, UINT64_MAX);
            REQUIRE_EQUAL(sides.read, sides.written);
            pauses++;
        }
    }
    ring_end_batch(&sides.producer);
    read_some(&sides, UINT64_MAX);
    REQUIRE_EQUAL(sides.read, sides.written);
    REQUIRE(pauses > 0);
    ring_detach(&sides.producer);
    ring_detach(&sides.consumer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(lone_and_batched_messages_arrive_once_whole_and_in_order),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
