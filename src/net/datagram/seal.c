#include "net/datagram/seal.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

static weir_status_t fail_openssl(void)
{
    return fail(WEIR_IO, "OpenSSL cannot compute HMAC-SHA256; check its configuration");
}

weir_status_t sealer_open(EVP_MAC_CTX **sealer)
{
    char digest[] = "SHA256";
    OSSL_PARAM settings[] = {OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                             OSSL_PARAM_construct_end()};
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    *sealer = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    EVP_MAC_free(hmac);
    if (*sealer && EVP_MAC_CTX_set_params(*sealer, settings))
        return WEIR_OK;
    EVP_MAC_CTX_free(*sealer);
    return fail_openssl();
}

weir_status_t seal_digest(EVP_MAC_CTX *sealer, const weir_secret_t *key, weir_bytes_t first,
                          weir_bytes_t second, weir_secret_t *digest)
{
    size_t size;
    if (EVP_MAC_init(sealer, key->bytes, sizeof key->bytes, NULL) &&
        EVP_MAC_update(sealer, first.data, first.size) &&
        EVP_MAC_update(sealer, second.data, second.size) &&
        EVP_MAC_final(sealer, digest->bytes, &size, sizeof digest->bytes))
        return WEIR_OK;
    return fail_openssl();
}

bool seal_is_intact(EVP_MAC_CTX *sealer, const weir_secret_t *key, weir_bytes_t datagram)
{
    if (datagram.size < TAG_SIZE)
        return false;
    weir_bytes_t text = {datagram.data, datagram.size - TAG_SIZE};
    weir_secret_t expected;
    return seal_digest(sealer, key, text, (weir_bytes_t){0}, &expected) == WEIR_OK &&
           CRYPTO_memcmp(expected.bytes, (const char *)text.data + text.size, TAG_SIZE) == 0;
}
