#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "support/harness.h"

#include "base/support.h"

typedef struct settings {
    const char *text;
    uint64_t count, size;
    double seconds;
    bool on;
    int choice;
} settings_t;

static const weir_option_t table[] = {
    {"label", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, offsetof(settings_t, text), NULL, NULL, ""},
    {"readers", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, offsetof(settings_t, count), "1", NULL, ""},
    {"budget", WEIR_OPTION_SIZE, WEIR_FOR_WRITER, offsetof(settings_t, size), NULL, NULL, ""},
    {"timeout", WEIR_OPTION_SECONDS, WEIR_FOR_BOTH, offsetof(settings_t, seconds), "1m", NULL, ""},
    {"observe", WEIR_OPTION_SWITCH, WEIR_FOR_READER, offsetof(settings_t, on), "off", NULL, ""},
    {"full", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, offsetof(settings_t, choice), "drop",
     "block|drop|spill", ""},
    {0},
};

static settings_t settings;

static weir_status_t parse(const char *text, unsigned side)
{
    static char copy[256];
    snprintf(copy, sizeof copy, "%s", text);
    memset(&settings, 0x55, sizeof settings);
    return options_parse(copy, side, &(option_set_t){table, &settings}, 1);
}

static const settings_t *parsed(const char *text)
{
    REQUIRE_OK(parse(text, WEIR_FOR_BOTH));
    return &settings;
}

static void what_is_not_given_has_its_default(void **state)
{
    (void)state;
    parsed("");
    REQUIRE(!settings.text && settings.count == 1 && settings.size == WEIR_UNSET);
    REQUIRE(settings.seconds == 60 && !settings.on && settings.choice == 1);
}

static void sizes_and_times_have_units(void **state)
{
    (void)state;
    REQUIRE(parsed("budget=4096")->size == 4096);
    REQUIRE(parsed("budget=64KiB")->size == 65536);
    REQUIRE(parsed("budget=64 kib")->size == 65536);
    REQUIRE(parsed("budget=2G")->size == 2147483648);
    REQUIRE(parsed("budget=1.5GB")->size == 1500000000);
    REQUIRE(parsed("budget=0.3kb")->size == 300);
    REQUIRE(parsed("budget=1e6")->size == 1000000);
    REQUIRE(parsed("budget=9007199254740993B")->size == 9007199254740993);
    REQUIRE(parsed("timeout=2.5")->seconds == 2.5);
    REQUIRE(parsed("timeout=250ms")->seconds == 0.25);
    REQUIRE(parsed("timeout=5 min")->seconds == 300);
    REQUIRE(parsed("timeout=.5H")->seconds == 1800);
    REQUIRE(parsed("timeout=Never")->seconds == WEIR_FOREVER);
}

static void case_spaces_and_escapes_are_understood(void **state)
{
    (void)state;
    parsed(" FULL = Spill && Observe=YES & readers=010 & label= a\\&b=c\\d\\  &");
    REQUIRE(settings.choice == 2 && settings.on && settings.count == 10);
    assert_string_equal(settings.text, "a&b=c\\d ");
}

static void a_bad_value_is_refused_with_what_is_expected(void **state)
{
    (void)state;
    static const char *const wrong[] = {
        "label=",
        "readers=-1",
        "readers=1.5",
        "readers=2x",
        "readers=",
        "budget=-1",
        "budget=1.5",
        "budget=0x10",
        "budget=1,5GB",
        "budget=MiB",
        "budget=1MiBs",
        "budget=1e30",
        "budget=inf",
        "budget=20000PB",
        "budget=.",
        "timeout=-1",
        "timeout=nan",
        "timeout=1y",
        "timeout=1e400",
        "timeout=1:30",
        "observe=2",
        "full=blocking",
        "full=bloc",
        "full=drop|spill",
        "readers=18446744073709551616",
    };
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        REQUIRE_ERROR(parse(wrong[i], WEIR_FOR_BOTH), WEIR_INVALID, "': expected ");
    REQUIRE_ERROR(parse("full=x", WEIR_FOR_BOTH), WEIR_INVALID, "one of block|drop|spill");
}

static void a_wrong_key_is_refused_with_the_nearest(void **state)
{
    (void)state;
    REQUIRE_ERROR(parse("bugdet=1", WEIR_FOR_WRITER), WEIR_INVALID, "nearest here is 'budget'");
    REQUIRE_ERROR(parse("TIME_OUT=1", WEIR_FOR_READER), WEIR_INVALID, "nearest here is 'timeout'");
    REQUIRE_ERROR(parse("budget=1", WEIR_FOR_READER), WEIR_INVALID, "only for writers");
    REQUIRE_ERROR(parse("observe=on", WEIR_FOR_WRITER), WEIR_INVALID, "only for readers");
    REQUIRE_ERROR(parse("full=drop&Full=drop", WEIR_FOR_WRITER), WEIR_INVALID, "given twice");
    REQUIRE_ERROR(parse("observe", WEIR_FOR_READER), WEIR_INVALID, "has no value");
}

static void the_locale_changes_nothing(void **state)
{
    (void)state;
    /* Turkish has a decimal comma, and its capital of i is not I. */
    char *folder = realpath(".", NULL);
    setenv("LOCPATH", folder, 1);
    free(folder);
    if (system("localedef -i tr_TR -f ISO-8859-9 ./made") != 0 || !setlocale(LC_ALL, "made"))
        skip_without("the locales package");
    unsetenv("LOCPATH");
    bool has_comma = strcmp(localeconv()->decimal_point, ",") == 0;
    weir_status_t status = parse("TIMEOUT=2.5&budget=1.5KIB&full=SPILL", WEIR_FOR_WRITER);
    setlocale(LC_ALL, "C");
    REQUIRE(has_comma && status == WEIR_OK);
    REQUIRE(settings.seconds == 2.5 && settings.size == 1536 && settings.choice == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(what_is_not_given_has_its_default),
        TEST(sizes_and_times_have_units),
        TEST(case_spaces_and_escapes_are_understood),
        TEST(a_bad_value_is_refused_with_what_is_expected),
        TEST(a_wrong_key_is_refused_with_the_nearest),
        TEST(the_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
