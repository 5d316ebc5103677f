/* Regions, mappings and remote memory access, on every transport. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "owner.h"
#include "pair.h"

static size_t random_pieces(client_t *client, uint64_t *seed, int regions, weir_rma_piece_t *pieces,
                            int *which)
{
    static const uint64_t scales[] = {2, 300, 70000, 3 * MEBIBYTE};
    size_t count = random_below(seed, 12);
    for (size_t i = 0, used = 0; i < count; used += pieces[i++].size) {
        uint64_t size = random_below(seed, scales[random_below(seed, 4)]);
        which[i] = (int)random_below(seed, (uint64_t)regions);
        pieces[i] = (weir_rma_piece_t){client->keys[which[i]], random_below(seed, SIZE - size + 1),
                                       client->buffer + used, size};
    }
    return count;
}

static void random_reads_and_writes_match_a_model(void **state)
{
    (void)state;
    client_t client = client_start();
    unsigned char *model[FILE_REGION + 1];
    for (int i = 0; i <= FILE_REGION; i++)
        fill_pattern(model[i] = malloc(SIZE), SIZE, (uint64_t)i, 0);
    uint64_t seed = 5;
    for (uint64_t round = 0; round < 80; round++) {
        bool writing = random_below(&seed, 2);
        weir_rma_piece_t pieces[12];
        int which[12];
        size_t count = random_pieces(&client, &seed, FILE_REGION + !writing, pieces, which);
        for (size_t i = 0; writing && i < count; i++) {
            fill_pattern(pieces[i].local, pieces[i].size, round, i);
            memcpy(model[which[i]] + pieces[i].offset, pieces[i].local, pieces[i].size);
        }
        weir_request_t *request;
        REQUIRE_OK((writing ? weir_rma_write : weir_rma_read)(client.connection, pieces, count,
                                                              NULL, &request));
        REQUIRE_OK(complete_request(request));
        for (size_t i = 0; !writing && i < count; i++)
            REQUIRE(!memcmp(pieces[i].local, model[which[i]] + pieces[i].offset, pieces[i].size));
    }
    for (int i = 0; i <= FILE_REGION; i++)
        free(model[i]);
    client_finish(&client);
}

static void one_read_takes_a_hundred_thousand_pieces(void **state)
{
    (void)state;
    enum { COUNT = 100000, EACH = 24 };
    client_t client = client_start();
    weir_rma_piece_t *pieces = malloc(COUNT * sizeof *pieces);
    for (size_t i = 0; i < COUNT; i++)
        pieces[i] = (weir_rma_piece_t){client.keys[i % 3], i * 61, client.buffer + i * EACH, EACH};
    weir_request_t *request;
    REQUIRE_OK(weir_rma_read(client.connection, pieces, COUNT, NULL, &request));
    free(pieces);
    REQUIRE_OK(complete_request(request));
    for (size_t i = 0; i < COUNT; i++)
        REQUIRE(has_pattern(client.buffer + i * EACH, EACH, i % 3, i * 61));
    client_finish(&client);
}

static void a_peer_reaches_only_what_was_granted(void **state)
{
    (void)state;
    client_t client = client_start();
    REQUIRE_ERROR(transfer_region(&client, weir_rma_read, ALLOCATED, SIZE, 1), WEIR_INVALID,
                  "outside");
    REQUIRE_STATUS(transfer_region(&client, weir_rma_read, REGISTERED, UINT64_MAX, 2),
                   WEIR_INVALID);
    REQUIRE_STATUS(transfer_region(&client, weir_rma_write, REGISTERED, 1, SIZE), WEIR_INVALID);
    REQUIRE_ERROR(transfer_region(&client, weir_rma_write, READ_ONLY, 0, SIZE), WEIR_DENIED,
                  "writing");
    REQUIRE_STATUS(transfer_region(&client, weir_rma_write, FILE_REGION, 0, 1), WEIR_DENIED);
    REQUIRE_ERROR(transfer_region(&client, weir_rma_read, WRITE_ONLY, 0, 1), WEIR_DENIED,
                  "reading");
    client.keys[WRITE_ONLY] ^= (uint64_t)1 << 40;
    REQUIRE_STATUS(transfer_region(&client, weir_rma_write, WRITE_ONLY, 0, 1), WEIR_NOT_FOUND);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, REGISTERED, 0, SIZE));
    assert_true(has_pattern(client.buffer, SIZE, REGISTERED, 0));
    REQUIRE_OK(transfer_region(&client, weir_rma_read, SPARSE, SPARSE_SIZE - 4096, 4096));
    assert_true(has_pattern(client.buffer, 4096, SPARSE, 0));
    command_owner(&client, "free");
    for (int region = 0; region <= FILE_REGION; region++)
        REQUIRE_STATUS(transfer_region(&client, weir_rma_read, region, 0, 1), WEIR_NOT_FOUND);
    client_finish(&client);
}

static void a_file_is_readable_as_it_grows(void **state)
{
    (void)state;
    client_t client = client_start();
    REQUIRE_STATUS(transfer_region(&client, weir_rma_read, FILE_REGION, 100, SIZE), WEIR_INVALID);
    command_owner(&client, "grow");
    REQUIRE_OK(transfer_region(&client, weir_rma_read, FILE_REGION, 100, SIZE));
    assert_true(has_pattern(client.buffer, SIZE, FILE_REGION, 100));
    client_finish(&client);
}

static weir_status_t map(client_t *client, int region, weir_bytes_t *mapping)
{
    weir_request_t *request;
    REQUIRE_OK(weir_map(client->connection, client->keys[region], NULL, &request));
    weir_request_wait(request, PATIENCE);
    weir_status_t status = weir_request_mapping(request, mapping);
    weir_request_free(request);
    return status;
}

static void a_mapping_is_read_only_and_outlives_its_owner(void **state)
{
    (void)state;
    client_t client = client_start();
    if (!weir_connection_can_map(client.connection)) {
        REQUIRE_STATUS(weir_map(client.connection, client.keys[0], NULL, NULL), WEIR_UNSUPPORTED);
        client_finish(&client);
        return;
    }
    weir_bytes_t mapping;
    REQUIRE_STATUS(map(&client, REGISTERED, &mapping), WEIR_UNSUPPORTED);
    REQUIRE_STATUS(map(&client, WRITE_ONLY, &mapping), WEIR_DENIED);
    for (int i = 0; i < 150; i++) /* nobody takes these */
        REQUIRE_OK(weir_map(client.connection, client.keys[READ_ONLY], NULL, NULL));
    REQUIRE_OK(map(&client, ALLOCATED, &mapping));
    assert_int_equal(mapping_count("weir-region"), 1);
    assert_int_equal(mapping.size, SIZE);
    assert_int_equal(mprotect((void *)mapping.data, SIZE, PROT_READ | PROT_WRITE), -1);
    command_owner(&client, "free");
    kill_owner(&client);
    client_finish(&client);
    assert_true(has_pattern(mapping.data, SIZE, ALLOCATED, 0));
    weir_unmap(mapping);
}

static void discarding_frees_whole_pages_only(void **state)
{
    (void)state;
    client_t client = client_start();
    uint64_t before = process_memory(client.owner.pid, "RssShmem");
    command_owner(&client, "discard");
    assert_true(process_memory(client.owner.pid, "RssShmem") < before - MEBIBYTE / 2);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, ALLOCATED, 0, SIZE));
    assert_true(has_pattern(client.buffer, MEBIBYTE, ALLOCATED, 0));
    assert_memory_equal(client.buffer + MEBIBYTE, client.buffer + SIZE, MEBIBYTE); /* zeros */
    assert_true(has_pattern(client.buffer + 2 * MEBIBYTE, MEBIBYTE, ALLOCATED, 2 * MEBIBYTE));
    client_finish(&client);
}

static void atomics_count_exactly(void **state)
{
    (void)state;
    enum { COUNT = 300 };
    client_t client = client_start();
    weir_connection_t *connections[] = {client.connection, connect_to_contact(client.endpoint)};
    weir_region_key_t key = client.keys[SPARSE];
    weir_request_t *requests[COUNT];
    uint64_t before[COUNT];
    for (int i = 0; i < COUNT; i++)
        REQUIRE_OK(
            weir_rma_fetch_add_u64(connections[i % 2], key, 8, 3, &before[i], NULL, &requests[i]));
    REQUIRE_OK(weir_request_wait_all(requests, COUNT, PATIENCE));
    bool seen[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        REQUIRE(before[i] % 3 == 0 && before[i] / 3 < COUNT && !seen[before[i] / 3]);
        seen[before[i] / 3] = true;
    }
    const uint64_t swaps[][3] = {{1, 2, 3 * COUNT}, {3 * COUNT, 9, 3 * COUNT}, {0, 0, 9}};
    for (int i = 0; i < 3; i++) {
        REQUIRE_OK(weir_rma_compare_swap_u64(client.connection, key, 8, swaps[i][0], swaps[i][1],
                                             before, NULL, requests));
        REQUIRE_OK(complete_request(requests[0]));
        assert_int_equal(before[0], swaps[i][2]);
    }
    REQUIRE_OK(weir_rma_fetch_add_u64(client.connection, key, 4, 1, NULL, NULL, requests));
    REQUIRE_ERROR(complete_request(requests[0]), WEIR_INVALID, "aligned");
    REQUIRE_OK(weir_rma_fetch_add_u64(client.connection, client.keys[WRITE_ONLY], 0, 1, NULL, NULL,
                                      requests));
    REQUIRE_STATUS(complete_request(requests[0]), WEIR_DENIED);
    client_finish(&client);
}

static weir_status_t add_u32(const client_t *client, int region, uint64_t offset, uint32_t addend,
                             uint32_t *before)
{
    weir_request_t *request;
    REQUIRE_OK(weir_rma_fetch_add_u32(client->connection, client->keys[region], offset, addend,
                                      before, NULL, &request));
    return complete_request(request);
}

static weir_status_t swap_u32(const client_t *client, int region, uint64_t offset,
                              uint32_t expected, uint32_t desired, uint32_t *before)
{
    weir_request_t *request;
    REQUIRE_OK(weir_rma_compare_swap_u32(client->connection, client->keys[region], offset, expected,
                                         desired, before, NULL, &request));
    return complete_request(request);
}

/* On one of the region's last four words, between a write and a read of them all. */
static void exercise_word(client_t *client, int region, size_t index)
{
    uint32_t words[] = {0xa1a2a3a4, 0xb1b2b3b4, 0xc1c2c3c4, 0xd1d2d3d4};
    const uint64_t start = SIZE - sizeof words;
    const uint64_t offset = start + index * sizeof *words;
    words[index] = UINT32_MAX - 1;
    memcpy(client->buffer, words, sizeof words);
    REQUIRE_OK(transfer_region(client, weir_rma_write, region, start, sizeof words));

    uint32_t before[] = {0, 77};
    REQUIRE_OK(add_u32(client, region, offset, 5, before));
    REQUIRE_EQUAL(before[0], UINT32_MAX - 1);
    REQUIRE_OK(swap_u32(client, region, offset, 0x80000003, 9, before));
    REQUIRE_EQUAL(before[0], 3);
    REQUIRE_OK(swap_u32(client, region, offset, 3, 0xf0000000, before));
    REQUIRE_EQUAL(before[0], 3);
    REQUIRE_OK(add_u32(client, region, offset, (uint32_t)-1, NULL));
    REQUIRE_EQUAL(before[1], 77);

    words[index] = 0xefffffff;
    REQUIRE_OK(transfer_region(client, weir_rma_read, region, start, sizeof words));
    assert_memory_equal(client->buffer, words, sizeof words);
}

/* Where there are windows, the second use of a key asks for one, which later uses go through. */
static void a_32_bit_atomic_keeps_to_its_word(void **state)
{
    (void)state;
    client_t client = client_start();
    for (int region = ALLOCATED; region <= REGISTERED; region++) {
        for (size_t index = 0; index < 4; index++)
            exercise_word(&client, region, index);
        for (uint64_t offset = 1; offset < 4; offset++)
            REQUIRE_ERROR(add_u32(&client, region, offset, 1, NULL), WEIR_INVALID, "aligned to 4");
        const uint64_t outside[] = {SIZE - 3, SIZE, UINT64_MAX - 3};
        for (size_t i = 0; i < 3; i++)
            REQUIRE_ERROR(swap_u32(&client, region, outside[i], 0, 1, NULL), WEIR_INVALID,
                          "outside");
        weir_request_t *request;
        REQUIRE_OK(weir_rma_fetch_add_u64(client.connection, client.keys[region], 4, 1, NULL, NULL,
                                          &request));
        REQUIRE_ERROR(complete_request(request), WEIR_INVALID, "aligned to 8");
    }
    uint32_t before = 77;
    for (int use = 0; use < 3; use++)
        for (int region = FILE_REGION; region <= WRITE_ONLY; region++)
            REQUIRE_STATUS(add_u32(&client, region, 0, 1, &before), WEIR_DENIED);
    command_owner(&client, "free");
    REQUIRE_STATUS(add_u32(&client, ALLOCATED, 0, 1, &before), WEIR_NOT_FOUND);
    REQUIRE_EQUAL(before, 77);
    client_finish(&client);
}

static void a_fence_and_a_completion_message_follow_the_data(void **state)
{
    (void)state;
    client_t client = client_start();
    fill_pattern(client.buffer, SIZE, 77, 0);
    weir_rma_piece_t piece = {client.keys[REGISTERED], 0, client.buffer, SIZE};
    REQUIRE_OK(
        weir_rma_write(client.connection, &piece, 1, WEIR_REQUEST(.message = {"whole", 5}), NULL));
    /* Without the fence, this would overtake the data of the write. */
    uint64_t last;
    weir_request_t *request;
    REQUIRE_OK(weir_rma_fetch_add_u64(client.connection, piece.key, SIZE - 8, 0, &last,
                                      WEIR_REQUEST(.fence = true), &request));
    REQUIRE_OK(complete_request(request));
    assert_true(has_pattern(&last, 8, 77, SIZE - 8));
    assert_string_equal(next_line(&client.owner), "whole 1");
    client_finish(&client);
}

static void a_cancelled_transfer_leaves_its_buffer_alone(void **state)
{
    (void)state;
    client_t client = client_start();
    /* A later access faults, and the connection must stay in step all the same. */
    unsigned char *own_buffer = client.buffer;
    for (int writing = 0; writing < 2; writing++) {
        client.buffer =
            mmap(NULL, BULK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (writing)
            signal_child(&client.owner, SIGSTOP);
        weir_request_t *request = writing ? start_bulk(&client, weir_rma_write, REGISTERED)
                                          : start_partial_read(&client, REGISTERED);
        weir_request_cancel(request);
        assert_int_equal(mprotect(client.buffer, BULK_SIZE, PROT_NONE), 0);
        REQUIRE_STATUS(complete_request(request), WEIR_CANCELLED);
        signal_child(&client.owner, SIGCONT);
        client.buffer = own_buffer;
        REQUIRE_OK(transfer_region(&client, weir_rma_read, FILE_REGION, 0, SIZE));
        assert_true(has_pattern(client.buffer, SIZE, FILE_REGION, 0));
    }
    client_finish(&client);
}

static void freeing_a_region_fails_the_transfer_that_needs_it(void **state)
{
    (void)state;
    for (int region = 0; region <= FILE_REGION; region++) {
        client_t client = client_start(), other = client;
        /* A wait on the reader's own endpoint could finish a read that needs no owner. */
        other.endpoint = open_endpoint(NULL);
        other.connection = connect_to_contact(other.endpoint);
        weir_request_t *request = start_partial_read(&client, region);
        command_owner(&other, "free");
        REQUIRE_ERROR(complete_request(request), WEIR_NOT_FOUND, "freed");
        REQUIRE_OK(weir_connection_status(client.connection));
        weir_endpoint_close(other.endpoint, PATIENCE);
        client_finish(&client);
    }
}

static void an_owner_killed_mid_transfer_fails_it(void **state)
{
    (void)state;
    client_t client = client_start();
    weir_request_t *read = start_partial_read(&client, REGISTERED);
    weir_request_t *write = start_bulk(&client, weir_rma_write, REGISTERED);
    kill_owner(&client);
    REQUIRE_STATUS(complete_request(read), WEIR_PEER_LOST);
    REQUIRE_STATUS(complete_request(write), WEIR_PEER_LOST);
    client_finish(&client);
}

static void readers_that_vanish_raise_no_signal_in_the_owner(void **state)
{
    (void)state;
    client_t client = client_start();
    for (int round = 0; round < 12; round++) {
        weir_request_free(start_partial_read(&client, round % 2 ? FILE_REGION : REGISTERED));
        weir_connection_abort(client.connection);
        client.connection = connect_to_contact(client.endpoint);
    }
    client_finish(&client);
}

static void an_abort_purges_one_connection_and_a_new_one_resumes(void **state)
{
    (void)state;
    client_t client = client_start();
    weir_connection_t *other = connect_to_contact(client.endpoint);
    unsigned char *own_buffer = client.buffer;
    void *lent = mmap(NULL, BULK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    client.buffer = lent;
    weir_request_t *purged[4] = {start_partial_read(&client, FILE_REGION)};
    signal_child(&client.owner, SIGSTOP);
    purged[1] = start_bulk(&client, weir_rma_write, REGISTERED);
    REQUIRE_OK(weir_rma_fetch_add_u64(client.connection, client.keys[SPARSE], 0, 1, lent,
                                      WEIR_REQUEST(.fence = true), &purged[2]));
    weir_endpoint_lock(client.endpoint);
    REQUIRE_OK(weir_rpc_start(client.connection, "keys", lent, 4 * SIZE, NULL, &purged[3]));
    weir_endpoint_unlock(client.endpoint);
    weir_request_t *spared;
    REQUIRE_OK(weir_rpc_start(other, "keys", "", 0, NULL, &spared));

    /* None of this needs the owner, which is still stopped. */
    size_t heap = heap_in_use();
    weir_connection_abort(client.connection);
    assert_int_equal(mprotect(lent, BULK_SIZE, PROT_NONE), 0);
    for (size_t i = 0; i < 4; i++) {
        REQUIRE_STATUS(weir_request_status(purged[i]), WEIR_CANCELLED);
        weir_request_free(purged[i]);
    }
    REQUIRE_STATUS(weir_request_wait(spared, 0), WEIR_TIMEOUT);
    REQUIRE_EQUAL(connection_count(client.endpoint), 1);
    if (memory_is_measurable())
        REQUIRE_AT_MOST(heap_in_use(), heap - 2 * SIZE);

    signal_child(&client.owner, SIGCONT);
    REQUIRE_OK(complete_request(spared));
    client.buffer = own_buffer;
    client.connection = connect_to_contact(client.endpoint);
    REQUIRE_OK(transfer_region(&client, weir_rma_read, FILE_REGION, 0, SIZE));
    assert_true(has_pattern(client.buffer, SIZE, FILE_REGION, 0));
    uint32_t added;
    REQUIRE_OK(add_u32(&client, SPARSE, 0, 0, &added));
    REQUIRE_EQUAL(added, 0); /* what had not left is not sent again */
    client_finish(&client);
    munmap(lent, BULK_SIZE);
}

static void a_transfer_may_outlast_the_timeout(void **state)
{
    (void)state;
    client_t client = client_start_with_timeout(1);
    weir_request_t *request = start_bulk(&client, weir_rma_read, REGISTERED);
    /* Pauses make a slow link of it, for twice the timeout. */
    for (int pass = 0; pass < 10; pass++) {
        REQUIRE_STATUS(weir_request_wait(request, 0), WEIR_TIMEOUT);
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    }
    REQUIRE_OK(complete_request(request));
    client_finish(&client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_reads_and_writes_match_a_model),
        TEST(one_read_takes_a_hundred_thousand_pieces),
        TEST(a_peer_reaches_only_what_was_granted),
        TEST(a_file_is_readable_as_it_grows),
        TEST(a_mapping_is_read_only_and_outlives_its_owner),
        TEST(discarding_frees_whole_pages_only),
        TEST(atomics_count_exactly),
        TEST(a_32_bit_atomic_keeps_to_its_word),
        TEST(a_fence_and_a_completion_message_follow_the_data),
        TEST(a_cancelled_transfer_leaves_its_buffer_alone),
        TEST(freeing_a_region_fails_the_transfer_that_needs_it),
        TEST(an_owner_killed_mid_transfer_fails_it),
        TEST(readers_that_vanish_raise_no_signal_in_the_owner),
        TEST(an_abort_purges_one_connection_and_a_new_one_resumes),
        TEST(a_transfer_may_outlast_the_timeout),
    };
    return run_on_each_transport(tests, sizeof tests / sizeof *tests);
}
