#include "flow/provenance/secrets.h"

#include <stdlib.h>

#define LEFT_OUT "(secret)"
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_BYTES ALPHANUMERIC "_-"

static bool holds(const char *name, size_t length, const char *part)
{
    size_t size = strlen(part);
    for (size_t at = 0; at + size <= length; at++)
        if (ascii_lower(name[at]) == *part && word_is(name + at, size, part))
            return true;
    return false;
}

/* A short word counts only within a longer name, such as API_KEY: alone, as in --key or PWD, it
 * mostly means something else. */
static bool is_secret_name(const char *name, size_t length, bool is_environment)
{
    static const char *const parts[] = {"token",      "secret", "password", "passwd",  "passphrase",
                                        "credential", "apikey", "cookie",   "webhook", "jwt"};
    static const char *const words[] = {"key", "keys", "pass", "pw",
                                        "pwd", "pat",  "auth", "authorization"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (holds(name, length, parts[i]))
            return true;
    for (; length > 0 && *name == '-'; length--)
        name++;
    for (size_t at = 0, size; at < length; at += size + 1) {
        size = strcspn(name + at, "_-");
        size = MIN(size, length - at);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (word_is(name + at, size, words[i]) &&
                (size < length || (is_environment && !word_is(name, length, "pwd"))))
                return true;
    }
    return false;
}

static bool is_known_token(const char *word, size_t length)
{
    static const char *const starts[] = {"ghp_", "gho_",  "ghs_",  "ghu_", "github_pat_", "glpat-",
                                         "hf_",  "xoxb-", "xoxp-", "sk-",  "AKIA",        "ASIA",
                                         "AIza", "eyJ",   "pypi-", "npm_"};
    for (size_t i = 0; length >= 20 && i < COUNT_OF(starts); i++) {
        size_t size = strlen(starts[i]);
        if (strncmp(word, starts[i], size) != 0)
            continue;
        /* A file's name such as hf_energy_of_the_molecule has no long run of random characters. */
        for (size_t at = size, run; at < length; at += run + 1)
            if ((run = strspn(word + at, ALPHANUMERIC)) >= 16)
                return true;
    }
    return false;
}

typedef struct span {
    size_t start, end;
} span_t;

static span_t value_at(const char *text, size_t at)
{
    at += strspn(text + at, " \t");
    bool is_escaped = text[at] == '\\' && text[at + 1] == '"';
    at += is_escaped;
    char quote = text[at];
    if (quote != '"' && quote != '\'')
        return (span_t){at, at + strcspn(text + at, BLANKS "\"'&;,")};
    size_t end = at + 1;
    while (text[end] && text[end] != quote && !(is_escaped && text[end] == '\\'))
        end += text[end] == '\\' && text[end + 1] ? 2 : 1;
    return (span_t){at + 1, end};
}

/* A user's name alone is kept, unless it is long enough to be a token. */
static span_t password_at(const char *text, size_t at)
{
    size_t length = strcspn(text + at, BLANKS "\"/");
    const char *mark = memrchr(text + at, '@', length);
    size_t end = mark ? (size_t)(mark - text) : at;
    const char *colon = memchr(text + at, ':', end - at);
    return (span_t){colon ? (size_t)(colon + 1 - text) : end - at >= 20 ? at : end, end};
}

/* The secret that the word of `length` bytes at the start of `text` is or leads to, if any. */
static span_t secret_at(const char *text, size_t length)
{
    size_t after = length + (text[length] == '"');
    after += strspn(text + after, " \t");
    if (strncmp(text, "-----BEGIN", strlen("-----BEGIN")) == 0) {
        const char *end = strstr(text, "-----END");
        return (span_t){0, end ? (size_t)(end - text) : strlen(text)};
    }
    if (is_known_token(text, length))
        return (span_t){0, strspn(text, NAME_BYTES ".")};
    if (strncmp(text + length, "://", 3) == 0)
        return password_at(text, length + 3);
    if (text[length] == ' ' && word_is(text, length, "bearer"))
        return value_at(text, length);
    bool is_set = text[after] == '=' || text[after] == ':';
    bool is_flag = *text == '-' && (after > length || text[after] == ',');
    if ((is_set || is_flag) && is_secret_name(text, length, false))
        return value_at(text, after + (is_set || text[after] == ','));
    return (span_t){0};
}

char *secrets_scrub(const char *text)
{
    weir_buffer_t out = {0};
    const char *copied = text;
    while (*(text += strcspn(text, NAME_BYTES))) {
        size_t length = strspn(text, NAME_BYTES);
        span_t secret = secret_at(text, length);
        if (secret.end == secret.start) {
            text += length;
            continue;
        }
        buffer_append(&out, (weir_bytes_t){copied, (size_t)(text + secret.start - copied)});
        weir_buffer_raw(&out, LEFT_OUT, strlen(LEFT_OUT));
        copied = text += secret.end;
    }
    weir_buffer_raw(&out, copied, strlen(copied) + 1);
    if (out.failed)
        weir_buffer_free(&out);
    return (char *)out.data;
}

static json_t *scrubbed(const char *text, bool is_secret)
{
    char *copy = is_secret ? NULL : secrets_scrub(text);
    json_t *value = jsontext_of(copy ? copy : LEFT_OUT);
    free(copy);
    return value;
}

json_t *secrets_value(const char *name, const char *text)
{
    return scrubbed(text, is_secret_name(name, strlen(name), false));
}

json_t *secrets_command(const char *const *words)
{
    json_t *array = json_array();
    for (bool follows_flag = false; words && *words; words++) {
        json_array_append_new(array, scrubbed(*words, follows_flag && **words != '-'));
        size_t length = **words == '-' ? strspn(*words, NAME_BYTES) : 0;
        follows_flag = length && !(*words)[length] && is_secret_name(*words, length, false);
    }
    return array;
}

json_t *secrets_pairs(const char *const *pairs, bool is_environment)
{
    json_t *object = json_object();
    for (; pairs && *pairs; pairs++) {
        size_t length = strcspn(*pairs, "=");
        const char *value = *pairs + length + ((*pairs)[length] == '=');
        json_object_setn_new(object, *pairs, length,
                             scrubbed(value, is_secret_name(*pairs, length, is_environment)));
    }
    return object;
}
