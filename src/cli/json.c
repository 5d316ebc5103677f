#include "cli/json.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "cli/support.h"

static int depth;
static bool needs_comma;

static void put_string(const char *text, size_t size)
{
    char *valid = must(malloc(4 * size + 1));
    size_t used = 0;
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        length = character_size(text + at, size - at);
        memcpy(valid + used, text + at, length);
        used += length ? length : (size_t)sprintf(valid + used, "\\x%02x", (unsigned char)text[at]);
    }
    json_t *string = must(json_stringn(valid, used));
    json_dumpf(string, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(string);
    free(valid);
}

static void begin_value(const char *key)
{
    if (needs_comma)
        putchar(',');
    needs_comma = true;
    if (key) {
        put_string(key, strlen(key));
        putchar(':');
    }
}

static void emit_word(const char *key, const char *word)
{
    begin_value(key);
    fputs(word, stdout);
}

void emit_open(const char *key, char bracket)
{
    begin_value(key);
    putchar(bracket);
    needs_comma = false;
    depth++;
}

void emit_close(char bracket)
{
    putchar(bracket);
    needs_comma = --depth > 0;
    if (depth == 0)
        putchar('\n');
}

void emit_characters(const char *key, const char *text, size_t size)
{
    begin_value(key);
    put_string(text, size);
}

void emit_text(const char *key, const char *text)
{
    if (text)
        emit_characters(key, text, strlen(text));
    else
        emit_word(key, "null");
}

void emit_number(const char *key, weir_type_t type, number_t number)
{
    if (isfinite(number))
        emit_word(key,
                  number_text(type == WEIR_F32 || type == WEIR_C64 ? WEIR_F64 : type, number).s);
    else
        emit_text(key, isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
}

void emit_count(const char *key, uint64_t count)
{
    emit_number(key, WEIR_U64, count);
}

void emit_switch(const char *key, bool on)
{
    emit_word(key, on ? "true" : "false");
}
