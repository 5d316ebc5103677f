/* Writes JSON to standard output as it goes. jansson's trees would not hold a uint64.
 *
 * `key` names the value within an object, and is NULL elsewhere. */
#ifndef WEIR_CLI_JSON_H
#define WEIR_CLI_JSON_H

#include "cli/value.h"

/* `bracket` is one of {[ and ]}. Closing the outermost ends the line. */
void emit_open(const char *key, char bracket);
void emit_close(char bracket);

/* NULL text is null. A byte that is not UTF-8 becomes the four characters \xNN. */
void emit_text(const char *key, const char *text);
void emit_characters(const char *key, const char *text, size_t size);

/* Exact; a float32 is written as the double that it equals. What JSON has no number for becomes
 * the string "NaN", "Infinity" or "-Infinity". */
void emit_number(const char *key, weir_type_t type, number_t number);
void emit_count(const char *key, uint64_t count);
void emit_switch(const char *key, bool on);

#endif
