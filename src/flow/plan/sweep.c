/* Reads the parameters of a sweep. */
#include <math.h>

#include "flow/plan/scope.h"
#include "flow/plan/settings.h"

enum { PARAMETERS_MAX = 32 };

static double number_of(workflow_t *flow, setting_t *range, const char *key, double usual)
{
    setting_t *setting = member(range, key);
    const char *text = text_of(flow, setting);
    double number = text ? number_in(text) : usual;
    if (!isfinite(number))
        problem(flow, setting ? setting : range, "a range needs a number as '%s'", key);
    return number;
}

static void read_range(workflow_t *flow, setting_t *range, parameter_t *parameter)
{
    check_group(flow, range, "from to by");
    parameter->from = number_of(flow, range, "from", NAN);
    parameter->by = number_of(flow, range, "by", 1);
    /* From 0 to 0.3 by 0.1 is a little under three steps. */
    double steps = (number_of(flow, range, "to", NAN) - parameter->from) / parameter->by + 1e-9;
    parameter->count = steps >= 0 && isfinite(steps) ? (uint64_t)MIN(steps, TASKS_MAX) + 1 : 0;
}

const sweep_t *sweep_of(workflow_t *flow, setting_t *setting)
{
    if (!setting)
        return NULL;
    int count = config_setting_is_group(setting) ? config_setting_length(setting) : 0;
    if (count == 0 || count > PARAMETERS_MAX) {
        problem(flow, setting, "a sweep names 1 to %d parameters, as in { n = [1, 2]; }",
                PARAMETERS_MAX);
        return NULL;
    }
    sweep_t *sweep = zeroed(flow, 1, sizeof *sweep);
    sweep->points = 1;
    MAKE_LIST(flow, sweep->parameters, (size_t)count);
    for (int i = 0; i < count; i++) {
        setting_t *values = config_setting_get_elem(setting, (unsigned)i);
        parameter_t *parameter = &sweep->parameters.items[i];
        parameter->name = kept_text(flow, config_setting_name(values));
        if (config_setting_is_group(values)) {
            read_range(flow, values, parameter);
        } else {
            parameter->values = words_of(flow, values);
            parameter->count = item_count(values);
        }
        if (is_among(parameter->name, "step step_location step_index iteration run"))
            problem(flow, values, "the runner sets '%s'; choose another name", parameter->name);
        if (parameter->count == 0)
            problem(flow, values, "the parameter '%s' has no values", parameter->name);
        sweep->points = MIN(sweep->points * parameter->count, TASKS_MAX + 1);
    }
    return sweep;
}
