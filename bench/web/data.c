/* web-data LOCATION STEPS EXTENT...: writes T, in which element i of step s is (i + s) % 1021. */
#include <stdio.h>
#include <stdlib.h>

#include <weir/array.h>

static void check(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", weir_last_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc < 4 || argc > 3 + WEIR_MAX_DIMS)
        return 2;
    weir_box_t box = {.ndim = argc - 3};
    uint64_t count = 1, steps = strtoull(argv[2], NULL, 10);
    for (int d = 0; d < box.ndim; d++)
        count *= box.shape[d] = box.count[d] = strtoull(argv[3 + d], NULL, 10);
    weir_writer_t *writer;
    check(weir_writer_open(&writer, argv[1], NULL));
    for (uint64_t step = 0; step < steps; step++) {
        void *values;
        check(weir_reserve(writer, "T", WEIR_F32, &box, &values));
        for (uint64_t i = 0; i < count; i++)
            ((float *)values)[i] = (float)((i + step) % 1021);
        check(weir_commit(writer));
    }
    check(weir_writer_close(writer));
    return 0;
}
