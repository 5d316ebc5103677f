#ifndef WEIR_STORE_BUILTIN_H
#define WEIR_STORE_BUILTIN_H

#include <weir/store.h>

/* Registers the operators that every server has. */
weir_status_t builtin_register(weir_server_t *server);

/* As weir_operation_park() on the whole row, but a change runs only the oldest call that waits so,
 * and the next only if that one does not park again. It suits calls that all want the same. */
weir_status_t operation_park_in_line(weir_operation_t *operation);

#endif
