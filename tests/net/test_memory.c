/* Each allocation of one side fails in turn, while the other writes to its regions. */
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "owner.h"
#include "pair.h"
#include "support/allocations.h"

enum { TARGETS = 3, BYTES = 128 << 10 };

static atomic_int to_grant = -1;
static atomic_bool starves_the_owner; /* which has the only other thread */

static bool is_refused(void)
{
    return to_grant >= 0 && (gettid() != getpid()) == starves_the_owner && to_grant-- == 0;
}

static weir_status_t write_pattern(weir_connection_t *connection, const weir_region_t *region,
                                   uint64_t seed)
{
    static unsigned char bytes[BYTES];
    fill_pattern(bytes, BYTES, seed, 0);
    weir_rma_piece_t piece = {weir_region_key(region), 0, bytes, BYTES};
    weir_request_t *request;
    weir_status_t status = weir_rma_write(connection, &piece, 1, NULL, &request);
    return status == WEIR_OK ? complete_request(request) : status;
}

/* False if there were fewer allocations. */
static bool write_with_a_failure_at(int allocation)
{
    weir_endpoint_options_t options = test_options();
    options.thread = true;
    weir_endpoint_t *owner = open_endpoint(&options), *writer = open_endpoint(NULL);
    weir_region_t *regions[TARGETS];
    for (size_t i = 0; i < TARGETS; i++)
        REQUIRE_OK(
            weir_region_allocate(owner, BYTES, WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &regions[i]));
    weir_connection_t *connection = dial(writer, owner);
    weir_status_t outcomes[TARGETS];
    to_grant = allocation;
    for (size_t i = 0; i < TARGETS; i++)
        outcomes[i] = write_pattern(connection, regions[i], i);
    bool has_failed = atomic_exchange(&to_grant, -1) < 0;

    weir_endpoint_lock(owner);
    for (size_t i = 0; i < TARGETS; i++) {
        REQUIRE(outcomes[i] != WEIR_OK || has_pattern(weir_region_data(regions[i]), BYTES, i, 0));
        /* A side that is short of memory must not take its living peer for dead. */
        REQUIRE(outcomes[i] == WEIR_OK || outcomes[i] == WEIR_NO_MEMORY ||
                (outcomes[i] == WEIR_PEER_LOST && starves_the_owner));
    }
    weir_endpoint_unlock(owner);
    weir_endpoint_close(writer, 0);
    weir_endpoint_close(owner, 0);
    return has_failed;
}

static void starve_in_turn(bool owner)
{
    starves_the_owner = owner;
    int allocation = 0;
    while (write_with_a_failure_at(allocation))
        allocation++;
    REQUIRE(allocation >= TARGETS);
}

static void a_write_lands_in_its_own_region_whatever_the_owner_lacks(void **state)
{
    (void)state;
    starve_in_turn(true);
}

static void a_writer_that_lacks_memory_says_so(void **state)
{
    (void)state;
    starve_in_turn(false);
}

int main(void)
{
    setenv("WEIR_LOG", "off", 0);
    const struct CMUnitTest tests[] = {
        TEST(a_write_lands_in_its_own_region_whatever_the_owner_lacks),
        TEST(a_writer_that_lacks_memory_says_so),
    };
    return run_on_transport("shm", tests, sizeof tests / sizeof *tests);
}
