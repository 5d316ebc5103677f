/* The box that --start and --count give. */
#ifndef WEIR_CLI_REGION_H
#define WEIR_CLI_REGION_H

#include <weir/array.h>

#include "cli/command.h"

typedef struct region {
    int start_ndim, count_ndim; /* 0 if not given */
    uint64_t start[WEIR_MAX_DIMS], count[WEIR_MAX_DIMS];
} region_t;

weir_status_t region_parse(region_t *region, const arguments_t *arguments);

/* Without either flag it is the whole variable. */
weir_status_t region_box(const region_t *region, const weir_variable_t *variable, weir_box_t *box);

#endif
