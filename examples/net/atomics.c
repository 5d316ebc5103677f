/* Atomics: each client draws a ticket from a counter in the server's memory, and the first to try
 * becomes the leader. */
#include <inttypes.h>

#include "example.h"

enum { COUNTER = 0, LEADER = 8, SIZE = 16 };

static void serve(weir_endpoint_t *endpoint, const char *path)
{
    weir_region_t *region;
    check(weir_region_allocate(endpoint, SIZE, WEIR_REMOTE_ATOMIC, &region));
    check(weir_rpc_register(endpoint, "key", give_key, region));
    serve_forever(endpoint, path);
}

static void use(weir_connection_t *connection)
{
    weir_region_key_t key = ask_for_key(connection);
    weir_request_t *request;
    uint64_t drawn, leader;
    check(weir_rma_fetch_add_u64(connection, key, COUNTER, 1, &drawn, NULL, &request));
    wait_and_free(request);

    uint64_t ticket = drawn + 1;
    check(weir_rma_compare_swap_u64(connection, key, LEADER, 0, ticket, &leader, NULL, &request));
    wait_and_free(request);
    printf("ticket %" PRIu64 ", leader %" PRIu64 "\n", ticket, leader == 0 ? ticket : leader);
}

int main(int argc, char **argv)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = is_server(argc, argv);
    weir_endpoint_t *endpoint;
    check(weir_endpoint_open(&endpoint, &options));
    if (options.listening)
        serve(endpoint, argv[2]);
    else
        use(connect_to(endpoint, argv[2]));
    weir_endpoint_close(endpoint, TIMEOUT);
    return 0;
}
