#include "cli/perf/client.h"

#include <stdio.h>
#include <string.h>

#include "cli/support.h"

void client_note(client_t *client, weir_status_t status)
{
    if (status == WEIR_OK || client->status != WEIR_OK)
        return;
    client->status = status;
    snprintf(client->error, sizeof client->error, "%s", weir_last_error());
}

static weir_status_t check_echo(const client_t *client, weir_bytes_t echo)
{
    if (echo.size != client->size || *(const uint64_t *)echo.data != client->finished)
        return weir_fail(WEIR_CORRUPT, "a message came back changed");
    return client->checking ? pattern_check(echo.data, sizeof(uint64_t), echo.size, CLIENT_PATTERN)
                            : WEIR_OK;
}

static void on_event(const weir_event_t *event, void *context)
{
    client_t *client = context;
    if (event->kind == WEIR_EVENT_MESSAGE) {
        client_note(client, check_echo(client, event->data));
        client->finished++;
    } else if (event->status != WEIR_OK) {
        client_note(client, weir_fail(WEIR_PEER_LOST, "%s", event->reason));
    }
}

weir_status_t client_open(client_t *client, weir_endpoint_options_t options)
{
    options.listening = false;
    options.on_event = on_event;
    options.context = client;
    TRY(weir_endpoint_open(&client->endpoint, &options));
    return weir_connect_wait(client->endpoint, client->contact.address, &client->contact.secret,
                             WEIR_FOREVER, &client->connection);
}

void client_close(client_t *client)
{
    weir_connection_close(client->connection); /* which lets go of the area */
    area_close(&client->area);
    weir_endpoint_close(client->endpoint, 1);
    weir_buffer_free(&client->reply);
}

static weir_status_t ask_with(client_t *client, const char *name, const weir_buffer_t *arguments,
                              uint64_t *number)
{
    TRY(weir_buffer_status(arguments));
    TRY(weir_rpc_call(client->connection, name, arguments->data, arguments->size, WEIR_FOREVER,
                      &client->reply));
    weir_cursor_t in = weir_cursor(client->reply.data, client->reply.size);
    if (number)
        *number = weir_cursor_u64(&in);
    return in.failed ? weir_fail(WEIR_CORRUPT, "the server's reply is cut short") : WEIR_OK;
}

weir_status_t client_ask(client_t *client, const char *name, uint64_t *number)
{
    return ask_with(client, name, &(weir_buffer_t){0}, number);
}

static weir_status_t begin(client_t *client, const test_t *test)
{
    const load_t *load = &client->load;
    client->size = load->size == WEIR_UNSET || test->fixed_size ? test->size : load->size;
    client->depth = load->depth == WEIR_UNSET || !test->depth ? MAX(test->depth, 1) : load->depth;
    client->started = client->finished = client->goal = 0;
    client->checking = false;
    area_close(&client->area);
    TRY(area_open(&client->area, client->endpoint, client->size,
                  load->registered || test->role != ROLE_REGION, CLIENT_PATTERN));

    weir_buffer_t arguments = {0};
    weir_buffer_u8(&arguments, test->role);
    weir_buffer_u64(&arguments, client->size);
    weir_buffer_u8(&arguments, load->registered);
    weir_status_t status = ask_with(client, PERF_BEGIN, &arguments, &client->key);
    weir_buffer_free(&arguments);
    if (status == WEIR_UNSUPPORTED)
        return weir_fail(status, "the peer is not `weir perf --serve`: %s", weir_last_error());
    return status;
}

/* Runs batches for that long, each of them twice the last until they are long enough. */
static weir_status_t run_for(client_t *client, const test_t *test, double seconds, uint64_t *batch,
                             double *each)
{
    uint64_t count = 0;
    double start = seconds_now();
    double now = start;
    while (count == 0 || now - start < seconds) {
        double before = now;
        TRY(test->run(client, *batch));
        count += *batch;
        now = seconds_now();
        if (now - before < client->load.seconds / 16)
            *batch *= 2;
    }
    *each = (now - start) / (double)count;
    return WEIR_OK;
}

/* The connections stay open, for the tests that follow. */
static weir_status_t measure_idle(client_t *client, double *bytes_each)
{
    uint64_t ours[2] = {0}, theirs[2] = {0};
    /* The first connection and the first look cost memory that the rest do not. */
    for (uint64_t i = 0; i <= client->load.connections; i++) {
        weir_connection_t *connection;
        TRY(weir_connect_wait(client->endpoint, client->contact.address, &client->contact.secret,
                              WEIR_FOREVER, &connection));
        for (int look = 0; look < 2 && (i == 0 || i == client->load.connections); look++) {
            TRY(client_ask(client, PERF_MEMORY, &theirs[i > 0]));
            TRY(resident_bytes(&ours[i > 0]));
        }
    }
    double growth = MAX((double)ours[1] - (double)ours[0], (double)theirs[1] - (double)theirs[0]);
    *bytes_each = growth / (double)client->load.connections;
    return WEIR_OK;
}

weir_status_t client_measure(client_t *client, const test_t *test, double *figure)
{
    TRY(begin(client, test));
    if (test->unit == BYTES_EACH)
        return measure_idle(client, figure);
    uint64_t batch = client->depth;
    double each;
    TRY(run_for(client, test, client->load.seconds / 4, &batch, &each)); /* to warm up */
    TRY(run_for(client, test, client->load.seconds, &batch, &each));
    client->checking = true;
    TRY(test->run(client, 1));

    const double figures[] = {[ONE_WAY] = each / 2 * 1e6,
                              [MICROSECONDS] = each * 1e6,
                              [MILLIONS_A_SECOND] = 1e-6 / each,
                              [GIGABYTES_A_SECOND] = (double)client->size / each * 1e-9};
    *figure = figures[test->unit];
    return WEIR_OK;
}
