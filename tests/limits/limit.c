#include "limit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "../overlay/real/session.h"

enum { MOST_LIMITS = 64 };

static unsigned seconds_for_each;
static weir_bytes_t mapped;
static bool is_past;

double patience_unless_past(void)
{
    return is_past ? 2 : PATIENCE;
}

const char *text_of_length(const char *start, uint64_t length)
{
    static char text[2 << 20];
    REQUIRE(strlen(start) <= length && length < sizeof text);
    memset(text, 'x', length);
    memcpy(text, start, strlen(start));
    text[length] = '\0';
    return text;
}

static void unmap_zeros(void)
{
    if (mapped.size)
        munmap((void *)mapped.data, mapped.size);
    mapped.size = 0;
}

const void *zeros(uint64_t size)
{
    unmap_zeros();
    mapped = (weir_bytes_t){mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size};
    REQUIRE(mapped.data != MAP_FAILED);
    return mapped.data;
}

static double seconds_used(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void cap(int resource, uint64_t most)
{
    struct rlimit now;
    REQUIRE(getrlimit(resource, &now) == 0);
    now.rlim_cur = MIN(most, now.rlim_max);
    REQUIRE(setrlimit(resource, &now) == 0);
}

static void try_limit(void **state)
{
    const limit_t *limit = *state;
    double start = seconds_used();
    cap(RLIMIT_CPU, (uint64_t)start + 1 + seconds_for_each);
    if (memory_is_measurable())
        cap(RLIMIT_AS,
            process_memory(getpid(), "VmSize") + (limit->space ? limit->space : 2 * GIB));
    if (limit->needs_session)
        session_up("[domain d]\nhosts = localhost\nfilters = " BUILD_DIR
                   "/tests/test_filters.so\n");

    is_past = true;
    REQUIRE(limit->reach(limit->past ? limit->past : limit->last + 1) != WEIR_OK);
    if (!strstr(weir_last_error(), limit->words))
        fail_msg("the refusal is \"%s\", without \"%s\"", weir_last_error(), limit->words);
    double refused = seconds_used();
    is_past = false;
    REQUIRE_OK(limit->reach(limit->last));
    print_message("%.2f s at the limit, %.2f s past it\n", seconds_used() - refused,
                  refused - start);
    if (limit->needs_session)
        session_down();
    unmap_zeros();
}

int try_limits(const limit_t *const *tables, unsigned seconds)
{
    struct CMUnitTest tests[MOST_LIMITS];
    size_t count = 0;
    seconds_for_each = seconds;
    for (; *tables; tables++) {
        for (const limit_t *limit = *tables; limit->name; limit++) {
            REQUIRE(count < MOST_LIMITS);
            tests[count++] = (struct CMUnitTest){
                limit->name, try_limit, limit->needs_session ? session_enter : harness_enter,
                limit->needs_session ? session_leave : harness_leave, (void *)limit};
        }
    }
    return run_chosen_tests(tests, count);
}
