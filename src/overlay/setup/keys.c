#include "overlay/setup/keys.h"

#include <stdio.h>

#define SESSION(field, kind) #field, offsetof(session_settings_t, field), WEIR_OPTION_##kind
#define DOMAIN(field, kind) #field, offsetof(domain_settings_t, field), WEIR_OPTION_##kind
#define OUTLINE(field, kind) #field, offsetof(tree_keys_t, field), WEIR_OPTION_##kind

enum { DAY = 86400 };

/* A charter carries these in this order, so a change needs a new version of it. */
const setup_key_t session_keys[] = {
    {SESSION(name, TEXT), .form = FORM_NAME},
    {SESSION(state, TEXT), .form = FORM_PATH},
    {SESSION(secret, TEXT), .form = FORM_PATH},
    {SESSION(group, TEXT), .form = FORM_PLAIN},
    {SESSION(timeout, SECONDS), .initial = "10s", .least = 0.01, .most = DAY},
    {SESSION(grace, SECONDS), .initial = "500ms", .most = DAY},
    {SESSION(launching, SWITCH), .initial = "on"},
    {SESSION(store, SIZE), .initial = "0"},
    {SESSION(directory, TEXT), .form = FORM_LOCATION},
    {SESSION(tls_ca, TEXT), .form = FORM_PATH},
    {0},
};

const setup_key_t domain_keys[] = {
    {DOMAIN(launcher, TEXT), .form = FORM_KEYWORD},
    {DOMAIN(launcher_command, TEXT), .form = FORM_COMMAND},
    {DOMAIN(program, TEXT), .form = FORM_PROGRAM},
    {DOMAIN(transport, TEXT), .form = FORM_KEYWORD},
    {DOMAIN(listen, TEXT), .form = FORM_PLAIN},
    {DOMAIN(ring_listen, TEXT), .form = FORM_PLAIN},
    {DOMAIN(port, COUNT), .initial = "0", .most = UINT16_MAX},
    {DOMAIN(heirs, COUNT), .initial = "8", .least = 1, .most = MOST_HEIRS},
    {DOMAIN(filters, TEXT), .form = FORM_PATHS},
    {DOMAIN(send_threads, COUNT), .initial = "0", .most = MOST_LANES},
    {DOMAIN(receive_threads, COUNT), .initial = "1", .most = MOST_LANES},
    {DOMAIN(filter_threads, COUNT), .initial = "0", .most = MOST_POOL_THREADS},
    {DOMAIN(tls_certificate, TEXT), .form = FORM_PATH},
    {DOMAIN(tls_key, TEXT), .form = FORM_PATH},
    {DOMAIN(tls_name, TEXT), .form = FORM_PLAIN},
    {0},
};

const setup_key_t tree_keys[] = {
    {OUTLINE(hosts, TEXT), .form = FORM_PLAIN},
    {OUTLINE(fanout, TEXT), .form = FORM_PLAIN},
    {OUTLINE(topology, TEXT), .form = FORM_PATH},
    {0},
};

const setup_key_t *setup_key_find(const setup_key_t *keys, const char *name, nearest_t *nearest)
{
    for (; keys->name; keys++) {
        if (words_match(name, keys->name))
            return keys;
        nearest_offer(nearest, keys->name);
    }
    return NULL;
}

static weir_status_t parse(const setup_key_t *key, const char *text, void *settings)
{
    weir_option_t option = {.key = key->name, .kind = key->kind, .offset = key->offset};
    return weir_option_parse(&option, text, settings);
}

void setup_key_defaults(const setup_key_t *keys, void *settings)
{
    for (; keys->name; keys++)
        if (keys->initial)
            parse(keys, keys->initial, settings);
}

weir_status_t setup_name_check(const char *name)
{
    size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
    if (length > 0 && length <= SESSION_NAME_MAX && !name[length] && !strchr(".-", *name))
        return WEIR_OK;
    return fail(WEIR_INVALID,
                "the name '%.100s' must have 1 to %d letters, digits or _.- and start with "
                "neither . nor -",
                name, SESSION_NAME_MAX);
}

weir_status_t setup_key_check(const setup_key_t *key, const void *settings)
{
    const void *field = (const char *)settings + key->offset;
    if (key->form == FORM_NAME) {
        const char *name = *(const char *const *)field;
        return setup_name_check(name ? name : "");
    }
    bool time = key->kind == WEIR_OPTION_SECONDS;
    if (!time && key->kind != WEIR_OPTION_COUNT)
        return WEIR_OK;
    double value = time ? *(const double *)field : (double)*(const uint64_t *)field;
    if (value >= key->least && value <= key->most)
        return WEIR_OK;
    return fail(WEIR_INVALID, "%s must be from %g to %g%s", key->name, key->least, key->most,
                time ? " seconds" : "");
}

static bool is_path(text_form_t form, const char *text)
{
    if (form == FORM_PROGRAM)
        return strchr(text, '/') != NULL;
    return form == FORM_LOCATION ? !strstr(text, "://") : form == FORM_PATH;
}

static weir_status_t copy_text(text_form_t form, const char *text, const char *folder,
                               scratch_t *memory, const char **copy)
{
    if (is_path(form, text) && strchr("~$", *text))
        return fail(WEIR_INVALID, "the %c in '%.200s' is not expanded; write the path in full",
                    *text, text);
    bool relative = is_path(form, text) && *text != '/';
    if (relative && strncmp(text, "./", 2) == 0)
        text += 2;
    size_t size = strlen(folder) + strlen(text) + 1;
    char *made = scratch_take(memory, size);
    if (!made)
        return fail_memory();
    snprintf(made, size, "%s%s", relative ? folder : "", text);
    for (char *at = made; form == FORM_KEYWORD && *at; at++)
        *at = ascii_lower(*at);
    *copy = made;
    return WEIR_OK;
}

/* Cuts the next word from *rest, in place, and leaves out its quotation marks. */
static weir_status_t cut_word(char **rest, char **word)
{
    char *from = *rest, *to = *word = *rest;
    for (char quote = '\0';;) {
        size_t length = words_find(from, quote ? (char[]){quote, '\0'} : BLANKS "\"'");
        char mark = from[length];
        memmove(to, from, length);
        to += length;
        from += length + (mark != '\0');
        if (quote && !mark)
            return fail(WEIR_INVALID, "a %c is not closed", quote);
        if (mark != '"' && mark != '\'')
            break;
        quote = (char)(quote ? '\0' : mark);
    }
    *to = '\0';
    from += strspn(from, BLANKS);
    *rest = *from ? from : NULL;
    return WEIR_OK;
}

static weir_status_t store_list(const setup_key_t *key, char *rest, const char *folder,
                                scratch_t *memory, const char *const **field)
{
    const char **list = scratch_take(memory, (strlen(rest) / 2 + 2) * sizeof *list);
    if (!list)
        return fail_memory();
    size_t count = 0;
    while (rest) {
        char *item;
        text_form_t form = FORM_PATH;
        if (key->form == FORM_COMMAND) {
            TRY(cut_word(&rest, &item));
            form = count == 0 ? FORM_PROGRAM : FORM_PLAIN;
        } else {
            item = words_unquote(words_cut(&rest, ','));
        }
        if (*item || form == FORM_PLAIN)
            TRY(copy_text(form, words_unescape(item), folder, memory, &list[count++]));
    }
    list[count] = NULL;
    *field = list;
    return count > 0 ? WEIR_OK : fail(WEIR_INVALID, "%s has no value", key->name);
}

weir_status_t setup_key_store(const setup_key_t *key, char *value, const char *folder,
                              void *settings, scratch_t *memory)
{
    void *field = (char *)settings + key->offset;
    value = words_unquote(value);
    if (!*value)
        return fail(WEIR_INVALID, "%s has no value", key->name);
    if (setup_key_is_list(key))
        return store_list(key, value, folder, memory, field);
    words_unescape(value);
    TRY(key->kind == WEIR_OPTION_TEXT ? copy_text(key->form, value, folder, memory, field)
                                      : parse(key, value, settings));
    return setup_key_check(key, settings);
}
