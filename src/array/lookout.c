#include "array/lookout.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/config.h"

/* Looks are spaced by this many times their cost, which on Lustre is a round trip. */
enum { PAUSE_PER_COST = 30 };

/* It reads the contents, since times of change are coarse and NFS refreshes only at an open. */
static uint64_t look(const char *path, bool *ends_line)
{
    char text[4096];
    uint64_t checksum = 0;
    /* NOLINTNEXTLINE(*.NonNullParamChecker) */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    *ends_line = false;
    ssize_t size = sizeof text;
    for (off_t at = 0; fd >= 0 && size == sizeof text && at < (off_t)(16 * MIB); at += size) {
        size = pread(fd, text, sizeof text, at);
        if (size <= 0)
            break;
        checksum = 31 * checksum + kernel_checksum(text, (size_t)size);
        *ends_line = text[size - 1] == '\n';
    }
    if (fd >= 0)
        close(fd);
    return checksum;
}

weir_status_t lookout_start(lookout_t *lookout, const char *config)
{
    bool ends_line;
    *lookout = (lookout_t){.path = io_absolute_path(config_user_file(config))};
    if (!lookout->path)
        return fail_memory();
    double start = clock_now();
    lookout->told = lookout->seen = look(lookout->path, &ends_line);
    lookout->cost = clock_now() - start;
    return WEIR_OK;
}

bool lookout_has_news(lookout_t *lookout)
{
    double start = lookout->path ? clock_now() : 0;
    if (start <= lookout->next_look)
        return false;
    bool ends_line;
    uint64_t checksum = look(lookout->path, &ends_line);
    /* One look that was interrupted says little about the next. */
    lookout->cost = fmin(clock_now() - start, 2 * lookout->cost + 1e-6);
    lookout->next_look = start + PAUSE_PER_COST * lookout->cost;

    /* A file that stops within a line may be half saved, so it must be seen twice. */
    bool is_news = checksum != lookout->told && (ends_line || checksum == lookout->seen);
    lookout->seen = checksum;
    if (is_news)
        lookout->told = checksum;
    return is_news;
}

bool lookout_has_news_now(lookout_t *lookout)
{
    lookout->next_look = 0;
    return lookout_has_news(lookout);
}

void lookout_stop(lookout_t *lookout)
{
    free(lookout->path);
    *lookout = (lookout_t){0};
}
