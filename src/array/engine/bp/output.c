#include "array/engine/bp/output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/file/gauge.h"

weir_status_t bp_output_aim(bp_output_t *output, const char *stem, uint64_t number)
{
    char *path;
    if ((number == WEIR_UNSET ? asprintf(&path, "%s", stem)
                              : asprintf(&path, "%s.%" PRIu64, stem, number)) < 0)
        return fail_memory();
    bp_output_close(output);
    output->path = path;
    return WEIR_OK;
}

weir_status_t bp_output_open(bp_output_t *output)
{
    if (output->fd < 0)
        output->fd =
            open(output->path, O_WRONLY | O_CLOEXEC | (output->creates ? O_CREAT : 0), 0666);
    return output->fd < 0 ? fail_errno("cannot open '%s'", output->path) : WEIR_OK;
}

weir_status_t bp_output_write(bp_output_t *output, const void *data, size_t size, uint64_t offset)
{
    double began = clock_now();
    TRY(io_write_at(output->fd, data, size, offset, output->path));
    output->seconds += clock_now() - began;
    return WEIR_OK;
}

weir_status_t bp_output_flush(bp_output_t *output, bool durable)
{
    double began = clock_now();
    if (!durable)
        TRY(io_write_back(output->fd, output->path));
    else if (fdatasync(output->fd) != 0)
        return fail_errno("cannot flush '%s'", output->path);
    output->seconds += clock_now() - began;
    return WEIR_OK;
}

/* The better of two tries, since one may have lost the processor. */
double bp_output_probe(const bp_output_t *output, uint64_t offset, bool durable)
{
    double least = INFINITY;
    for (int i = 0; i < 2; i++) {
        bp_output_t trial = {.fd = output->fd, .path = output->path};
        if (bp_output_write(&trial, gauge_zeros, sizeof gauge_zeros, offset) != WEIR_OK ||
            bp_output_flush(&trial, durable) != WEIR_OK)
            return 0;
        least = fmin(least, trial.seconds);
    }
    return least;
}

void bp_output_close(bp_output_t *output)
{
    if (output->fd >= 0)
        close(output->fd);
    free(output->path);
    *output = (bp_output_t){.fd = -1};
}
