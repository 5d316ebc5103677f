/* What every backend stores beside a value, and the names that stand for keys and pools. */
#ifndef WEIR_STORE_PERSIST_LABEL_H
#define WEIR_STORE_PERSIST_LABEL_H

#include <weir/backend.h>

#include "base/support.h"

/* These are described with weir_backend_services_t. */
void label_digest(const weir_stored_key_t *key, char digest[WEIR_DIGEST_SIZE]);
size_t label_write(const weir_label_t *label, unsigned char out[WEIR_LABEL_MAX]);
weir_status_t label_read(weir_bytes_t bytes, weir_label_t *label);
weir_status_t label_match(const weir_label_t *label, const weir_stored_key_t *key, uint64_t size);
void label_pool(const char *pool, char name[WEIR_POOL_NAME_SIZE]);

size_t label_size(const weir_stored_key_t *key);

#endif
