#ifndef WEIR_STORE_BUILTIN_H
#define WEIR_STORE_BUILTIN_H

#include <weir/store.h>

/* Registers the operators that every server has. */
weir_status_t builtin_register(weir_server_t *server);

#endif
