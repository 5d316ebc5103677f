#include "rpc/client.h"

client_t client_of(child_t server, weir_endpoint_options_t options)
{
    client_t client = {.server = server, .endpoint = open_endpoint(&options)};
    client.connection = connect_to_contact(client.endpoint);
    return client;
}

void finish(client_t *client)
{
    weir_endpoint_close(client->endpoint, PATIENCE);
    weir_buffer_free(&client->reply);
    tell_child(&client->server, "stop");
    join_child(&client->server);
}

weir_status_t ask(client_t *client, const char *name, const void *data, size_t size)
{
    return weir_rpc_call(client->connection, name, data, size, PATIENCE, &client->reply);
}

uint64_t ask_number(client_t *client, const char *name)
{
    REQUIRE_OK(ask(client, name, NULL, 0));
    REQUIRE(client->reply.size == sizeof(uint64_t));
    return *(const uint64_t *)client->reply.data;
}

weir_status_t echo(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    REQUIRE((uintptr_t)arguments.data % 8 == 0);
    weir_reply(call, arguments.data, arguments.size);
    return WEIR_OK;
}
