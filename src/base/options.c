/* Nothing here may log, since the log reads its level with weir_option_parse(). */
#include "base/options.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "base/words.h"

#define DIGITS "0123456789"

typedef union value {
    const char *text;
    uint64_t number;
    double seconds;
    bool on;
    int position;
} value_t;

/* Where `text` stands among the words of "a|b|c", or -1. */
static int position_among(const char *choices, const char *text)
{
    for (int position = 0; choices && *choices; position++) {
        size_t length = strcspn(choices, "|");
        if (word_is(choices, length, text))
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

/* Reads a decimal number with no sign. Returns the unit after it, or NULL if there is no number. */
static const char *read_amount(const char *text, long double *amount)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *end;
    *amount = strtold_l(text, &end, plain);
    freelocale(plain);
    bool decimal = strspn(text, DIGITS ".") > 0 && text + strspn(text, DIGITS ".eE+-") >= end;
    return decimal && end > text ? end + strspn(end, BLANKS) : NULL;
}

bool option_read_real(const char *text, double *value)
{
    long double amount;
    const char *unit = read_amount(text, &amount);
    *value = unit ? (double)amount : 0;
    return unit && !*unit;
}

static bool read_text(const weir_option_t *option, const char *text, value_t *value)
{
    (void)option;
    value->text = text;
    return *text != '\0';
}

static bool read_count(const weir_option_t *option, const char *text, value_t *value)
{
    (void)option;
    value->number = strtoull(text, NULL, 10); /* too large a number gives WEIR_UNSET */
    return *text && !text[strspn(text, DIGITS)] && value->number != WEIR_UNSET;
}

/* K and KiB are 1024 bytes, and KB is 1000. Gives 0 for what is no unit. */
static long double bytes_in(const char *unit)
{
    static const char prefixes[] = "kmgtp";
    if (!*unit || words_match(unit, "b"))
        return 1;
    const char *prefix = strchr(prefixes, ascii_lower(*unit));
    if (!prefix)
        return 0;
    bool binary = !unit[1] || words_match(unit + 1, "ib");
    if (!binary && !words_match(unit + 1, "b"))
        return 0;
    return powl(binary ? 1024 : 1000, (long double)(prefix - prefixes + 1));
}

static bool read_size(const weir_option_t *option, const char *text, value_t *value)
{
    (void)option;
    long double amount = 0;
    const char *unit = read_amount(text, &amount);
    long double scale = unit ? bytes_in(unit) : 0;
    if (scale == 0 || (scale == 1 && amount != floorl(amount)))
        return false;
    long double bytes = roundl(amount * scale);
    if (bytes >= (long double)WEIR_UNSET)
        return false;
    value->number = (uint64_t)bytes;
    return true;
}

static bool read_seconds(const weir_option_t *option, const char *text, value_t *value)
{
    static const long double scales[] = {1e-6L, 1e-3L, 1, 60, 60, 3600, 86400};
    (void)option;
    if (words_match(text, "never")) {
        value->seconds = WEIR_FOREVER;
        return true;
    }
    long double amount = 0;
    const char *unit = read_amount(text, &amount);
    int position = unit ? position_among("us|ms|s|m|min|h|d", *unit ? unit : "s") : -1;
    /* The bound keeps a deadline in nanoseconds within 63 bits. */
    if (position < 0 || amount * scales[position] > 1e9L)
        return false;
    value->seconds = (double)(amount * scales[position]);
    return true;
}

static bool read_switch(const weir_option_t *option, const char *text, value_t *value)
{
    (void)option;
    int position = position_among("off|on|no|yes|false|true|0|1", text);
    value->on = position % 2 == 1;
    return position >= 0;
}

static bool read_choice(const weir_option_t *option, const char *text, value_t *value)
{
    value->position = position_among(option->choices, text);
    return value->position >= 0;
}

static const struct kind {
    bool (*read)(const weir_option_t *option, const char *text, value_t *value);
    size_t size;
    value_t unset;
    const char *expected;
} kinds[] = {
    [WEIR_OPTION_TEXT] = {read_text, sizeof(char *), {.text = NULL}, "some text"},
    [WEIR_OPTION_COUNT] = {read_count, sizeof(uint64_t), {.number = WEIR_UNSET}, "a whole number"},
    [WEIR_OPTION_SIZE] = {read_size,
                          sizeof(uint64_t),
                          {.number = WEIR_UNSET},
                          "a size such as 4096, 64KiB or 1.5GB"},
    [WEIR_OPTION_SECONDS] = {read_seconds,
                             sizeof(double),
                             {.seconds = 0},
                             "a time such as 200ms, 10s, 5m or 1h, or never"},
    [WEIR_OPTION_SWITCH] = {read_switch, sizeof(bool), {.on = false}, "on or off"},
    [WEIR_OPTION_CHOICE] = {read_choice, sizeof(int), {.position = 0}, "one of "},
};

/* A NULL `text` gives the value of an option that has no default. */
static weir_status_t read_value(const weir_option_t *option, const char *text, value_t *value)
{
    if (option->kind < WEIR_OPTION_TEXT || option->kind > WEIR_OPTION_CHOICE)
        return fail(WEIR_INVALID, "option '%s' is of an unknown kind", option->key);
    const struct kind *kind = &kinds[option->kind];
    *value = kind->unset;
    if (!text || kind->read(option, text, value))
        return WEIR_OK;
    return fail(WEIR_INVALID, "%s='%.200s': expected %s%s", option->key, text, kind->expected,
                option->kind == WEIR_OPTION_CHOICE ? option->choices : "");
}

weir_status_t option_check(const weir_option_t *option, const char *text)
{
    value_t value;
    return read_value(option, text, &value);
}

weir_status_t weir_option_parse(const weir_option_t *option, const char *text, void *settings)
{
    value_t value;
    TRY(read_value(option, text, &value));
    memcpy((char *)settings + option->offset, &value, kinds[option->kind].size);
    return WEIR_OK;
}

const weir_option_t *option_find(const weir_option_t *options, const char *key, unsigned sides)
{
    for (const weir_option_t *option = options; option && option->key; option++)
        if ((option->sides & sides) && words_match(key, option->key))
            return option;
    return NULL;
}

weir_status_t options_refuse(const char *key, unsigned side, const option_set_t *sets,
                             size_t set_count)
{
    nearest_t nearest = {.typed = key};
    char known[ERROR_TEXT_MAX / 2] = "";
    const char *verdict = "is unknown";
    for (size_t s = 0; s < set_count; s++) {
        if (option_find(sets[s].options, key, WEIR_FOR_BOTH))
            verdict = side == WEIR_FOR_WRITER ? "is only for readers" : "is only for writers";
        for (const weir_option_t *option = sets[s].options; option && option->key; option++) {
            if (!(option->sides & side))
                continue;
            nearest_offer(&nearest, option->key);
            size_t used = strlen(known);
            snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", option->key);
        }
    }
    if (!nearest.word)
        return fail(WEIR_INVALID, "option '%.100s' %s; there are none to set here", key, verdict);
    return fail(WEIR_INVALID, "option '%.100s' %s; the nearest here is '%s' (of %s)", key, verdict,
                nearest.word, known);
}

weir_status_t options_next(char **rest, char **key, char **value)
{
    *key = *value = NULL;
    while (*rest && !*key) {
        char *pair = words_cut(rest, '&');
        if (!*pair)
            continue;
        *key = words_cut(&pair, '=');
        if (!pair)
            return fail(WEIR_INVALID, "option '%.100s' has no value; write key=value&key=value",
                        *key);
        *value = words_unescape(words_trim(pair));
    }
    return WEIR_OK;
}

static weir_status_t store_defaults(const option_set_t *set)
{
    for (const weir_option_t *option = set->options; option && option->key; option++)
        TRY(weir_option_parse(option, option->initial, set->settings));
    return WEIR_OK;
}

/* `seen` lists the rows that have been given. */
static weir_status_t store_once(const weir_option_t *option, const char *text, void *settings,
                                weir_buffer_t *seen)
{
    uintptr_t row = (uintptr_t)option;
    for (size_t at = 0; at < seen->size; at += sizeof row)
        if (memcmp(seen->data + at, &row, sizeof row) == 0)
            return fail(WEIR_INVALID, "option '%s' is given twice", option->key);
    weir_buffer_raw(seen, &row, sizeof row);
    TRY(weir_buffer_status(seen));
    return weir_option_parse(option, text, settings);
}

static weir_status_t store_given(char *text, unsigned side, const option_set_t *sets,
                                 size_t set_count, weir_buffer_t *seen)
{
    for (;;) {
        char *key, *value;
        TRY(options_next(&text, &key, &value));
        if (!key)
            return WEIR_OK;
        size_t s = 0;
        while (s < set_count && !option_find(sets[s].options, key, side))
            s++;
        if (s == set_count)
            return options_refuse(key, side, sets, set_count);
        TRY(store_once(option_find(sets[s].options, key, side), value, sets[s].settings, seen));
    }
}

weir_status_t options_parse(char *text, unsigned side, const option_set_t *sets, size_t set_count)
{
    for (size_t s = 0; s < set_count; s++)
        TRY(store_defaults(&sets[s]));
    weir_buffer_t seen = {0};
    weir_status_t status = store_given(text, side, sets, set_count, &seen);
    weir_buffer_free(&seen);
    return status;
}

bool option_is_same(const weir_option_t *option, const void *a, const void *b)
{
    const void *first = (const char *)a + option->offset;
    const void *second = (const char *)b + option->offset;
    if (option->kind == WEIR_OPTION_TEXT) {
        const char *one = *(const char *const *)first, *other = *(const char *const *)second;
        return one && other ? strcmp(one, other) == 0 : one == other;
    }
    return memcmp(first, second, kinds[option->kind].size) == 0;
}
