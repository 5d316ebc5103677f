/* RMA through the calls of UCX and libfabric. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "net/fabric/port.h"
#include "net/window.h"
#include "pair.h"

enum { SIZE = 3 << 20, RIGHTS = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC };

static unsigned char buffer[SIZE];

static weir_status_t finish(weir_request_t *request)
{
    weir_status_t status = weir_request_wait(request, PATIENCE);
    weir_request_free(request);
    return status;
}

static weir_request_t *start(const pair_t *pair, bool write, weir_region_key_t key, void *local)
{
    weir_request_t *request;
    REQUIRE_OK((write ? weir_rma_write : weir_rma_read)(
        pair->dialled, &(weir_rma_piece_t){key, 0, local, SIZE}, 1, NULL, &request));
    return request;
}

/* A region with a pattern, which the client has read once. */
static weir_region_t *offer(const pair_t *pair, unsigned rights, uint64_t seed)
{
    weir_region_t *region;
    REQUIRE_OK(weir_region_allocate(pair->server, SIZE, rights, &region));
    fill_pattern(weir_region_data(region), SIZE, seed, 0);
    REQUIRE_OK(finish(start(pair, false, weir_region_key(region), buffer)));
    REQUIRE(has_pattern(buffer, SIZE, seed, 0));
    return region;
}

/* The operations that the owner's loop has been asked for. */
static uint64_t questions(const pair_t *pair)
{
    LOCKED(pair->server);
    return pair->accepted->rma.last_asked;
}

static size_t registrations(const pair_t *pair)
{
    LOCKED(pair->server);
    size_t count = 0;
    LIST_EACH (node, &pair->server->ports->exposures)
        count++;
    return count;
}

static void a_region_is_registered_once_and_then_reached_by_the_library(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_region_t *region = offer(&pair, RIGHTS, 1);
    weir_region_key_t key = weir_region_key(region);
    uint64_t *words = weir_region_data(region);
    fill_pattern(buffer, SIZE, 2, 0);
    REQUIRE_OK(finish(start(&pair, true, key, buffer)));
    REQUIRE(has_pattern(words, SIZE, 2, 0));
    REQUIRE_EQUAL(questions(&pair), 1);

    uint64_t before;
    weir_request_t *request;
    words[3] = 40;
    REQUIRE_OK(weir_rma_fetch_add_u64(pair.dialled, key, 24, 2, &before, NULL, &request));
    REQUIRE(finish(request) == WEIR_OK && before == 40);
    REQUIRE_OK(weir_rma_compare_swap_u64(pair.dialled, key, 24, 40, 7, &before, NULL, &request));
    REQUIRE(finish(request) == WEIR_OK && before == 42 && words[3] == 42);
    REQUIRE_OK(weir_rma_compare_swap_u64(pair.dialled, key, 24, 42, 7, &before, NULL, &request));
    REQUIRE(finish(request) == WEIR_OK && before == 42 && words[3] == 7);
    uint32_t half;
    REQUIRE_OK(weir_rma_fetch_add_u32(pair.dialled, key, 24, UINT32_MAX, &half, NULL, &request));
    REQUIRE(finish(request) == WEIR_OK && half == 7 && words[3] == 6);
    REQUIRE_OK(weir_rma_compare_swap_u32(pair.dialled, key, 28, 0, 5, &half, NULL, &request));
    REQUIRE(finish(request) == WEIR_OK && half == 0 && words[3] == 0x500000006);
    REQUIRE_EQUAL(questions(&pair), pair.server->ports->facts.atomics ? 1 : 5 + 1);

    pair.dialled = dial(pair.client, pair.server);
    REQUIRE_OK(finish(start(&pair, false, key, buffer)));
    REQUIRE_EQUAL(registrations(&pair), 1);
    weir_region_free(region);
    AWAIT(registrations(&pair) == 0);
    close_pair(&pair);
}

static void a_held_key_gives_no_more_than_the_region_grants(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_region_t *region = offer(&pair, WEIR_REMOTE_READ, 1);
    weir_region_key_t key = weir_region_key(region);
    memset(buffer, 0, SIZE);
    REQUIRE_STATUS(finish(start(&pair, true, key, buffer)), WEIR_DENIED);
    weir_request_t *request;
    REQUIRE_OK(weir_rma_fetch_add_u64(pair.dialled, key, 0, 1, NULL, NULL, &request));
    REQUIRE_STATUS(finish(request), WEIR_DENIED);
    REQUIRE_OK(
        weir_rma_read(pair.dialled, &(weir_rma_piece_t){key, 1, buffer, SIZE}, 1, NULL, &request));
    REQUIRE_STATUS(finish(request), WEIR_INVALID);
    REQUIRE(has_pattern(weir_region_data(region), SIZE, 1, 0));
    close_pair(&pair);
}

static void a_transfer_that_comes_after_the_free_fails_alone(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    for (int write = 0; write < 2; write++) {
        weir_region_t *region = offer(&pair, RIGHTS, 1);
        weir_endpoint_lock(pair.server);
        weir_request_t *request = start(&pair, write, weir_region_key(region), buffer);
        weir_region_free(region);
        weir_endpoint_unlock(pair.server);
        REQUIRE_ERROR(finish(request), WEIR_NOT_FOUND, "freed");
    }
    offer(&pair, RIGHTS, 2);
    AWAIT(registrations(&pair) == 1);
    close_pair(&pair);
}

static void a_cancelled_transfer_leaves_its_buffer_while_the_library_goes_on(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_region_key_t key = weir_region_key(offer(&pair, RIGHTS, 1));
    for (int write = 0; write < 2; write++) {
        void *local = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        weir_endpoint_lock(pair.server);
        weir_request_t *request = start(&pair, write, key, local);
        weir_request_cancel(request);
        REQUIRE_STATUS(finish(request), WEIR_CANCELLED);
        REQUIRE(mprotect(local, SIZE, PROT_NONE) == 0);
        weir_endpoint_unlock(pair.server);

        fill_pattern(buffer, SIZE, 3, 0);
        REQUIRE_OK(weir_rma_write(pair.dialled, &(weir_rma_piece_t){key, 0, buffer, SIZE}, 1,
                                  WEIR_REQUEST(.fence = true), &request));
        REQUIRE_OK(finish(request));
        REQUIRE_OK(finish(start(&pair, false, key, buffer)));
        REQUIRE(has_pattern(buffer, SIZE, 3, 0));
    }
    close_pair(&pair);
}

static void a_window_in_use_is_not_given_to_another_key(void **state)
{
    (void)state;
    pair_t pair = open_pair(NULL, NULL);
    weir_region_key_t first = weir_region_key(offer(&pair, RIGHTS, 1));
    weir_region_t *region;
    for (int i = 1; i < WINDOWS; i++)
        REQUIRE_OK(weir_region_register(pair.server, buffer, 1, 0, &region));
    REQUIRE_OK(weir_region_allocate(pair.server, SIZE, RIGHTS, &region));
    REQUIRE_EQUAL(weir_region_key(region) % WINDOWS, first % WINDOWS);
    fill_pattern(weir_region_data(region), SIZE, 2, 0);

    void *other = malloc(SIZE);
    memset(buffer, 0, SIZE);
    weir_endpoint_lock(pair.client);
    weir_request_t *requests[] = {start(&pair, false, first, buffer),
                                  start(&pair, false, weir_region_key(region), other)};
    weir_endpoint_unlock(pair.client);
    REQUIRE_OK(weir_request_wait_all(requests, 2, PATIENCE));
    REQUIRE(has_pattern(buffer, SIZE, 1, 0) && has_pattern(other, SIZE, 2, 0));
    free(other);
    close_pair(&pair);
}

int main(void)
{
    setenv("WEIR_UCX_RMA", "always", 1);
    const struct CMUnitTest tests[] = {
        TEST(a_region_is_registered_once_and_then_reached_by_the_library),
        TEST(a_held_key_gives_no_more_than_the_region_grants),
        TEST(a_transfer_that_comes_after_the_free_fails_alone),
        TEST(a_cancelled_transfer_leaves_its_buffer_while_the_library_goes_on),
        TEST(a_window_in_use_is_not_given_to_another_key),
    };
    return run_on_transport("ucx", tests, COUNT_OF(tests)) +
           run_on_transport("ofi", tests, COUNT_OF(tests));
}
