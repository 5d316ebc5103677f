/* Weir. `settings` follow the location. */
#include <stdio.h>

#include <weir/weir.h>

#include "contender.h"

static weir_writer_t *writer;
static weir_reader_t *reader;

static void check(weir_status_t status)
{
    if (status != WEIR_OK)
        errx(1, "%s: %s", weir_status_name(status), weir_last_error());
}

static const char *joined(const char *location, const char *settings)
{
    static char text[256];
    snprintf(text, sizeof text, "%s%s", location, settings);
    return text;
}

void open_writer(const char *location, const char *settings, size_t steps)
{
    (void)steps;
    check(weir_writer_open(&writer, joined(location, settings), NULL));
}

void write_step(size_t step, const float *values)
{
    (void)step;
    weir_box_t box = {.ndim = 3, .shape = {SIDE, SIDE, SIDE}, .count = {SIDE, SIDE, SIDE}};
    check(weir_write(writer, "T", WEIR_F32, &box, values));
    check(weir_commit(writer));
}

void close_writer(void)
{
    check(weir_writer_close(writer));
}

void open_reader(const char *location, const char *settings)
{
    check(weir_reader_open(&reader, joined(location, settings), NULL));
}

void read_selection(const selection_t *selection, float *out)
{
    weir_box_t box = {.ndim = 3};
    for (int d = 0; d < 3; d++) {
        box.start[d] = selection->start[d + 1];
        box.count[d] = selection->count[d + 1];
    }
    weir_selection_t wanted =
        WEIR_SELECTION("T", WEIR_F32, out, volume(selection) * sizeof *out, .box = &box,
                       .first_step = selection->start[0], .step_count = selection->count[0]);
    check(weir_read_selections(reader, &wanted, 1));
}
