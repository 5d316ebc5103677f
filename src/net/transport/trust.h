/* Whom TLS trusts: an endpoint's certificates, and the check of a peer's. */
#ifndef WEIR_NET_TRANSPORT_TRUST_H
#define WEIR_NET_TRANSPORT_TRUST_H

#include <openssl/ssl.h>

#include "base/support.h"
#include "net/address.h"

/* The check of one peer, which is its SSL object's application data. */
typedef struct scrutiny {
    char names[2 * WEIR_ADDRESS_MAX]; /* joined by '|'. It must bear one, unless there are none */
    short_text_t subject;             /* of the certificate that failed */
} scrutiny_t;

/* Loads the files that the options name. The caller frees *context, also on failure. */
weir_status_t trust_load(const weir_endpoint_options_t *options, SSL_CTX **context);

/* Why an SSL call has just failed. `scrutiny` is NULL once the peer has passed. */
weir_status_t trust_explain(const SSL *ssl, const scrutiny_t *scrutiny);

#endif
