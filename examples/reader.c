/* The least that a reader does: the sum of one array at each step. It may start before the writer.
 *
 *   reader LOCATION        such as wave.weir or stream:wave */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <weir/weir.h>

static void check(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "reader: %s\n", weir_last_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    weir_reader_t *reader;
    check(weir_reader_open(&reader, argc > 1 ? argv[1] : "wave.weir", NULL));

    weir_status_t status;
    while ((status = weir_next_step(reader, WEIR_FOREVER)) == WEIR_OK) {
        const weir_variable_t *variable;
        const void *data;
        check(weir_find_variable(reader, "height", &variable));
        check(weir_borrow(reader, "height", WEIR_F64, NULL, &data));

        const double *height = data;
        double sum = 0;
        for (size_t i = 0; i < variable->bytes / sizeof *height; i++)
            sum += height[i];
        printf("step %" PRIu64 ": sum %g\n", weir_current_step(reader)->index, sum);
    }
    if (status != WEIR_END) /* such as a writer that died */
        check(status);
    check(weir_reader_close(reader));
    return 0;
}
