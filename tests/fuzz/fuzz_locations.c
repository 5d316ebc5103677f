/* Takes an input as a weir.ini with a section [a], and as a location. What resolves is accepted by
 * the other ranks too, and its printed form resolves to the same places and settings. */
#include <stdlib.h>
#include <string.h>

#include <weir/array.h>

#include "array/location.h"
#include "fuzz.h"

static void check_same(const weir_location_t *a, const weir_location_t *b)
{
    REQUIRE_TEXT(b->engine, a->engine);
    REQUIRE_TEXT(b->path, a->path);
    for (size_t i = 0; i < a->setting_count; i++)
        if (a->settings[i]->given)
            REQUIRE_TEXT(b->settings[i]->value, a->settings[i]->value);
}

static void check_shared(const char *name, const char *config, unsigned side,
                         const weir_resolution_t *resolution)
{
    char *text;
    locations_t locations;
    REQUIRE_OK(locations_lookup(name, &(weir_options_t){.config = config}, side, &text));
    if (locations_parse(text, side, &locations) == WEIR_OK) {
        REQUIRE_EQUAL(locations.count, resolution->location_count);
        for (size_t i = 0; i < locations.count; i++) {
            REQUIRE_TEXT(locations.items[i].path, resolution->locations[i]->path);
            (void)location_wants(&locations.items[i], "wind_u");
        }
        locations_free(&locations);
    } else {
        REQUIRE(strstr(text, "first_pass=")); /* only its plugin may be missing */
    }
    free(text);
}

static void try_name(const char *name, const char *config, unsigned side)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.config = config;
    weir_resolution_t *first, *second;
    if (weir_resolve(name, side, NULL, &options, &first) != WEIR_OK)
        return;
    check_shared(name, config, side, first);
    REQUIRE_OK(weir_resolve(first->text, side, NULL, &options, &second));
    REQUIRE_EQUAL(second->location_count, first->location_count);
    for (size_t i = 0; i < first->location_count; i++)
        check_same(first->locations[i], second->locations[i]);
    weir_resolution_free(first);
    weir_resolution_free(second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fence_enter();
    put_file("given.ini", data, size);
    char *name = strndup((const char *)data, size);
    for (unsigned side = 0; side < 2; side++) {
        try_name("a", "given.ini", side ? WEIR_FOR_READER : WEIR_FOR_WRITER);
        try_name(name, "/dev/null", side ? WEIR_FOR_READER : WEIR_FOR_WRITER);
    }
    free(name);
    fence_leave();
    return 0;
}
