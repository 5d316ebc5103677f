/* One way to store steps of a cube of floats, and to read boxes from them. Each program is the
 * driver and one of these. It keeps its state in statics, and exits on failure. */
#ifndef WEIR_BENCH_PLANES_CONTENDER_H
#define WEIR_BENCH_PLANES_CONTENDER_H

#include <err.h>
#include <stddef.h>

#ifndef SIDE
#define SIDE 512
#endif

/* Each in the order step, z, y, x. */
typedef struct selection {
    size_t start[4], count[4];
} selection_t;

/* `settings` are the contender's own. */
void open_writer(const char *location, const char *settings, size_t steps);
void write_step(size_t step, const float *values);
void close_writer(void);

void open_reader(const char *location, const char *settings);
void read_selection(const selection_t *selection, float *out);

static inline size_t volume(const selection_t *selection)
{
    return selection->count[0] * selection->count[1] * selection->count[2] * selection->count[3];
}

#endif
