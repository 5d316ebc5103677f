/* What the dashboard keeps under the root: a JSON file for each item of a collection. */
#ifndef WEIR_WEB_SERVER_STORE_H
#define WEIR_WEB_SERVER_STORE_H

#include "web/server/json.h"

enum { ID_BYTES = 8, ID_DIGITS = 2 * ID_BYTES };

/* The item comes with its "id". */
weir_status_t store_read(const char *collection, const char *id, json_t **item);

/* Appends the items, oldest first, and to `damaged`, unless that is NULL, why others fail. */
weir_status_t store_list(const char *collection, json_t *items, json_t *damaged);

/* Gives an item its "modified" and, if it has no "id", that and "created". */
weir_status_t store_write(const char *collection, json_t *item);
weir_status_t store_remove(const char *collection, const char *id);

/* Changes with the collection. */
uint64_t store_version(const char *collection);

#endif
