/* A data file that a rank writes to, and the time that it has made the rank wait. */
#ifndef WEIR_BP_OUTPUT_H
#define WEIR_BP_OUTPUT_H

#include "base/support.h"

/* To begin with, `fd` is -1 and the rest zeros. */
typedef struct bp_output {
    int fd;
    char *path;
    bool creates;   /* it need not exist yet */
    double seconds; /* spent in writes and flushes */
} bp_output_t;

/* Closes it, and names it subfile `number` of `stem`, or with WEIR_UNSET `stem` itself. */
weir_status_t bp_output_aim(bp_output_t *output, const char *stem, uint64_t number);

/* Does nothing if it is open. */
weir_status_t bp_output_open(bp_output_t *output);

weir_status_t bp_output_write(bp_output_t *output, const void *data, size_t size, uint64_t offset);

/* To the file's server, or if `durable` to its device. */
weir_status_t bp_output_flush(bp_output_t *output, bool durable);

/* The seconds that it takes to write and flush SMALLEST_TIMED bytes at `offset`, where no data may
 * lie yet; 0 after a failure. */
double bp_output_probe(const bp_output_t *output, uint64_t offset, bool durable);

void bp_output_close(bp_output_t *output);

#endif
