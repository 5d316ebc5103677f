/* Tokens, ids and digests, as hexadecimal digits. */
#ifndef WEIR_WEB_SERVER_DIGITS_H
#define WEIR_WEB_SERVER_DIGITS_H

#include "web/print.h"

enum { TOKEN_BYTES = 24, DIGEST_BYTES = 32 };

/* These fill in twice as many hexadecimal digits as bytes, and a zero byte. */
weir_status_t random_digits(char *digits, size_t bytes);
void digest_digits(char *digits, const char *text);

#endif
