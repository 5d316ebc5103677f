/* Bulk RPC: the server scales the client's array, through a small buffer of its own. */
#include "example.h"

enum { COUNT = 1000000, CHUNK = 16384 };

/* Runs on a worker, so it may wait for each transfer. */
static weir_status_t scale(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    weir_bulk_t array = weir_cursor_bulk(&in);
    double factor = weir_cursor_f64(&in);
    if (in.failed)
        return weir_fail(WEIR_INVALID, "scale takes an array and a factor");

    double chunk[CHUNK];
    weir_status_t status = WEIR_OK;
    for (uint64_t at = 0; at < array.size && status == WEIR_OK; at += sizeof chunk) {
        size_t size = array.size - at < sizeof chunk ? array.size - at : sizeof chunk;
        if ((status = weir_bulk_pull(call, array, at, chunk, size)) != WEIR_OK)
            break;
        for (size_t i = 0; i < size / sizeof *chunk; i++)
            chunk[i] *= factor;
        status = weir_bulk_push(call, array, at, chunk, size);
    }
    return status;
}

static void serve(weir_endpoint_t *endpoint, const char *path)
{
    weir_workers_t *workers;
    check(weir_workers_start(endpoint, NULL, &workers));
    check(weir_workers_register(workers, "scale", scale, NULL));
    serve_forever(endpoint, path);
}

static void use(weir_connection_t *connection)
{
    weir_region_t *region;
    check(weir_region_allocate(weir_connection_endpoint(connection), COUNT * sizeof(double),
                               WEIR_REMOTE_READ | WEIR_REMOTE_WRITE, &region));
    double *values = weir_region_data(region);
    for (int i = 0; i < COUNT; i++)
        values[i] = i;

    weir_buffer_t arguments = {0};
    weir_buffer_bulk(&arguments, weir_region_bulk(region));
    weir_buffer_f64(&arguments, 3);
    check(weir_buffer_status(&arguments));
    check(weir_rpc_call(connection, "scale", arguments.data, arguments.size, TIMEOUT, NULL));
    weir_buffer_free(&arguments);

    double sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += values[i];
    printf("sum %.0f\n", sum);
    weir_region_free(region);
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
