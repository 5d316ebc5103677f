#include "monitor/config.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "monitor/sums.h"

typedef struct loader {
    config_t *config;
    sheet_t seen;
} loader_t;

static weir_status_t parse_as(weir_option_kind_t kind, const char *key, const char *text, void *to)
{
    return weir_option_parse(&(weir_option_t){key, kind, .choices = "none|slurm|alps"}, text, to);
}

static weir_status_t parse_interval(const char *key, const char *text, double *seconds)
{
    TRY(parse_as(WEIR_OPTION_SECONDS, key, text, seconds));
    if (*seconds < 0.01 || *seconds > 86400)
        return fail(WEIR_INVALID, "%s is from 10ms to a day", key);
    return WEIR_OK;
}

/* `known` has a space after each word. */
static weir_status_t refuse(const char *key, const char *known)
{
    char words[256], *rest = words;
    nearest_t nearest = {.typed = key};
    snprintf(words, sizeof words, "%s", known);
    for (const char *word; (word = strtok_r(rest, " ", &rest));)
        nearest_offer(&nearest, word);
    return fail(WEIR_INVALID, "'%s' is not a setting here; the nearest is '%s'", key, nearest.word);
}

/* Whether the text is on or off, by any of their words. A number is neither. */
static bool is_switch(const char *text, bool *is_on)
{
    return (*text < '0' || *text > '9') && parse_as(WEIR_OPTION_SWITCH, "", text, is_on) == WEIR_OK;
}

#define PACE_KEYS "interval stale io meta load rpc lock job_stats process "

static weir_status_t pace_set(pace_t *pace, const char *key, const char *value, const char *known)
{
    if (words_match(key, "interval"))
        return parse_interval(key, value, &pace->interval);
    if (words_match(key, "stale"))
        return parse_interval(key, value, &pace->stale);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        if (!words_match(key, class_names[i]))
            continue;
        bool is_on;
        if (!is_switch(value, &is_on))
            return parse_interval(key, value, &pace->classes[i]);
        pace->classes[i] = is_on ? -1 : 0;
        return WEIR_OK;
    }
    return refuse(key, known);
}

weir_status_t pace_change(pace_t *pace, const char *settings)
{
    char text[1024], *rest = text;
    if (snprintf(text, sizeof text, "%s", settings) >= (int)sizeof text)
        return fail(WEIR_INVALID, "the settings are over %zu bytes", sizeof text - 1);
    pace_t changed = *pace;
    for (char *value; (value = strtok_r(rest, " ,", &rest));) {
        const char *key = strsep(&value, "=");
        if (!value)
            return fail(WEIR_INVALID, "'%s' is not KEY=VALUE, such as io=5s or lock=off", key);
        TRY(pace_set(&changed, key, value, PACE_KEYS));
    }
    *pace = changed;
    return WEIR_OK;
}

double pace_of(const pace_t *pace, class_t class)
{
    /* Going through every process costs far more than the rest together. */
    double usual = class == CLASS_PROCESS ? MAX(pace->interval, 30) : pace->interval;
    return pace->classes[class] < 0 ? usual : pace->classes[class];
}

double pace_stale(const pace_t *pace)
{
    return pace->stale < 0 ? MAX(3 * pace->interval, 30) : pace->stale;
}

short_text_t pace_text(const pace_t *pace)
{
    short_text_t text;
    char *end = text.s + sprintf(text.s, "interval=%.5gs", pace->interval);
    for (class_t i = 0; i < CLASS_COUNT; i++)
        end += pace_of(pace, i) > 0 ? sprintf(end, " %s=%.5gs", class_names[i], pace_of(pace, i))
                                    : sprintf(end, " %s=off", class_names[i]);
    sprintf(end, " stale=%.6gs", pace_stale(pace));
    return text;
}

static char *lower(char *text)
{
    for (char *at = text; *at; at++)
        *at = ascii_lower(*at);
    return text;
}

static weir_status_t parse_amount(const char *key, const char *text, double *amount)
{
    char *end;
    uint64_t bytes;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_memory();
    *amount = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end > text && *amount >= 0 && isfinite(*amount) && (!*end || is(words_trim(end), "%"))) {
        *amount /= *end ? 100 : 1;
        return WEIR_OK;
    }
    if (parse_as(WEIR_OPTION_SIZE, key, text, &bytes) != WEIR_OK)
        return fail(WEIR_INVALID, "%s is '%s'; expected such as 5000, 90%% or 2GB", key, text);
    *amount = (double)bytes;
    return WEIR_OK;
}

static weir_status_t set_threshold(threshold_t *threshold, const char *key, char *value)
{
    if (is(key, "name")) {
        threshold->name = value;
    } else if (is(key, "by")) {
        if (!is_among(threshold->by = lower(value), GROUPS))
            return fail(WEIR_INVALID, "by is '%s'; expected one of%.*s", value,
                        (int)strlen(GROUPS) - 1, GROUPS);
    } else if (is(key, "metric")) {
        if (!is_metric(threshold->metric = lower(value)))
            return fail(WEIR_INVALID, "'%s' is not a metric; docs/monitor.md lists them", value);
    } else if (is(key, "hysteresis")) {
        return parse_amount(key, value, &threshold->hysteresis);
    } else if (is(key, "notice") || is(key, "critical")) {
        return parse_amount(key, value, &threshold->bounds[is(key, "notice") ? 1 : 2]);
    } else {
        return refuse(key, "by name metric notice critical hysteresis ");
    }
    return WEIR_OK;
}

static weir_status_t set_monitor(config_t *config, const char *key, const char *value)
{
    bool is_on;
    if (is(key, "jobs"))
        return parse_as(WEIR_OPTION_CHOICE, key, value, &config->jobs);
    if (is(key, "jobs_interval"))
        return parse_interval(key, value, &config->jobs_interval);
    if (is(key, "jobs_command"))
        config->jobs_command = value;
    else if (is(key, "notices"))
        config->notices = value;
    else if (is(key, "syslog"))
        config->syslog = !is_switch(value, &is_on) ? value : is_on ? "/dev/log" : NULL;
    else
        return pace_set(&config->pace, key, value,
                        PACE_KEYS "jobs jobs_command jobs_interval notices syslog ");
    return WEIR_OK;
}

static weir_status_t visit(void *self, int line, char *section, char *key, char *value)
{
    (void)line;
    loader_t *loader = self;
    config_t *config = loader->config;
    section = words_trim(section);
    size_t length = strcspn(section, BLANKS);
    const char *title = words_trim(section + length);
    bool is_threshold = word_is(section, length, "threshold") && *title;
    if (!is_threshold && !words_match(section, "monitor"))
        return fail(WEIR_INVALID, "expected a section [monitor] or [threshold NAME]");
    entry_t *seen = sheet_at(&loader->seen, (fields_t){title, .name = key ? lower(key) : NULL});
    char *kept = scratch_text(&config->memory, key ? words_unquote(value) : title);
    if (!seen || !kept)
        return fail_memory();
    if (seen->count++ > 0)
        return fail(WEIR_INVALID, "'%s' is given twice", key ? key : section);
    if (!key) {
        threshold_t threshold = {kept, .bounds = {0, INFINITY, INFINITY}, .hysteresis = 0.1};
        return !is_threshold || ARRAY_PUSH(config->thresholds, threshold) ? WEIR_OK : fail_memory();
    }
    if (!*kept)
        return fail(WEIR_INVALID, "'%s' has no value", key);
    if (is_threshold)
        return set_threshold(&config->thresholds.items[config->thresholds.count - 1], key, kept);
    return set_monitor(config, key, kept);
}

static const char *fault_in(const threshold_t *threshold)
{
    double notice = threshold->bounds[WEIR_LEVEL_NOTICE];
    double critical = threshold->bounds[WEIR_LEVEL_CRITICAL];
    if (!threshold->by || !threshold->metric || (isinf(notice) && isinf(critical)))
        return "it needs by, metric, and notice or critical";
    if (isfinite(notice) && notice > critical)
        return "notice is above critical";
    if (!is_among(threshold->by, groups_of(threshold->metric)))
        return "that group has no such metric; docs/monitor.md lists those of each";
    if (is_among(threshold->metric, " cpu memory full busy ") &&
        (isfinite(critical) ? critical : notice) > 1)
        return "that metric is a share, and never passes 1; write such as 90%";
    return threshold->hysteresis < 1 ? NULL : "hysteresis is a share, such as 10%";
}

weir_status_t hub_config_read(config_t *config, const char *path)
{
    *config = (config_t){.pace = {.interval = 10, .stale = -1}, .jobs_interval = 30};
    for (size_t i = 0; i < CLASS_COUNT; i++)
        config->pace.classes[i] = -1;
    loader_t loader = {.config = config};
    weir_status_t status = path ? config_file_read_all(path, visit, &loader) : WEIR_OK;
    sheet_free(&loader.seen);
    TRY(status);
    for (size_t i = 0; i < config->thresholds.count; i++) {
        const threshold_t *threshold = &config->thresholds.items[i];
        if (fault_in(threshold))
            return fail(WEIR_INVALID, "%s: [threshold %s]: %s", path, threshold->title,
                        fault_in(threshold));
    }
    if (config->jobs_command && config->jobs == JOBS_NONE)
        return fail(WEIR_INVALID, "%s: jobs_command needs jobs = slurm or alps", path);
    return WEIR_OK;
}

void hub_config_free(config_t *config)
{
    free(config->thresholds.items);
    scratch_free(&config->memory);
}
