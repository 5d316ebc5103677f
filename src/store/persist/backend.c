#include "store/persist/backend.h"

#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/persist/label.h"

static weir_status_t parse(char *url, const weir_option_t *options, void *settings,
                           const char **place)
{
    char none[] = "";
    *place = words_unescape(words_cut(&url, '?'));
    return options_parse(url ? url : none, WEIR_FOR_BOTH, &(option_set_t){options, settings}, 1);
}

static const weir_backend_services_t services = {
    .size = sizeof services,
    .fail = weir_fail,
    .parse = parse,
    .checksum = kernel_checksum,
    .digest = label_digest,
    .pool_name = label_pool,
    .label_write = label_write,
    .label_read = label_read,
    .label_match = label_match,
};

static weir_status_t load_plugin(const char *scheme, const weir_backend_t **table)
{
    bool is_rados = strcmp(scheme, "rados") == 0;
    if (!is_rados && !plugin_exists("persist", scheme))
        return fail(WEIR_INVALID, "%s:// is no place to persist in: give a folder or rados://POOL",
                    scheme);
    plugin_t plugin;
    TRY(plugin_load("persist", scheme, "weir_backend_plugin", is_rados ? "librados-dev" : NULL,
                    &plugin));
    *table = ((__typeof__(&weir_backend_plugin))plugin.entry)(&services);
    return *table ? WEIR_OK
                  : fail(WEIR_UNSUPPORTED, "%s does not suit this version of Weir", plugin.path);
}

/* Moves *url past its scheme. */
static weir_status_t choose(char **url, const weir_backend_t **table)
{
    char *text = *url = words_unquote(words_trim(*url));
    if (!*text || has_control_character(text))
        return fail(WEIR_INVALID, "the place is empty or has a control character");
    *table = &folder_backend;
    size_t length = strcspn(text, ":/");
    if (text[length] != ':')
        return WEIR_OK;
    if (strncmp(text + length, "://", 3) != 0)
        return fail(WEIR_INVALID,
                    "write it as SCHEME://..., or with ./ before it if it is a folder");
    *url = text + length + 3;
    text[length] = '\0';
    for (char *letter = text; *letter; letter++)
        *letter = ascii_lower(*letter);
    return strcmp(text, "file") == 0 ? WEIR_OK : load_plugin(text, table);
}

static weir_status_t start(backend_t *backend, const weir_backend_t *table, const char *url,
                           const char *pool, void *context)
{
    weir_backend_t *calls = &backend->calls;
    memcpy(calls, table, MIN(table->size, sizeof *calls));
    if (!calls->open || !calls->close || !calls->store || !calls->remove || !calls->flush ||
        !calls->load || !calls->enumerate)
        return fail(WEIR_INVALID,
                    "the backend needs its size, and every function but cancel and fence");
    TRY(calls->open(url, pool, context, &backend->state));
    char folder[PATH_MAX];
    const char *place = table == &folder_backend && realpath(url, folder) ? folder : url ? url : "";
    backend->place = kernel_checksum(place, strcspn(place, "?")) | 1;
    return WEIR_OK;
}

static weir_status_t start_by_url(backend_t *backend, const char *url, const char *pool)
{
    char words[PATH_MAX];
    if (strncmp(url, "\xef\xbb\xbf", 3) == 0) /* from a file that an editor has marked */
        url += 3;
    if (snprintf(words, sizeof words, "%s", url) >= PATH_MAX)
        return fail(WEIR_INVALID, "the place has more than %d bytes", PATH_MAX - 1);
    char *rest = words;
    const weir_backend_t *table;
    TRY(choose(&rest, &table));
    return start(backend, table, rest, pool, NULL);
}

weir_status_t backend_open(backend_t *backend, const char *url, const char *pool,
                           const weir_backend_t *own, void *context)
{
    *backend = (backend_t){0};
    weir_status_t status =
        own ? start(backend, own, url, pool, context) : start_by_url(backend, url, pool);
    failure_t failure = {0};
    if (failure_keep(&failure,
                     status_context(status, "cannot persist in '%.200s'", url ? url : "")))
        backend_close(backend);
    return failure_raise(&failure);
}

void backend_close(backend_t *backend)
{
    if (backend->state)
        backend->calls.close(backend->state);
    *backend = (backend_t){0};
}
