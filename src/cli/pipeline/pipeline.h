/* What `weir cp` does to a step on its way: select, and then one of copying in other blocks,
 * sorting, summarising or a plugin. The ranks of the team share each of them. */
#ifndef WEIR_CLI_PIPELINE_H
#define WEIR_CLI_PIPELINE_H

#include <weir/pipeline.h>
#include <weir/query.h>

#include "cli/command.h"
#include "cli/copy.h"

typedef struct slice {
    uint64_t first, end, stride;
} slice_t;

typedef struct pipeline {
    int select_ndim, blocks_ndim; /* 0 if not given */
    slice_t slices[WEIR_MAX_DIMS];
    uint64_t block_shape[WEIR_MAX_DIMS];
    char *sort_key;
    uint64_t sort_column;
    unsigned reductions; /* a bit for each of reduction_names */
    weir_bins_t bins;
    char *plugin;
    const char *plugin_arguments;
    const weir_stage_t *stage;
    void *stage_state;

    bool has_begun;
    const char *const *sliced_names; /* this step's names for the sliced dimensions, or NULL */
} pipeline_t;

/* ---- pipeline.c ---- */

/* Free it even after a failure. */
weir_status_t pipeline_parse(pipeline_t *pipeline, const arguments_t *arguments);
weir_status_t pipeline_load(pipeline_t *pipeline);
/* Collective: writes what becomes of the current step's variables. One rank may fail alone. */
weir_status_t pipeline_step(pipeline_t *pipeline, copier_t *copier);
void pipeline_free(pipeline_t *pipeline);

/* ---- parts.c ---- */

/* What is selected of a global array: element i of `shape` is start + i * stride of the source. */
typedef struct cut {
    weir_box_t box; /* of the result: all of its shape */
    uint64_t start[WEIR_MAX_DIMS], stride[WEIR_MAX_DIMS];
} cut_t;

cut_t cut_of(const pipeline_t *pipeline, const copier_t *copier, const weir_variable_t *variable);

/* Whether a coordinate names it as its `bounds`, as in the CF conventions. */
bool is_cell_bounds(weir_reader_t *reader, const weir_variable_t *variable);

typedef weir_status_t part_fn(void *context, const weir_part_t *part);

/* Reads this rank's parts of what is selected of a variable, one at a time. */
weir_status_t each_part(const pipeline_t *pipeline, copier_t *copier,
                        const weir_variable_t *variable, part_fn *visit, void *context);

/* Copies them to the writer, with the variable's description. */
weir_status_t parts_copy(const pipeline_t *pipeline, copier_t *copier,
                         const weir_variable_t *variable);

/* ---- Collective: summary.c, sort.c and stage.c ---- */

extern const char *const reduction_names[];

weir_status_t summarise_step(const pipeline_t *pipeline, copier_t *copier);
weir_status_t sort_step(const pipeline_t *pipeline, copier_t *copier);
weir_status_t stage_step(pipeline_t *pipeline, copier_t *copier);

#endif
