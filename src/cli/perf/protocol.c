#include "cli/perf/protocol.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/support.h"

static unsigned char pattern_byte(size_t at, unsigned pattern)
{
    return (unsigned char)(((uint32_t)at * 2654435761u >> 24) + pattern);
}

void pattern_fill(void *data, size_t size, unsigned pattern)
{
    for (size_t at = 0; at < size; at++)
        ((unsigned char *)data)[at] = pattern_byte(at, pattern);
}

weir_status_t pattern_check(const void *data, size_t first, size_t size, unsigned pattern)
{
    for (size_t at = first; at < size; at++)
        if (((const unsigned char *)data)[at] != pattern_byte(at, pattern))
            return weir_fail(WEIR_CORRUPT, "byte %zu of %zu arrived changed", at, size);
    return WEIR_OK;
}

weir_status_t area_open(area_t *area, weir_endpoint_t *endpoint, size_t size, bool registered,
                        unsigned pattern)
{
    const unsigned rights = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE | WEIR_REMOTE_ATOMIC;
    *area = (area_t){.size = size, .registered = registered};
    size_t room = MAX(size, sizeof(uint64_t));
    if (!registered) {
        TRY(weir_region_allocate(endpoint, room, rights, &area->region));
        area->data = weir_region_data(area->region);
    } else if (posix_memalign(&area->data, (size_t)getpagesize(), room) == 0) {
        TRY(weir_region_register(endpoint, area->data, room, rights, &area->region));
    } else {
        return weir_fail(WEIR_NO_MEMORY, "out of memory");
    }
    pattern_fill(area->data, room, pattern);
    return WEIR_OK;
}

void area_close(area_t *area)
{
    weir_region_free(area->region);
    if (area->registered)
        free(area->data);
    *area = (area_t){0};
}

weir_status_t resident_bytes(uint64_t *bytes)
{
    malloc_trim(0); /* or the pages that earlier tests freed would hide any growth */
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file)
        fclose(file);
    if (!second)
        return weir_fail(WEIR_IO, "cannot read /proc/self/statm");
    *bytes = strtoull(second, NULL, 10) * (uint64_t)getpagesize();
    return WEIR_OK;
}
