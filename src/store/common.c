#include "store/common.h"

#include <stdio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void copy_value(void *to, const void *from, size_t size)
{
    copy_bytes(to, from, size, size >= MIB && kernel_streams(size));
}

uint64_t hash_name(weir_bytes_t name, uint64_t seed)
{
    return XXH3_64bits_withSeed(name.data, name.size, seed);
}

static char *quote(char *out, weir_bytes_t name)
{
    enum { SHOWN = 64 };
    const unsigned char *bytes = name.data;
    *out++ = '\'';
    for (size_t i = 0; i < MIN(name.size, SHOWN); i++)
        *out++ = (char)(bytes[i] < ' ' || bytes[i] == 0x7f ? '?' : bytes[i]);
    return stpcpy(out, name.size > SHOWN ? "...'" : "'");
}

short_text_t key_text(weir_key_t key)
{
    short_text_t text;
    char *end = quote(text.s, key.row);
    if (key.column.size > 0)
        quote(stpcpy(end, ", "), key.column);
    return text;
}

weir_status_t random_identity(uint64_t *identity)
{
    TRY(io_random(identity, sizeof *identity));
    *identity |= 1;
    return WEIR_OK;
}

weir_status_t choose_budget(uint64_t *budget)
{
    if (*budget == 0)
        *budget = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    if (*budget < MIB)
        return fail(WEIR_INVALID, "a memory budget of %s is too small; give at least 1 MiB",
                    size_text(*budget).s);
    return WEIR_OK;
}
