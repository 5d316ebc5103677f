/* The keys of a session's file: one table for reading them, checking them and sending them. */
#ifndef WEIR_OVERLAY_KEYS_H
#define WEIR_OVERLAY_KEYS_H

#include "overlay/setup/charter.h"

typedef enum text_form {
    FORM_PLAIN,
    FORM_NAME,     /* as setup_name_check() wants */
    FORM_PATH,     /* relative to the file */
    FORM_PROGRAM,  /* a path, if it has a slash */
    FORM_LOCATION, /* a path, unless it is a URL */
    FORM_KEYWORD,  /* of any letter case */
    FORM_COMMAND,  /* a list: words, which quotation marks may join */
    FORM_PATHS     /* a list, with commas */
} text_form_t;

/* Tables end with a NULL name. */
typedef struct setup_key {
    const char *name;
    size_t offset;
    weir_option_kind_t kind;
    text_form_t form;
    const char *initial;
    double least, most; /* for a count or a time */
} setup_key_t;

/* How a [domain] section describes its tree. */
typedef struct outline {
    const char *hosts, *fanout, *topology;
} tree_keys_t;

/* For session_settings_t, domain_settings_t and tree_keys_t. */
extern const setup_key_t session_keys[], domain_keys[], tree_keys[];

static inline bool setup_key_is_list(const setup_key_t *key)
{
    return key->form == FORM_COMMAND || key->form == FORM_PATHS;
}

/* NULL if there is none. `nearest` is offered the others. */
const setup_key_t *setup_key_find(const setup_key_t *keys, const char *name, nearest_t *nearest);

/* For settings that are all zeros. */
void setup_key_defaults(const setup_key_t *keys, void *settings);

/* Stores a value as typed in a file in `folder`, which ends with a slash. It cuts `value` up. */
weir_status_t setup_key_store(const setup_key_t *key, char *value, const char *folder,
                              void *settings, scratch_t *memory);

/* Whether the stored value is within its limits. */
weir_status_t setup_key_check(const setup_key_t *key, const void *settings);

/* The name of a session or a domain, which must be safe as that of a file. */
weir_status_t setup_name_check(const char *name);

#endif
