#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

short_text_t size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%.4g %s", value, units[unit]);
    return text;
}

short_text_t extents_text(int ndim, const uint64_t *extents)
{
    short_text_t text = {"["};
    for (int d = 0; d < ndim; d++) {
        size_t used = strlen(text.s);
        snprintf(text.s + used, sizeof text.s - used - 1, "%s%" PRIu64, d ? ", " : "", extents[d]);
    }
    memcpy(text.s + strlen(text.s), "]", 2);
    return text;
}

short_text_t process_text(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%.60s[%d] on %s", program_invocation_short_name, (int)getpid(),
             host);
    return text;
}
