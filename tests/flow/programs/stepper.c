/* A simulation and an analysis, for workflows to run.
 *
 *   stepper write NAME STEPS [HOLD]   T[i] = gain * step + i, where `gain` can be steered. Before
 *                                     the step HOLD, it waits for the file stepper.open
 *   stepper read NAME FILE            writes "STEP T[0]" to FILE for each step
 *   stepper peek NAME STEP            prints T[0] of that step
 *
 * With $STEPPER_SLOW, a step takes 10 ms. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/weir.h>

enum { COUNT = 4 };

static void must(weir_status_t status)
{
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", weir_last_error());
        _exit(1);
    }
}

static void write_steps(const char *name, long steps, long hold)
{
    weir_writer_t *writer;
    must(weir_writer_open(&writer, name, NULL));
    weir_box_t box = {.ndim = 1, .shape = {COUNT}, .count = {COUNT}};
    double gain = 1, t[COUNT];
    for (long step = 0; step < steps; step++) {
        while (step == hold && access("stepper.open", F_OK) != 0)
            usleep(2000);
        if (getenv("STEPPER_SLOW"))
            usleep(10000);
        weir_status_t steered = weir_steering(writer, "gain", &gain);
        must(steered == WEIR_NOT_FOUND ? WEIR_OK : steered);
        for (int i = 0; i < COUNT; i++)
            t[i] = gain * (double)step + i;
        must(weir_write(writer, "T", WEIR_F64, &box, t));
        must(weir_write(writer, "gain", WEIR_F64, NULL, &gain));
        must(weir_commit(writer));
    }
    must(weir_writer_close(writer));
}

static void read_steps(const char *name, const char *path)
{
    FILE *out = fopen(path, "we");
    weir_reader_t *reader = NULL;
    must(out ? weir_reader_open(&reader, name, NULL) : weir_fail(WEIR_IO, "cannot write %s", path));
    weir_status_t status;
    while ((status = weir_next_step(reader, WEIR_FOREVER)) == WEIR_OK) {
        double t[COUNT];
        must(weir_read(reader, "T", WEIR_F64, NULL, t, sizeof t));
        fprintf(out, "%" PRIu64 " %g\n", weir_current_step(reader)->index, t[0]);
        fflush(out);
    }
    must(status == WEIR_END ? weir_reader_close(reader) : status);
    fclose(out);
}

static void peek(const char *name, uint64_t step)
{
    weir_reader_t *reader;
    double t[COUNT];
    must(weir_reader_open(&reader, name, NULL));
    must(weir_seek(reader, step));
    must(weir_read(reader, "T", WEIR_F64, NULL, t, sizeof t));
    must(weir_reader_close(reader));
    printf("%g\n", t[0]);
}

int main(int argc, char **argv)
{
    if (argc >= 4 && strcmp(argv[1], "write") == 0)
        write_steps(argv[2], strtol(argv[3], NULL, 10), argc > 4 ? strtol(argv[4], NULL, 10) : -1);
    else if (argc == 4 && strcmp(argv[1], "peek") == 0)
        peek(argv[2], strtoull(argv[3], NULL, 10));
    else if (argc == 4)
        read_steps(argv[2], argv[3]);
    else
        return 2;
    return 0;
}
