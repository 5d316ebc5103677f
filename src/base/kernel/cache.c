/* When a copy should bypass the cache. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/kernel.h"
#include "base/memory.h"

static uint64_t cache_bytes = 32 * MIB; /* where the system does not say */

/* The last level that one core can use. sysconf() gives the sum over a whole AMD socket. */
static void read_cache_size(void)
{
    for (int index = 2;; index++) {
        char path[64], line[32];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        FILE *file = fopen(path, "re");
        if (!file)
            return;
        if (fgets(line, sizeof line, file))
            cache_bytes = strtoull(line, NULL, 10) * KIB;
        fclose(file);
    }
}

bool kernel_streams(uint64_t working_set)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (working_set <= MIB)
        return false;
    pthread_once(&once, read_cache_size);
    /* A step is in the cache about four times: its source, two buffers, and the reader's copy. */
    return working_set > cache_bytes / 4;
}
