/* Remote memory: the client writes two pieces of the server's region, and reads the whole back. */
#include "example.h"

static const char text[] = "the ..... brown ...";

static void serve(weir_endpoint_t *endpoint, const char *path)
{
    weir_region_t *region;
    check(
        weir_region_allocate(endpoint, sizeof text, WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &region));
    memcpy(weir_region_data(region), text, sizeof text);
    check(weir_rpc_register(endpoint, "key", give_key, region));
    serve_forever(endpoint, path);
}

static void use(weir_connection_t *connection)
{
    weir_region_key_t key = ask_for_key(connection);
    char first[] = "quick", second[] = "fox", copy[sizeof text];
    weir_rma_piece_t words[] = {{key, 4, first, 5}, {key, 16, second, 3}};
    weir_rma_piece_t whole = {key, 0, copy, sizeof copy};

    weir_request_t *writing, *reading;
    check(weir_rma_write(connection, words, 2, NULL, &writing));
    /* The fence holds the read back until the write is done. */
    check(weir_rma_read(connection, &whole, 1, WEIR_REQUEST(.fence = true), &reading));
    wait_and_free(writing);
    wait_and_free(reading);
    printf("%.*s\n", (int)sizeof copy, copy);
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
