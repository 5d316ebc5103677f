/* What the network examples share. Each is both ends of a small service:
 *
 *   NAME serve CONTACT_FILE &      until it is interrupted
 *   NAME use CONTACT_FILE */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/rpc.h>

#define TIMEOUT 30.0

static inline void check(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", weir_last_error());
        exit(1);
    }
}

static inline bool is_server(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "serve") != 0 && strcmp(argv[1], "use") != 0)) {
        fprintf(stderr, "usage: %s serve|use CONTACT_FILE\n", argv[0]);
        exit(2);
    }
    return strcmp(argv[1], "serve") == 0;
}

static inline void serve_forever(weir_endpoint_t *endpoint, const char *path)
{
    check(weir_contact_publish(endpoint, path));
    fprintf(stderr, "serving\n");
    check(weir_endpoint_wait(endpoint, NULL, NULL, WEIR_FOREVER));
}

static inline weir_connection_t *connect_to(weir_endpoint_t *endpoint, const char *path)
{
    weir_contact_t contact;
    weir_connection_t *connection;
    check(weir_contact_read(path, &contact));
    check(weir_connect_wait(endpoint, contact.address, &contact.secret, TIMEOUT, &connection));
    return connection;
}

static inline void wait_and_free(weir_request_t *request)
{
    check(weir_request_wait(request, TIMEOUT));
    weir_request_free(request);
}

/* For a server: a handler that tells its caller the key of the region in `context`. */
static inline weir_status_t give_key(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments;
    weir_region_key_t key = weir_region_key(context);
    return weir_reply(call, &key, sizeof key);
}

static inline weir_region_key_t ask_for_key(weir_connection_t *connection)
{
    weir_buffer_t reply = {0};
    check(weir_rpc_call(connection, "key", NULL, 0, TIMEOUT, &reply));
    weir_cursor_t in = weir_cursor(reply.data, reply.size);
    weir_region_key_t key = weir_cursor_u64(&in);
    weir_buffer_free(&reply);
    return key;
}

#endif
