/* The conformance suite on a folder. */
#include <ftw.h>

#include "persist/conformance.h"

static size_t file_count;

static int count_file(const char *path, const struct stat *info, int kind)
{
    (void)info;
    file_count += kind == FTW_F || strstr(path, "/batches/");
    return 0;
}

static uint64_t usage(const char *url, const char *pool, size_t *pieces)
{
    (void)pool;
    file_count = 0;
    REQUIRE(ftw(url, count_file, 8) == 0);
    *pieces = file_count;
    return bytes_under(url);
}

int main(void)
{
    return run_conformance(&(variant_t){"kept/values", usage, .wide_row = 50, .whole_rows = true});
}
