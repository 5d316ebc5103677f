/* The timers that OpenDIEL's drivers call. */
#include <errno.h>

#include "watch.h"

static weir_buffer_t notes;
static double first;
static int level;

void IEL_timestamp(const char *event, const char *place, int depth)
{
    double now = seconds_now();
    if (notes.size == 0)
        first = now;
    level -= depth < 0 && level > 0;
    char *line;
    int size = asprintf(&line, "%12.6f  %*s%s (%s)\n", now - first, 2 * level, "", event, place);
    weir_buffer_raw(&notes, must(size < 0 ? NULL : line), (size_t)size);
    free(line);
    level += depth > 0;
}

void IEL_timer_finalize(int rank)
{
    char path[64];
    snprintf(path, sizeof path, "iel-timer.%d.txt", rank);
    FILE *file = fopen(path, "we");
    bool written = file && (notes.size == 0 || fwrite(notes.data, notes.size, 1, file) == 1);
    if (!file || fclose(file) != 0 || !written)
        report("cannot write %s: %s", path, strerror(errno));
    weir_buffer_free(&notes);
    level = 0;
}
