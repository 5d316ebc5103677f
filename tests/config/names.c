#include "names.h"

#include <stdlib.h>

enum { SUMMARY_MAX = 16384 };

int config_enter(void **state)
{
    unsetenv("WEIR_CONFIG");
    setenv("WEIR_SITE_CONFIG", "/dev/null", 1);
    setenv("WEIR_PLUGIN_PATH", BUILD_DIR "/tests/plugins:" BUILD_DIR "/lib/weir", 1);
    return harness_enter(state);
}

static void summarise(const weir_resolution_t *resolution, char *summary)
{
    FILE *out = fmemopen(summary, SUMMARY_MAX, "w");
    REQUIRE(out);
    for (size_t i = 0; i < resolution->location_count; i++) {
        const weir_location_t *location = resolution->locations[i];
        fprintf(out, "%s%s%s%s", i ? ", " : "", location->engine, *location->path ? " " : "",
                location->path);
        for (size_t s = 0; s < location->setting_count; s++) {
            const weir_setting_t *setting = location->settings[s];
            if (setting->given)
                fprintf(out, " %s=%s", setting->option->key, setting->value);
        }
    }
    fclose(out);
}

const char *resolved(const char *name, unsigned side)
{
    static char summary[SUMMARY_MAX], summary_again[SUMMARY_MAX];
    weir_resolution_t *resolution, *again;
    REQUIRE_OK(weir_resolve(name, side, NULL, NULL, &resolution));
    REQUIRE_OK(weir_resolve(resolution->text, side, NULL, NULL, &again));
    summarise(resolution, summary);
    summarise(again, summary_again);
    weir_resolution_free(resolution);
    weir_resolution_free(again);
    assert_string_equal(summary, summary_again);
    return summary;
}

weir_status_t try_name(const char *name, unsigned side)
{
    weir_resolution_t *resolution;
    weir_status_t status = weir_resolve(name, side, NULL, NULL, &resolution);
    weir_resolution_free(resolution);
    return status;
}
