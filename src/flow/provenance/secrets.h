/* Leaves secrets out of what is recorded. It goes by names and forms, so it can miss one. */
#ifndef WEIR_FLOW_PROVENANCE_SECRETS_H
#define WEIR_FLOW_PROVENANCE_SECRETS_H

#include "flow/provenance/jsontext.h"

/* The text with its secrets left out, for the caller to free. NULL if out of memory. */
char *secrets_scrub(const char *text);

/* A text that has a name, such as an attribute's. */
json_t *secrets_value(const char *name, const char *text);

/* A command's words, as an array. The lists end with NULL, and may be NULL. */
json_t *secrets_command(const char *const *words);

/* NAME=VALUE pairs, as an object. An environment's names are judged more strictly. */
json_t *secrets_pairs(const char *const *pairs, bool is_environment);

#endif
