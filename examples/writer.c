/* The least that a writer does: five steps of one array.
 *
 *   writer LOCATION        such as wave.weir or stream:wave */
#include <stdio.h>
#include <stdlib.h>

#include <weir/weir.h>

enum { POINTS = 8, STEPS = 5 };

static void check(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "writer: %s\n", weir_last_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    weir_writer_t *writer;
    check(weir_writer_open(&writer, argc > 1 ? argv[1] : "wave.weir", NULL));
    check(weir_set_text(writer, "height", "units", "m"));

    weir_box_t box = {.ndim = 1, .shape = {POINTS}, .count = {POINTS}};
    for (int step = 0; step < STEPS; step++) {
        double height[POINTS];
        for (int i = 0; i < POINTS; i++)
            height[i] = step + 0.25 * i;
        check(weir_write(writer, "height", WEIR_F64, &box, height));
        check(weir_commit(writer));
    }
    check(weir_writer_close(writer));
    return 0;
}
