#include "cli/survey.h"

#include <stdlib.h>
#include <string.h>

#include "cli/constant.h"
#include "cli/slab.h"

static summary_t *summary_of(survey_t *survey, const char *name)
{
    summary_t *summary = name_map_find(&survey->by_name, name);
    if (summary)
        return summary;
    summary = must(calloc(1, sizeof *summary));
    summary->name = must(strdup(name));
    name_map_add(&survey->by_name, name, summary);
    *(survey->last ? &survey->last->next : &survey->first) = summary;
    survey->last = summary;
    return summary;
}

static void add_statistics(summary_t *summary, weir_type_t type, const weir_statistics_t *part)
{
    summary->nan_count += part->nan_count;
    summary->fill_count += part->fill_count;
    if (part->count == 0)
        return;
    weir_type_t exact = is_complex(type) ? WEIR_F64 : type;
    extreme_t min = {number_of(type, part->exact_min), exact};
    extreme_t max = {number_of(type, part->exact_max), exact};
    if (summary->count == 0 || min.value < summary->min.value)
        summary->min = min;
    if (summary->count == 0 || max.value > summary->max.value)
        summary->max = max;
    number_t sum = summary->mean * summary->count + (number_t)part->mean * part->count;
    summary->count += part->count;
    summary->mean = sum / summary->count;
}

static void add_description(summary_t *summary, const weir_variable_t *variable)
{
    weir_box_t box = box_of_variable(variable);
    bool same = summary->type == variable->type && summary->box.ndim == box.ndim &&
                memcmp(summary->box.shape, box.shape, sizeof box.shape) == 0;
    summary->varies |= summary->steps > 0 && !same;
    summary->type = variable->type;
    summary->box = box;
    summary->steps++;
}

static weir_status_t add_variable(survey_t *survey, source_t *source,
                                  const weir_variable_t *variable)
{
    summary_t *summary = summary_of(survey, variable->name);
    summary->last_step = source->step->index;
    if (constant_was_met(&survey->constants, variable))
        return WEIR_OK;
    add_description(summary, variable);
    if (is_text(variable->type))
        return WEIR_OK;

    weir_statistics_t statistics = {.size = sizeof statistics};
    TRY(weir_statistics(source->reader, variable->name, WEIR_ALL_BLOCKS, &statistics));
    add_statistics(summary, variable->type, &statistics);
    progress_bytes(written_bytes(variable));
    return WEIR_OK;
}

static weir_status_t go_past_damage(survey_t *survey, const source_t *source, weir_status_t status)
{
    if (status != WEIR_CORRUPT || !source->is_file)
        return status;
    source_report_damage(source);
    survey->faults++;
    return WEIR_OK;
}

static weir_status_t add_step(survey_t *survey, source_t *source)
{
    const weir_step_t *step = source->step;
    progress_step(step_bytes(step));
    survey->has_step = true;
    survey->last_step = step->index;
    if (step->has_time) {
        survey->first_time = survey->has_time ? survey->first_time : step->time;
        survey->last_time = step->time;
        survey->has_time = true;
    }
    for (size_t i = 0; i < step->variable_count; i++)
        TRY(go_past_damage(survey, source, add_variable(survey, source, step->variables[i])));
    return WEIR_OK;
}

weir_status_t survey_source(survey_t *survey, source_t *source)
{
    for (weir_status_t status; (status = source_next(source)) != WEIR_END;)
        TRY(status == WEIR_OK ? add_step(survey, source) : go_past_damage(survey, source, status));
    survey->steps = source->is_file ? source->count : source->next_index;
    return WEIR_OK;
}

void survey_free(survey_t *survey)
{
    for (summary_t *summary = survey->first, *next; summary; summary = next) {
        next = summary->next;
        free(summary->name);
        free(summary);
    }
    name_map_free(&survey->by_name);
    name_map_free(&survey->constants);
}
