/* What names resolve to, in a form that a test can spell out. */
#ifndef WEIR_TESTS_CONFIG_NAMES_H
#define WEIR_TESTS_CONFIG_NAMES_H

#include <weir/array.h>

#include "support/harness.h"

#define WRITER WEIR_FOR_WRITER
#define READER WEIR_FOR_READER

/* As TEST(), with no configuration from outside and with the probe plugin on the path. */
#define CONFIG_TEST(function) cmocka_unit_test_setup_teardown(function, config_enter, harness_leave)
int config_enter(void **state);

/* "ENGINE PATH key=value, ENGINE PATH", with the settings that were given. Valid until the next
 * call. It also requires that the resolution's own text stands for the same. */
const char *resolved(const char *name, unsigned side);

weir_status_t try_name(const char *name, unsigned side);

#define REQUIRE_MEANS(name, side, expected) assert_string_equal(resolved(name, side), expected)
#define REQUIRE_REFUSED(name, side, text) REQUIRE_ERROR(try_name(name, side), WEIR_INVALID, text)

#endif
