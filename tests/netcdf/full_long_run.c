#include <string.h>

#include <weir/array.h>

#include "support/harness.h"

/* More than the 65,535 times that HDF5 lets an object's attributes be replaced. */
enum { STEPS = 66000 };

static void an_attribute_may_change_in_every_step(void **state)
{
    (void)state;
    weir_writer_t *writer;
    REQUIRE_OK(weir_writer_open(&writer, "x.nc", NULL));
    for (int32_t step = 0; step < STEPS; step++) {
        REQUIRE_OK(weir_set_text(writer, NULL, "parity", step % 2 ? "odd" : "even"));
        REQUIRE_OK(weir_write(writer, "n", WEIR_I32, NULL, &step));
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));

    weir_reader_t *reader;
    const weir_attribute_t *parity;
    int32_t n;
    REQUIRE_OK(weir_reader_open(&reader, "x.nc", NULL));
    REQUIRE_OK(weir_seek(reader, STEPS - 1));
    REQUIRE_OK(weir_read(reader, "n", WEIR_I32, NULL, &n, sizeof n));
    REQUIRE_OK(weir_find_attribute(reader, NULL, "parity", &parity));
    REQUIRE(n == STEPS - 1 && strcmp(*(const char *const *)parity->data, "odd") == 0);
    REQUIRE_OK(weir_reader_close(reader));
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(an_attribute_may_change_in_every_step)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
