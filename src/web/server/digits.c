#include "web/server/digits.h"

#include <openssl/sha.h>

static void put_digits(char *digits, const unsigned char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
}

weir_status_t random_digits(char *digits, size_t bytes)
{
    unsigned char random[TOKEN_BYTES];
    TRY(io_random(random, sizeof random));
    put_digits(digits, random, MIN(bytes, sizeof random));
    return WEIR_OK;
}

void digest_digits(char *digits, const char *text)
{
    unsigned char digest[DIGEST_BYTES];
    put_digits(digits, SHA256((const unsigned char *)text, strlen(text), digest), sizeof digest);
}
