/* A client of a server that runs in a child process. */
#ifndef WEIR_TESTS_RPC_CLIENT_H
#define WEIR_TESTS_RPC_CLIENT_H

#include "net/peers.h"

enum { MEBIBYTE = 1 << 20 };

typedef struct client {
    child_t server;
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    weir_buffer_t reply;
} client_t;

/* Connects to a server that has announced itself, and that ends when it is told "stop". */
client_t client_of(child_t server, weir_endpoint_options_t options);
void finish(client_t *client);

weir_status_t ask(client_t *client, const char *name, const void *data, size_t size);
/* For a call with no arguments whose reply is one number. */
uint64_t ask_number(client_t *client, const char *name);

weir_handler_fn echo;

#endif
