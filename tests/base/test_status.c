/* Failures and their texts. */
#include "support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/support.h"

static void an_error_gains_context_and_may_quote_itself(void **state)
{
    (void)state;
    REQUIRE_STATUS(status_context(weir_fail(WEIR_FULL, "%d left", 0), "step %d", 3), WEIR_FULL);
    REQUIRE_OK(status_context(WEIR_OK, "unused"));
    weir_fail(WEIR_IO, "<%s>", weir_last_error());
    assert_string_equal(weir_last_error(), "<step 3: 0 left>");
}

static void a_long_error_is_cut_to_fit(void **state)
{
    (void)state;
    weir_fail(WEIR_IO, "%5000s", "x");
    status_context(WEIR_IO, "outer");
    REQUIRE(strlen(weir_last_error()) == ERROR_TEXT_MAX - 1);
    REQUIRE(strncmp(weir_last_error(), "outer: ", 7) == 0);
}

static void errno_picks_the_status_and_gives_the_cause(void **state)
{
    (void)state;
    static const int cases[][2] = {{ENOENT, WEIR_NOT_FOUND}, {ENOSPC, WEIR_FULL},
                                   {EDQUOT, WEIR_FULL},      {ENOMEM, WEIR_NO_MEMORY},
                                   {EACCES, WEIR_DENIED},    {EIO, WEIR_IO}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        errno = cases[i][0];
        REQUIRE_ERROR(fail_errno("cannot"), (weir_status_t)cases[i][1], strerror(cases[i][0]));
    }
}

static void *fail_twice(void *failure)
{
    failure_keep(failure, WEIR_OK);
    failure_keep(failure, weir_fail(WEIR_CORRUPT, "first 100%%s"));
    failure_keep(failure, weir_fail(WEIR_IO, "second"));
    return NULL;
}

static void a_thread_has_its_own_error_and_can_hand_on_the_first(void **state)
{
    (void)state;
    failure_t failure = {0};
    pthread_t thread;
    REQUIRE_OK(failure_raise(&failure));
    weir_fail(WEIR_BUSY, "mine");
    REQUIRE_OK(thread_start(&thread, "failing", fail_twice, &failure));
    pthread_join(thread, NULL);
    assert_string_equal(weir_last_error(), "mine");
    REQUIRE_ERROR(failure_raise(&failure), WEIR_CORRUPT, "first 100%s");
}

static void file_errors_name_the_file(void **state)
{
    (void)state;
    char bytes[4];
    int fd = open("data", O_RDWR | O_CREAT, 0600);
    REQUIRE_OK(io_write_at(fd, "abcdef", 6, 2, "data"));
    REQUIRE_OK(io_read_at(fd, bytes, 4, 4, "data"));
    REQUIRE(memcmp(bytes, "cdef", 4) == 0);
    REQUIRE_ERROR(io_read_at(fd, bytes, 4, 5, "data"), WEIR_CORRUPT, "'data' is cut short");
    close(fd);
    REQUIRE_ERROR(io_write_at(-1, bytes, 4, 0, "data"), WEIR_IO, "cannot write to 'data'");
}

/* Some distances within a page take another way, on some processors. */
static void a_read_fills_its_buffer_wherever_that_lies(void **state)
{
    (void)state;
    enum { PAGE = 4096, SIZE = 600001 };
    static _Alignas(PAGE) unsigned char stored[SIZE], got[PAGE + SIZE];
    for (size_t i = 0; i < SIZE; i++)
        stored[i] = (unsigned char)(1 + i % 251);
    int fd = open("long", O_RDWR | O_CREAT, 0600);
    REQUIRE_OK(io_write_at(fd, stored, SIZE, 0, "long"));
    for (size_t skew = 1; skew <= 40; skew += 3) {
        memset(got, 0, sizeof got);
        REQUIRE_OK(io_read_at(fd, got + skew, SIZE, 0, "long"));
        REQUIRE(memcmp(got + skew, stored, SIZE) == 0 && !got[skew - 1] && !got[skew + SIZE]);
        REQUIRE_ERROR(io_read_at(fd, got + skew, SIZE + 1, 0, "long"), WEIR_CORRUPT, "cut short");
    }
    close(fd);
}

static void values_have_readable_names(void **state)
{
    (void)state;
    assert_string_equal(weir_status_name(WEIR_PEER_LOST), "WEIR_PEER_LOST");
    assert_string_equal(weir_status_name(WEIR_CANCELLED), "WEIR_CANCELLED");
    assert_string_equal(weir_status_name((weir_status_t)-1), "an unknown status");
    assert_string_equal(weir_type_name(WEIR_C128), "complex128");
    REQUIRE(weir_type_size(WEIR_C128) == 16 && weir_type_size((weir_type_t)99) == 0);
    assert_string_equal(size_text(512).s, "512 B");
    assert_string_equal(size_text(3 * MIB / 2).s, "1.5 MiB");
    assert_string_equal(size_text(UINT64_MAX).s, "16 EiB");
    assert_string_equal(extents_text(2, (uint64_t[]){4, 100}).s, "[4, 100]");

    uint64_t huge[16];
    memset(huge, 0xff, sizeof huge);
    short_text_t text = extents_text(16, huge);
    REQUIRE(text.s[strlen(text.s) - 1] == ']');
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_error_gains_context_and_may_quote_itself),
        TEST(a_long_error_is_cut_to_fit),
        TEST(errno_picks_the_status_and_gives_the_cause),
        TEST(a_thread_has_its_own_error_and_can_hand_on_the_first),
        TEST(file_errors_name_the_file),
        TEST(a_read_fills_its_buffer_wherever_that_lies),
        TEST(values_have_readable_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
