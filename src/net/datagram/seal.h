/* A datagram's proof of origin. */
#ifndef WEIR_NET_DATAGRAM_SEAL_H
#define WEIR_NET_DATAGRAM_SEAL_H

#include <openssl/types.h>

#include <weir/net.h>

#include "base/support.h"

enum { TAG_SIZE = 16 };

weir_status_t sealer_open(EVP_MAC_CTX **sealer);

/* The HMAC-SHA256 of two texts, end to end: a key, or in its first bytes a tag. */
weir_status_t seal_digest(EVP_MAC_CTX *sealer, const weir_secret_t *key, weir_bytes_t first,
                          weir_bytes_t second, weir_secret_t *digest);

/* Whether the datagram ends with the tag of the rest of it. */
bool seal_is_intact(EVP_MAC_CTX *sealer, const weir_secret_t *key, weir_bytes_t datagram);

#endif
