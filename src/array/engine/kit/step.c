#include "step.h"

#include <inttypes.h>
#include <stdio.h>

#include "element.h"

const weir_variable_t *find_variable(const weir_step_t *step, const char *name)
{
    for (size_t i = 0; i < step->variable_count; i++)
        if (strcmp(step->variables[i]->name, name) == 0)
            return step->variables[i];
    return NULL;
}

bool is_number_each_step(const weir_variable_t *variable)
{
    return !variable->ndim && !variable->constant && !type_is_text(variable->type) &&
           !type_is_complex(variable->type);
}

static bool names_a_dimension(const weir_step_t *step, const char *name)
{
    for (size_t i = 0; i < step->variable_count; i++)
        for (int d = 0; step->variables[i]->dimensions && d < step->variables[i]->ndim; d++)
            if (strcmp(step->variables[i]->dimensions[d], name) == 0)
                return true;
    return false;
}

const char *step_axis_name(const weir_step_t *step)
{
    if (step->dimension && *step->dimension)
        return step->dimension;
    const weir_variable_t *time = find_variable(step, "time");
    bool is_time = time ? is_number_each_step(time) : step->has_time;
    return is_time && !names_a_dimension(step, "time") ? "time" : "step";
}
dimension_name_t unnamed_dimension(int position, uint64_t length)
{
    dimension_name_t name;
    snprintf(name.s, sizeof name.s, "dim%d_%" PRIu64, position, length);
    return name;
}
