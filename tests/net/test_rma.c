/* Regions, mappings and remote memory access, on every transport. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "peers.h"

enum { MEBIBYTE = 1 << 20, SIZE = 6 * MEBIBYTE, BULK_SIZE = 48 * MEBIBYTE };
enum { ALLOCATED, REGISTERED, FILE_REGION, READ_ONLY, WRITE_ONLY, SPARSE, REGIONS };

#define SPARSE_SIZE ((uint64_t)5 << 30)
#define ALL_RIGHTS (WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC)

typedef struct owner {
    weir_region_t *regions[REGIONS];
    void *memory;
    int file;
} owner_t;

static weir_status_t give_keys(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    const owner_t *owner = context;
    weir_region_key_t keys[REGIONS];
    for (int i = 0; i < REGIONS; i++)
        keys[i] = weir_region_key(owner->regions[i]);
    return weir_reply(call, keys, sizeof keys);
}

static weir_status_t free_regions(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    owner_t *owner = context;
    for (int i = 0; i < REGIONS; i++)
        weir_region_free(owner->regions[i]);
    REQUIRE(munmap(owner->memory, SIZE) == 0);
    return WEIR_OK;
}

static weir_status_t discard(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    owner_t *owner = context;
    REQUIRE_STATUS(weir_region_discard(owner->regions[REGISTERED], 0, SIZE), WEIR_INVALID);
    REQUIRE_STATUS(weir_region_discard(owner->regions[ALLOCATED], 1, SIZE), WEIR_INVALID);
    return weir_region_discard(owner->regions[ALLOCATED], MEBIBYTE - 1, MEBIBYTE + 2);
}

static void append_to_file(int file, uint64_t offset)
{
    void *bytes = malloc(SIZE);
    fill_pattern(bytes, SIZE, FILE_REGION, offset);
    REQUIRE(write(file, bytes, SIZE) == SIZE);
    free(bytes);
}

static weir_status_t grow_file(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)call, (void)arguments;
    append_to_file(((owner_t *)context)->file, SIZE);
    return WEIR_OK;
}

/* A completion message must find the write's bytes in place. */
static void check_written(const weir_event_t *event, void *context)
{
    const owner_t *owner = context;
    if (event->kind == WEIR_EVENT_MESSAGE)
        tell_parent("%.*s %d", (int)event->data.size, (const char *)event->data.data,
                    has_pattern(owner->memory, SIZE, 77, 0));
}

static void make_regions(weir_endpoint_t *endpoint, owner_t *owner)
{
    weir_region_t **regions = owner->regions;
    owner->memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    owner->file = open("spill", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE_OK(weir_region_allocate(endpoint, SIZE, ALL_RIGHTS, &regions[ALLOCATED]));
    REQUIRE_OK(weir_region_register(endpoint, owner->memory, SIZE, ALL_RIGHTS, &regions[REGISTERED]));
    REQUIRE_OK(weir_region_register_file(endpoint, owner->file, &regions[FILE_REGION]));
    REQUIRE_OK(weir_region_allocate(endpoint, SIZE, WEIR_REMOTE_READ, &regions[READ_ONLY]));
    REQUIRE_OK(weir_region_allocate(endpoint, SIZE, WEIR_REMOTE_WRITE, &regions[WRITE_ONLY]));
    REQUIRE_OK(weir_region_allocate(endpoint, SPARSE_SIZE, ALL_RIGHTS, &regions[SPARSE]));
    fill_pattern(weir_region_data(regions[ALLOCATED]), SIZE, ALLOCATED, 0);
    fill_pattern(owner->memory, SIZE, REGISTERED, 0);
    fill_pattern((char *)weir_region_data(regions[SPARSE]) + SPARSE_SIZE - 4096, 4096, SPARSE, 0);
    append_to_file(owner->file, 0);
}

static void own(void *timeout)
{
    owner_t owner;
    weir_endpoint_options_t options = test_options();
    options.timeout = *(double *)timeout;
    options.on_event = check_written;
    options.context = &owner;
    signal(SIGPIPE, SIG_DFL);
    weir_endpoint_t *endpoint = open_endpoint(&options);
    weir_endpoint_lock(endpoint);
    make_regions(endpoint, &owner);
    REQUIRE_OK(weir_rpc_register(endpoint, "keys", give_keys, &owner));
    REQUIRE_OK(weir_rpc_register(endpoint, "free", free_regions, &owner));
    REQUIRE_OK(weir_rpc_register(endpoint, "discard", discard, &owner));
    REQUIRE_OK(weir_rpc_register(endpoint, "grow", grow_file, &owner));
    weir_endpoint_unlock(endpoint);
    announce(endpoint);
    await_parent("stop");
    weir_endpoint_close(endpoint, PATIENCE);
}

/* It has no thread, so transfers advance only while the test waits. */
typedef struct client {
    child_t owner;
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    weir_region_key_t keys[REGIONS];
    unsigned char *buffer; /* of BULK_SIZE */
} client_t;

static client_t start_with_timeout(double timeout)
{
    client_t client = {.owner = spawn_server(own, &timeout), .buffer = calloc(1, BULK_SIZE)};
    weir_endpoint_options_t options = test_options();
    options.thread = false;
    options.timeout = timeout;
    client.endpoint = open_endpoint(&options);
    client.connection = connect_to_contact(client.endpoint);
    weir_buffer_t reply = {0};
    REQUIRE_OK(weir_rpc_call(client.connection, "keys", NULL, 0, PATIENCE, &reply));
    memcpy(client.keys, reply.data, sizeof client.keys);
    weir_buffer_free(&reply);
    return client;
}

static client_t start(void)
{
    return start_with_timeout(PATIENCE);
}

static void finish(client_t *client)
{
    weir_endpoint_close(client->endpoint, PATIENCE);
    free(client->buffer);
    if (client->owner.pid > 0) {
        tell_child(&client->owner, "stop");
        join_child(&client->owner);
    }
}

static void kill_owner(client_t *client)
{
    signal_child(&client->owner, SIGKILL);
    client->owner.pid = 0;
}

static void command(client_t *client, const char *name)
{
    REQUIRE_OK(weir_rpc_call(client->connection, name, NULL, 0, PATIENCE, NULL));
}

static weir_status_t complete(weir_request_t *request)
{
    weir_status_t status = weir_request_wait(request, 4 * PATIENCE);
    weir_request_free(request);
    return status;
}

typedef weir_status_t transfer_fn(weir_connection_t *, const weir_rma_piece_t *, size_t,
                                  const weir_request_options_t *, weir_request_t **);

static weir_status_t transfer(client_t *client, transfer_fn *move, int region, uint64_t offset,
                              uint64_t size)
{
    weir_request_t *request;
    weir_rma_piece_t piece = {client->keys[region], offset, client->buffer, size};
    REQUIRE_OK(move(client->connection, &piece, 1, NULL, &request));
    return complete(request);
}

/* Moves a region many times over, far more than the sockets hold. */
static weir_request_t *start_bulk(client_t *client, transfer_fn *move, int region)
{
    weir_rma_piece_t pieces[BULK_SIZE / SIZE];
    for (size_t i = 0; i < BULK_SIZE / SIZE; i++)
        pieces[i] = (weir_rma_piece_t){client->keys[region], 0, client->buffer + i * SIZE, SIZE};
    weir_request_t *request;
    REQUIRE_OK(move(client->connection, pieces, BULK_SIZE / SIZE, NULL, &request));
    return request;
}

static bool bytes_have_arrived(void *buffer)
{
    return memcmp(buffer, (char[64]){0}, 64) != 0;
}

static weir_request_t *start_partial_read(client_t *client, int region)
{
    memset(client->buffer, 0, 64);
    weir_request_t *request = start_bulk(client, weir_rma_read, region);
    REQUIRE_OK(weir_endpoint_wait(client->endpoint, bytes_have_arrived, client->buffer, PATIENCE));
    assert_false(weir_request_done(request));
    return request;
}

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
    client_t client = start();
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
        REQUIRE_OK((writing ? weir_rma_write : weir_rma_read)(client.connection, pieces, count, NULL,
                                                              &request));
        REQUIRE_OK(complete(request));
        for (size_t i = 0; !writing && i < count; i++)
            REQUIRE(!memcmp(pieces[i].local, model[which[i]] + pieces[i].offset, pieces[i].size));
    }
    for (int i = 0; i <= FILE_REGION; i++)
        free(model[i]);
    finish(&client);
}

static void one_read_takes_a_hundred_thousand_pieces(void **state)
{
    (void)state;
    enum { COUNT = 100000, EACH = 24 };
    client_t client = start();
    weir_rma_piece_t *pieces = malloc(COUNT * sizeof *pieces);
    for (size_t i = 0; i < COUNT; i++)
        pieces[i] = (weir_rma_piece_t){client.keys[i % 3], i * 61, client.buffer + i * EACH, EACH};
    weir_request_t *request;
    REQUIRE_OK(weir_rma_read(client.connection, pieces, COUNT, NULL, &request));
    free(pieces);
    REQUIRE_OK(complete(request));
    for (size_t i = 0; i < COUNT; i++)
        REQUIRE(has_pattern(client.buffer + i * EACH, EACH, i % 3, i * 61));
    finish(&client);
}

static void a_peer_reaches_only_what_was_granted(void **state)
{
    (void)state;
    client_t client = start();
    REQUIRE_ERROR(transfer(&client, weir_rma_read, ALLOCATED, SIZE, 1), WEIR_INVALID, "outside");
    REQUIRE_STATUS(transfer(&client, weir_rma_read, REGISTERED, UINT64_MAX, 2), WEIR_INVALID);
    REQUIRE_STATUS(transfer(&client, weir_rma_write, REGISTERED, 1, SIZE), WEIR_INVALID);
    REQUIRE_ERROR(transfer(&client, weir_rma_write, READ_ONLY, 0, SIZE), WEIR_DENIED, "writing");
    REQUIRE_STATUS(transfer(&client, weir_rma_write, FILE_REGION, 0, 1), WEIR_DENIED);
    REQUIRE_ERROR(transfer(&client, weir_rma_read, WRITE_ONLY, 0, 1), WEIR_DENIED, "reading");
    client.keys[WRITE_ONLY] ^= (uint64_t)1 << 40;
    REQUIRE_STATUS(transfer(&client, weir_rma_write, WRITE_ONLY, 0, 1), WEIR_NOT_FOUND);
    REQUIRE_OK(transfer(&client, weir_rma_read, REGISTERED, 0, SIZE));
    assert_true(has_pattern(client.buffer, SIZE, REGISTERED, 0));
    REQUIRE_OK(transfer(&client, weir_rma_read, SPARSE, SPARSE_SIZE - 4096, 4096));
    assert_true(has_pattern(client.buffer, 4096, SPARSE, 0));
    command(&client, "free");
    for (int region = 0; region <= FILE_REGION; region++)
        REQUIRE_STATUS(transfer(&client, weir_rma_read, region, 0, 1), WEIR_NOT_FOUND);
    finish(&client);
}

static void a_file_is_readable_as_it_grows(void **state)
{
    (void)state;
    client_t client = start();
    REQUIRE_STATUS(transfer(&client, weir_rma_read, FILE_REGION, 100, SIZE), WEIR_INVALID);
    command(&client, "grow");
    REQUIRE_OK(transfer(&client, weir_rma_read, FILE_REGION, 100, SIZE));
    assert_true(has_pattern(client.buffer, SIZE, FILE_REGION, 100));
    finish(&client);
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
    client_t client = start();
    if (!weir_connection_can_map(client.connection)) {
        REQUIRE_STATUS(weir_map(client.connection, client.keys[0], NULL, NULL), WEIR_UNSUPPORTED);
        finish(&client);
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
    command(&client, "free");
    kill_owner(&client);
    finish(&client);
    assert_true(has_pattern(mapping.data, SIZE, ALLOCATED, 0));
    weir_unmap(mapping);
}

static void discarding_frees_whole_pages_only(void **state)
{
    (void)state;
    client_t client = start();
    uint64_t before = process_memory(client.owner.pid, "RssShmem");
    command(&client, "discard");
    assert_true(process_memory(client.owner.pid, "RssShmem") < before - MEBIBYTE / 2);
    REQUIRE_OK(transfer(&client, weir_rma_read, ALLOCATED, 0, SIZE));
    assert_true(has_pattern(client.buffer, MEBIBYTE, ALLOCATED, 0));
    assert_memory_equal(client.buffer + MEBIBYTE, client.buffer + SIZE, MEBIBYTE); /* zeros */
    assert_true(has_pattern(client.buffer + 2 * MEBIBYTE, MEBIBYTE, ALLOCATED, 2 * MEBIBYTE));
    finish(&client);
}

static void atomics_count_exactly(void **state)
{
    (void)state;
    enum { COUNT = 300 };
    client_t client = start();
    weir_connection_t *connections[] = {client.connection, connect_to_contact(client.endpoint)};
    weir_region_key_t key = client.keys[SPARSE];
    weir_request_t *requests[COUNT];
    uint64_t before[COUNT];
    for (int i = 0; i < COUNT; i++)
        REQUIRE_OK(weir_rma_fetch_add(connections[i % 2], key, 8, 3, &before[i], NULL, &requests[i]));
    REQUIRE_OK(weir_request_wait_all(requests, COUNT, PATIENCE));
    bool seen[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        REQUIRE(before[i] % 3 == 0 && before[i] / 3 < COUNT && !seen[before[i] / 3]);
        seen[before[i] / 3] = true;
    }
    const uint64_t swaps[][3] = {{1, 2, 3 * COUNT}, {3 * COUNT, 9, 3 * COUNT}, {0, 0, 9}};
    for (int i = 0; i < 3; i++) {
        REQUIRE_OK(weir_rma_compare_swap(client.connection, key, 8, swaps[i][0], swaps[i][1], before,
                                         NULL, requests));
        REQUIRE_OK(complete(requests[0]));
        assert_int_equal(before[0], swaps[i][2]);
    }
    REQUIRE_OK(weir_rma_fetch_add(client.connection, key, 4, 1, NULL, NULL, requests));
    REQUIRE_ERROR(complete(requests[0]), WEIR_INVALID, "aligned");
    REQUIRE_OK(weir_rma_fetch_add(client.connection, client.keys[WRITE_ONLY], 0, 1, NULL, NULL, requests));
    REQUIRE_STATUS(complete(requests[0]), WEIR_DENIED);
    finish(&client);
}

static void a_fence_and_a_completion_message_follow_the_data(void **state)
{
    (void)state;
    client_t client = start();
    fill_pattern(client.buffer, SIZE, 77, 0);
    weir_rma_piece_t piece = {client.keys[REGISTERED], 0, client.buffer, SIZE};
    REQUIRE_OK(weir_rma_write(client.connection, &piece, 1, WEIR_REQUEST(.message = {"whole", 5}), NULL));
    /* Without the fence, this would overtake the data of the write. */
    uint64_t last;
    weir_request_t *request;
    REQUIRE_OK(weir_rma_fetch_add(client.connection, piece.key, SIZE - 8, 0, &last,
                                  WEIR_REQUEST(.fence = true), &request));
    REQUIRE_OK(complete(request));
    assert_true(has_pattern(&last, 8, 77, SIZE - 8));
    assert_string_equal(next_line(&client.owner), "whole 1");
    finish(&client);
}

static void a_cancelled_transfer_leaves_its_buffer_alone(void **state)
{
    (void)state;
    client_t client = start();
    /* A later access faults, and the connection must stay in step all the same. */
    unsigned char *own_buffer = client.buffer;
    for (int writing = 0; writing < 2; writing++) {
        client.buffer = mmap(NULL, BULK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (writing)
            signal_child(&client.owner, SIGSTOP);
        weir_request_t *request = writing ? start_bulk(&client, weir_rma_write, REGISTERED)
                                          : start_partial_read(&client, REGISTERED);
        weir_request_cancel(request);
        assert_int_equal(mprotect(client.buffer, BULK_SIZE, PROT_NONE), 0);
        REQUIRE_STATUS(complete(request), WEIR_CANCELLED);
        signal_child(&client.owner, SIGCONT);
        client.buffer = own_buffer;
        REQUIRE_OK(transfer(&client, weir_rma_read, FILE_REGION, 0, SIZE));
        assert_true(has_pattern(client.buffer, SIZE, FILE_REGION, 0));
    }
    finish(&client);
}

static void freeing_a_region_fails_the_transfer_that_needs_it(void **state)
{
    (void)state;
    for (int region = 0; region <= FILE_REGION; region++) {
        client_t client = start();
        weir_request_t *request = start_partial_read(&client, region);
        command(&client, "free");
        REQUIRE_ERROR(complete(request), WEIR_NOT_FOUND, "freed");
        REQUIRE_OK(weir_connection_status(client.connection));
        finish(&client);
    }
}

static void an_owner_killed_mid_transfer_fails_it(void **state)
{
    (void)state;
    client_t client = start();
    weir_request_t *read = start_partial_read(&client, REGISTERED);
    weir_request_t *write = start_bulk(&client, weir_rma_write, REGISTERED);
    kill_owner(&client);
    REQUIRE_STATUS(complete(read), WEIR_PEER_LOST);
    REQUIRE_STATUS(complete(write), WEIR_PEER_LOST);
    finish(&client);
}

static void readers_that_vanish_raise_no_signal_in_the_owner(void **state)
{
    (void)state;
    client_t client = start();
    for (int round = 0; round < 12; round++) {
        weir_request_free(start_partial_read(&client, round % 2 ? FILE_REGION : REGISTERED));
        weir_connection_abort(client.connection);
        client.connection = connect_to_contact(client.endpoint);
    }
    finish(&client);
}

static void a_transfer_may_outlast_the_timeout(void **state)
{
    (void)state;
    client_t client = start_with_timeout(1);
    weir_request_t *request = start_bulk(&client, weir_rma_read, REGISTERED);
    /* Pauses make a slow link of it, for twice the timeout. */
    for (int pass = 0; pass < 10; pass++) {
        REQUIRE_STATUS(weir_request_wait(request, 0), WEIR_TIMEOUT);
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    }
    REQUIRE_OK(complete(request));
    finish(&client);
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
        TEST(a_fence_and_a_completion_message_follow_the_data),
        TEST(a_cancelled_transfer_leaves_its_buffer_alone),
        TEST(freeing_a_region_fails_the_transfer_that_needs_it),
        TEST(an_owner_killed_mid_transfer_fails_it),
        TEST(readers_that_vanish_raise_no_signal_in_the_owner),
        TEST(a_transfer_may_outlast_the_timeout),
    };
    return run_on_each_transport(tests, sizeof tests / sizeof *tests);
}
