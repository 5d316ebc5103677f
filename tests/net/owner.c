#include "owner.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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
    REQUIRE_OK(
        weir_region_register(endpoint, owner->memory, SIZE, ALL_RIGHTS, &regions[REGISTERED]));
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

client_t client_start_with_timeout(double timeout)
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

client_t client_start(void)
{
    return client_start_with_timeout(PATIENCE);
}

void client_finish(client_t *client)
{
    weir_endpoint_close(client->endpoint, PATIENCE);
    free(client->buffer);
    if (client->owner.pid > 0) {
        tell_child(&client->owner, "stop");
        join_child(&client->owner);
    }
}

void kill_owner(client_t *client)
{
    signal_child(&client->owner, SIGKILL);
    client->owner.pid = 0;
}

void command_owner(client_t *client, const char *name)
{
    REQUIRE_OK(weir_rpc_call(client->connection, name, NULL, 0, PATIENCE, NULL));
}

weir_status_t complete_request(weir_request_t *request)
{
    weir_status_t status = weir_request_wait(request, 4 * PATIENCE);
    weir_request_free(request);
    return status;
}

weir_status_t transfer_region(client_t *client, transfer_fn *move, int region, uint64_t offset,
                              uint64_t size)
{
    weir_request_t *request;
    weir_rma_piece_t piece = {client->keys[region], offset, client->buffer, size};
    REQUIRE_OK(move(client->connection, &piece, 1, NULL, &request));
    return complete_request(request);
}

weir_request_t *start_bulk(client_t *client, transfer_fn *move, int region)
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

weir_request_t *start_partial_read(client_t *client, int region)
{
    memset(client->buffer, 0, 64);
    weir_request_t *request = start_bulk(client, weir_rma_read, region);
    REQUIRE_OK(weir_endpoint_wait(client->endpoint, bytes_have_arrived, client->buffer, PATIENCE));
    assert_false(weir_request_done(request));
    return request;
}
