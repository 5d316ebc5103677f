/* The Prometheus endpoint. It is a module, since libmicrohttpd loads GnuTLS and a dozen more. */
#ifndef WEIR_CLI_MON_ENDPOINT_H
#define WEIR_CLI_MON_ENDPOINT_H

#include <weir/base.h>

typedef struct endpoint_module {
    /* Serves on a socket that is listening, and closes it in the end. */
    bool (*start)(int socket);
    /* Takes the text, which is from malloc(). */
    void (*publish)(char *text, size_t size);
    void (*stop)(void);
} endpoint_module_t;

WEIR_API extern const endpoint_module_t weir_endpoint_module;

#endif
