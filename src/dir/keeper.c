#include "dir/keeper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/support.h"
#include "dir/answer.h"
#include "dir/path.h"

/* The keepers that come with Weir as plugins. Others may be installed. */
static const struct {
    const char *scheme, *package;
} known_plugins[] = {{"etcd", "libcurl4-gnutls-dev"}};

static const weir_keeper_services_t services = {sizeof services, weir_fail, answer_add};

static weir_status_t fail_long(void)
{
    return fail(WEIR_INVALID, "the directory's location has more than %d bytes",
                WEIR_DIR_PATH_MAX - 1);
}

static weir_status_t load_plugin(keeper_t *keeper, const char *scheme)
{
    const char *package = NULL;
    for (size_t i = 0; i < COUNT_OF(known_plugins); i++)
        if (strcmp(scheme, known_plugins[i].scheme) == 0)
            package = known_plugins[i].package;
    if (!package && !plugin_exists("directory", scheme))
        return fail(WEIR_INVALID,
                    "%s:// is no kind of directory: give a folder or etcd://HOST:PORT", scheme);
    plugin_t plugin;
    TRY(plugin_load("directory", scheme, "weir_keeper_plugin", package, &plugin));
    keeper->table = ((__typeof__(&weir_keeper_plugin))plugin.entry)(&services);
    if (!keeper->table || keeper->table->size < sizeof(weir_keeper_t))
        return fail(WEIR_UNSUPPORTED, "%s does not suit this version of Weir", plugin.path);
    return WEIR_OK;
}

static weir_status_t open_plugin(keeper_t *keeper, char *scheme, const weir_dir_options_t *options)
{
    char *rest = strstr(scheme, "://");
    for (char *letter = scheme; letter < rest; letter++)
        *letter = ascii_lower(*letter);
    snprintf(keeper->location, sizeof keeper->location, "%s", scheme);
    *rest = '\0';
    rest += 3;
    TRY(load_plugin(keeper, scheme));
    const char *place = words_cut(&rest, '?');
    keeper->settings = calloc(1, keeper->table->settings_size + 1);
    if (!keeper->settings)
        return fail_memory();
    char none[] = "";
    option_set_t set = {keeper->table->options, keeper->settings};
    weir_status_t status = options_parse(rest ? rest : none, WEIR_FOR_BOTH, &set, 1);
    if (status == WEIR_OK)
        status = keeper->table->open(&keeper->self, place, keeper->settings, options);
    return status_context(status, "the directory %s", keeper->location);
}

/* The path is made absolute, since the process may change its working folder. */
static weir_status_t open_folder(keeper_t *keeper, const char *folder,
                                 const weir_dir_options_t *options)
{
    char here[PATH_MAX] = "";
    if (*folder != '/' && !getcwd(here, sizeof here))
        return fail_errno("cannot find the working folder, for '%s'", folder);
    while (strncmp(folder, "./", 2) == 0)
        folder += 1 + strspn(folder + 1, "/");
    int length = snprintf(keeper->location, sizeof keeper->location, "%s%s%s", here,
                          *here && here[1] ? "/" : "", folder);
    if (length >= WEIR_DIR_PATH_MAX)
        return fail_long();
    while (length > 1 && keeper->location[length - 1] == '/')
        keeper->location[--length] = '\0';
    keeper->table = &folder_keeper;
    return folder_keeper.open(&keeper->self, keeper->location, NULL, options);
}

weir_status_t keeper_open(keeper_t *keeper, const char *location, const weir_dir_options_t *options)
{
    if (strncmp(location, "\xef\xbb\xbf", 3) == 0) /* from a file that an editor has marked */
        location += 3;
    if (snprintf(keeper->words, sizeof keeper->words, "%s", location) >= WEIR_DIR_PATH_MAX)
        return fail_long();
    char *text = words_unquote(words_trim(keeper->words));
    if (!*text || has_control_character(text))
        return fail(WEIR_INVALID, "the directory's location is empty or has a control character");
    size_t scheme = strcspn(text, ":/");
    if (strncmp(text + scheme, "://", 3) == 0)
        return open_plugin(keeper, text, options);
    if (text[scheme] == ':' && word_is(text, scheme, "etcd"))
        return fail(WEIR_INVALID,
                    "write '%s' as etcd://HOST:PORT, or with ./ before it if it is a "
                    "folder",
                    text);
    return open_folder(keeper, text, options);
}

void keeper_close(keeper_t *keeper)
{
    if (keeper->self)
        keeper->table->close(keeper->self);
    free(keeper->settings);
}
