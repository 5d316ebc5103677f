/* Messages: the server echoes them from a callback, and the client takes them from a queue. */
#include "example.h"

static void echo(const weir_event_t *event, void *context)
{
    (void)context;
    if (event->kind == WEIR_EVENT_MESSAGE &&
        weir_send(event->connection, event->data.data, event->data.size) != WEIR_OK)
        weir_connection_abort(event->connection);
}

static void use(weir_endpoint_t *endpoint, weir_connection_t *connection)
{
    const char *words[] = {"one", "two", "three"};
    for (int i = 0; i < 3; i++)
        check(weir_send(connection, words[i], strlen(words[i])));

    for (int echoes = 0; echoes < 3;) {
        const weir_event_t *event;
        check(weir_event_next(endpoint, TIMEOUT, &event));
        if (event->status != WEIR_OK)
            check(weir_fail(event->status, "%s", event->reason));
        if (event->kind == WEIR_EVENT_MESSAGE)
            printf("echo %d: %.*s\n", ++echoes, (int)event->data.size,
                   (const char *)event->data.data);
        weir_event_release(event);
    }
}

int main(int argc, char **argv)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = is_server(argc, argv);
    if (options.listening)
        options.on_event = echo;
    else
        options.event_buffers = 16;

    weir_endpoint_t *endpoint;
    check(weir_endpoint_open(&endpoint, &options));
    if (options.listening)
        serve_forever(endpoint, argv[2]);
    else
        use(endpoint, connect_to(endpoint, argv[2]));
    weir_endpoint_close(endpoint, TIMEOUT);
    return 0;
}
