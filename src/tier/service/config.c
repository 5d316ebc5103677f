#include <stddef.h>

#include "tier/service/service.h"

typedef struct reading {
    settings_t *settings;
    const char *file;
    int tier; /* whose section this is, or -1 */
    unsigned seen[1 + TIERS_MAX];
} reading_t;

#define ROW(key, kind, field, initial, choices)                                                    \
    {                                                                                              \
        key, WEIR_OPTION_##kind, WEIR_FOR_BOTH, offsetof(settings_t, field), initial, choices, ""  \
    }

static const weir_option_t general[] = {
    ROW("folder", TEXT, folders, NULL, NULL),
    ROW("node", TEXT, node, NULL, NULL),
    ROW("session", TEXT, session, NULL, NULL),
    ROW("filesystem", TEXT, filesystem, NULL, NULL),
    ROW("rate", SIZE, rate, "0", NULL),
    ROW("settle", SECONDS, settle, "1s", NULL),
    ROW("timeout", SECONDS, timeout, "60s", NULL),
    ROW("fsync", CHOICE, sync_stays, "slow", "slow|tier"),
    ROW("replace", SWITCH, replace, "off", NULL),
    ROW("cache", SWITCH, cache, "off", NULL),
    ROW("stripe_count", COUNT, stripe_count, "0", NULL),
    ROW("stripe_size", SIZE, stripe_size, "1MiB", NULL),
    {0},
};

static const weir_option_t of_tier[] = {
    ROW("path", TEXT, tiers[0].path, NULL, NULL),
    ROW("capacity", SIZE, tiers[0].capacity, NULL, NULL),
    {0},
};

static weir_status_t set_text(char *field, size_t size, const char *text)
{
    if (strlen(text) >= size)
        return fail(WEIR_INVALID, "'%s' is longer than %zu bytes", text, size - 1);
    memcpy(field, text, strlen(text) + 1);
    return WEIR_OK;
}

/* A relative path is from the file's own folder. */
static weir_status_t set_path(const reading_t *reading, const char *value, char *real, char *typed)
{
    int base = *value == '/' ? 0 : (int)(last_name(reading->file) - reading->file);
    path_t path = path_of("%.*s%s", base, reading->file, value), resolved;
    struct stat info;
    if (!realpath(path.s, resolved.s) || stat(resolved.s, &info) != 0)
        return fail_errno("cannot find the folder '%s'", path.s);
    if (!S_ISDIR(info.st_mode) || !resolved.s[1])
        return fail(WEIR_INVALID, "'%s' is not a folder below the root", path.s);
    for (size_t end = strlen(path.s); path.s[end - 1] == '/'; end--)
        path.s[end - 1] = '\0';
    TRY(typed ? set_text(typed, ROOT_MAX, *path.s == '/' ? path.s : resolved.s) : WEIR_OK);
    return set_text(real, ROOT_MAX, resolved.s);
}

static weir_status_t begin_section(reading_t *reading, char *section)
{
    settings_t *settings = reading->settings;
    size_t length = strcspn(section, BLANKS);
    const char *name = words_trim(section + length);
    reading->tier = -1;
    if (words_match(section, "tiers"))
        return WEIR_OK;
    if (!word_is(section, length, "tier") || !*name)
        return fail(WEIR_INVALID, "[%s]: expected [tiers] or [tier NAME]", section);
    for (int tier = 0; tier < settings->tier_count; tier++)
        if (words_match(settings->tiers[tier].name, name))
            return fail(WEIR_INVALID, "there is a [tier %s] already", name);
    if (settings->tier_count == TIERS_MAX)
        return fail(WEIR_INVALID, "there may be at most %d fast tiers", TIERS_MAX);
    reading->tier = settings->tier_count++;
    return set_text(settings->tiers[reading->tier].name, WORD_MAX, name);
}

static weir_status_t visit(void *self, int line, char *section, char *key, char *value)
{
    (void)line;
    reading_t *reading = self;
    settings_t *settings = reading->settings;
    if (!key)
        return begin_section(reading, words_trim(section));
    const weir_option_t *table = reading->tier < 0 ? general : of_tier, *row = table;
    nearest_t nearest = {.typed = key};
    for (; row->key && !words_match(row->key, key); row++)
        nearest_offer(&nearest, row->key);
    if (!row->key)
        return fail(WEIR_INVALID, "[%s] has no key '%s'; the nearest is '%s'", section, key,
                    nearest.word);
    unsigned *seen = &reading->seen[1 + reading->tier], bit = 1U << (row - table);
    if (*seen & bit && row != general)
        return fail(WEIR_INVALID, "%s is given twice", row->key);
    *seen |= bit;
    value = words_unescape(words_unquote(value));
    if (!*value)
        return fail(WEIR_INVALID, "%s has no value", row->key);
    char *base = (char *)settings + (size_t)MAX(reading->tier, 0) * sizeof settings->tiers[0];
    if (row == of_tier)
        return set_path(reading, value, base + row->offset, NULL);
    if (row != general)
        return row->kind == WEIR_OPTION_TEXT ? set_text(base + row->offset, WORD_MAX, value)
                                             : weir_option_parse(row, value, base);
    if (settings->folder_count == FOLDERS_MAX)
        return fail(WEIR_INVALID, "there may be at most %d folders", FOLDERS_MAX);
    int i = settings->folder_count++;
    return set_path(reading, value, settings->folders[i].real, settings->folders[i].typed);
}

static weir_status_t finish(settings_t *settings)
{
    char host[65] = "";
    gethostname(host, sizeof host - 1);
    if (!*settings->node)
        snprintf(settings->node, WORD_MAX, "%s-%u", host, geteuid());
    if (strchr(settings->node, '/') || *settings->node == '.')
        return fail(WEIR_INVALID, "node names a folder, so it has no / and no leading dot");
    if (!settings->folder_count || !settings->tier_count)
        return fail(WEIR_INVALID, "it needs a folder in [tiers], and at least one [tier NAME]");
    if (settings->stripe_count > WEIR_MAX_STRIPES || !is_stripe_size(settings->stripe_size))
        return fail(WEIR_INVALID,
                    "stripe_count is at most %d, and stripe_size is a multiple of 64KiB up to 1GiB",
                    WEIR_MAX_STRIPES);
    if (*settings->filesystem && !*settings->session)
        return fail(WEIR_INVALID, "filesystem needs the session in which the monitor runs");
    for (int i = 0; i < settings->tier_count; i++) {
        char *path = settings->tiers[i].path;
        if (!*path || !settings->tiers[i].capacity)
            return fail(WEIR_INVALID, "[tier %s] needs a path and a capacity",
                        settings->tiers[i].name);
        TRY(set_text(path, ROOT_MAX, path_of("%s/weir-tier.%s", path, settings->node).s));
        bool clashes = node_folder(&(node_t){.settings = settings}, path);
        for (int j = 0; j < i; j++)
            clashes |= strcmp(path, settings->tiers[j].path) == 0;
        if (clashes)
            return fail(WEIR_INVALID,
                        "the path of [tier %s] is another tier's, or in a managed folder",
                        settings->tiers[i].name);
    }
    return WEIR_OK;
}

weir_status_t settings_read(const char *file, settings_t *settings)
{
    memset(settings, 0, sizeof *settings);
    for (const weir_option_t *row = general; row->key; row++)
        TRY(row->initial ? weir_option_parse(row, row->initial, settings) : WEIR_OK);
    TRY(config_file_read_all(file, visit, &(reading_t){settings, file, .tier = -1}));
    return status_context(finish(settings), "%s", file);
}

weir_status_t weir_tier_check(const char *file, weir_buffer_t *description)
{
    settings_t s;
    TRY(settings_read(file, &s));
    for (int i = 0; i < s.folder_count; i++)
        buffer_print(description, "folder %s\n", s.folders[i].real);
    for (int i = 0; i < s.tier_count; i++)
        buffer_print(description, "tier %s: %s in %s\n", s.tiers[i].name,
                     size_text(s.tiers[i].capacity).s, s.tiers[i].path);
    buffer_print(description, "rate %s%s, fsync %s, replace %s, cache %s, session %s\n",
                 s.rate ? size_text(s.rate).s : "unlimited", s.rate ? "/s" : "",
                 s.sync_stays ? "tier" : "slow", s.replace ? "on" : "off", s.cache ? "on" : "off",
                 *s.session ? s.session : "none");
    return weir_buffer_status(description);
}
