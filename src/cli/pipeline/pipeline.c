#include "cli/pipeline/pipeline.h"

#include <string.h>
#include <strings.h>

#include "cli/bins.h"
#include "cli/numbers.h"
#include "cli/team.h"
#include "cli/text.h"

/* ---- Arguments ---- */

static bool parse_slice(const char **text, slice_t *slice)
{
    *slice = (slice_t){0, UINT64_MAX, 1};
    uint64_t *fields[] = {&slice->first, &slice->end, &slice->stride};
    size_t given = 0;
    for (bool has_number = false;; ++*text) {
        *text += strspn(*text, " ");
        if ((has_number = !strchr(":,", **text)) && !take_number(text, fields[given]))
            return false;
        *text += strspn(*text, " ");
        if (++given == 1 && **text != ':') { /* one index */
            slice->end = slice->first + 1;
            return has_number;
        }
        if (**text != ':' || given == COUNT_OF(fields))
            return slice->first < slice->end && slice->stride > 0;
    }
}

static weir_status_t parse_slices(pipeline_t *pipeline, const char *text)
{
    for (; pipeline->select_ndim < WEIR_MAX_DIMS; text++) {
        if (!parse_slice(&text, &pipeline->slices[pipeline->select_ndim++]) || !strchr(",", *text))
            break;
        if (!*text)
            return WEIR_OK;
    }
    return weir_fail(WEIR_INVALID, "--select takes FIRST:END[:STRIDE] for each dimension, with "
                                   "FIRST below END, as in 0:10,:,::2");
}

static weir_status_t parse_reductions(pipeline_t *pipeline, const char *text)
{
    do {
        text += strspn(text, " ");
        size_t length = strcspn(text, ", "), i = 0;
        while (reduction_names[i] && (strlen(reduction_names[i]) != length ||
                                      strncasecmp(text, reduction_names[i], length) != 0))
            i++;
        text += length + strspn(text + length, " ");
        if (!reduction_names[i] || !strchr(",", *text))
            return weir_fail(WEIR_INVALID,
                             "--reduce takes any of min,max,mean,deviation,sum,count");
        pipeline->reductions |= 1U << i;
    } while (*text++);
    return WEIR_OK;
}

/* A colon belongs to the name unless only a number follows it. */
static void parse_key(pipeline_t *pipeline, const char *text)
{
    const char *colon = strrchr(text, ':'), *rest = colon ? colon + 1 : "";
    bool has_column = take_number(&rest, &pipeline->sort_column) && !*rest;
    pipeline->sort_key = must(strndup(text, has_column ? (size_t)(colon - text) : strlen(text)));
    pipeline->sort_column = has_column ? pipeline->sort_column : WEIR_UNSET;
}

static weir_status_t check_together(const pipeline_t *pipeline)
{
    bool summarises = pipeline->reductions || pipeline->bins.breaks, has_stride = false;
    for (int d = 0; d < pipeline->select_ndim; d++)
        has_stride |= pipeline->slices[d].stride > 1;
    if (summarises + (pipeline->sort_key != NULL) + (pipeline->plugin != NULL) > 1 ||
        (summarises && (has_stride || pipeline->blocks_ndim)) ||
        (pipeline->sort_key && (pipeline->select_ndim || pipeline->blocks_ndim)))
        return weir_fail(WEIR_INVALID, "one copy cannot do all of that; join two with a stream");
    return WEIR_OK;
}

weir_status_t pipeline_parse(pipeline_t *pipeline, const arguments_t *arguments)
{
    const char *text;
    if ((text = flag_value(arguments, "select")))
        TRY(parse_slices(pipeline, text));
    bool has_shape = parse_extents(flag_value(arguments, "blocks"), pipeline->block_shape,
                                   &pipeline->blocks_ndim);
    for (int d = 0; d < pipeline->blocks_ndim; d++)
        has_shape &= pipeline->block_shape[d] > 0;
    if (!has_shape)
        return weir_fail(WEIR_INVALID, "--blocks takes a size for each dimension, as in 64,64");
    if ((text = flag_value(arguments, "sort")))
        parse_key(pipeline, text);
    if ((text = flag_value(arguments, "reduce")))
        TRY(parse_reductions(pipeline, text));
    if ((text = flag_value(arguments, "histogram")))
        TRY(bins_parse(text, &pipeline->bins));
    if ((text = flag_value(arguments, "plugin"))) {
        size_t length = strcspn(text, "?");
        pipeline->plugin = must(strndup(text, length));
        pipeline->plugin_arguments = text + length + (text[length] == '?');
    }
    return check_together(pipeline);
}

weir_status_t pipeline_load(pipeline_t *pipeline)
{
    return pipeline->plugin ? weir_stage_load(pipeline->plugin, &pipeline->stage) : WEIR_OK;
}

void pipeline_free(pipeline_t *pipeline)
{
    if (pipeline->stage && pipeline->stage->release)
        pipeline->stage->release(pipeline->stage_state);
    free(pipeline->sort_key);
    free(pipeline->plugin);
    free((void *)pipeline->bins.breaks);
}

/* ---- A step ---- */

static const weir_variable_t *first_array(const copier_t *copier, int ndim, bool with_names)
{
    const weir_step_t *step = weir_current_step(copier->reader);
    for (size_t i = 0; i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        if (variable->kind == WEIR_GLOBAL && variable->ndim == ndim &&
            (variable->dimensions || !with_names) && copier_wants(copier, variable->name) &&
            !(with_names && is_cell_bounds(copier->reader, variable)))
            return variable;
    }
    return NULL;
}

/* A flag that fits nothing in the first step would most likely do nothing, without a word. */
static weir_status_t check_fit(const copier_t *copier, const char *flag, int ndim)
{
    if (ndim == 0 || first_array(copier, ndim, false))
        return WEIR_OK;
    return weir_fail(WEIR_INVALID,
                     "--%s is for global arrays of %d dimension%s, and the first step has none; "
                     "if later ones do, start there with --steps",
                     flag, ndim, plural((uint64_t)ndim));
}

weir_status_t pipeline_step(pipeline_t *pipeline, copier_t *copier)
{
    if (!pipeline->has_begun) {
        TRY(check_fit(copier, "select", pipeline->select_ndim));
        TRY(check_fit(copier, "blocks", pipeline->blocks_ndim));
        pipeline->has_begun = true;
    }
    const weir_variable_t *named =
        pipeline->select_ndim ? first_array(copier, pipeline->select_ndim, true) : NULL;
    pipeline->sliced_names = named ? named->dimensions : NULL;
    if (pipeline->stage)
        return stage_step(pipeline, copier);
    if (pipeline->sort_key)
        return sort_step(pipeline, copier);
    if (pipeline->reductions || pipeline->bins.breaks)
        return summarise_step(pipeline, copier);
    if (team.ranks == 1 && !pipeline->select_ndim && !pipeline->blocks_ndim)
        return copy_variables(copier);
    const weir_step_t *step = weir_current_step(copier->reader);
    for (size_t i = 0; i < step->variable_count; i++)
        if (copier_wants(copier, step->variables[i]->name))
            TRY(parts_copy(pipeline, copier, step->variables[i]));
    return WEIR_OK;
}
