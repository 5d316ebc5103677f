/* What a step of a data set holds. */
#include "web/api/subject.h"
#include "web/server/history.h"

#define LOOKING_BACK 0.1 /* seconds */

enum { MOST_IN_ATTRIBUTE = 100 };

static json_t *element_json(const weir_attribute_t *attribute, size_t index)
{
    if (attribute->type == WEIR_STRING)
        return text_json(((const char *const *)attribute->data)[index]);
    const char *element = (const char *)attribute->data + index * weir_type_size(attribute->type);
    double value = element_value(attribute->type, element);
    if (attribute->type < WEIR_F32 && fabs(value) < 0x1p53)
        return json_integer((json_int_t)value);
    short_text_t text = element_text(attribute->type, element);
    bool is_real = attribute->type == WEIR_F32 || attribute->type == WEIR_F64;
    return is_real && isfinite(value) ? json_real(strtod(text.s, NULL)) : json_string(text.s);
}

static json_t *attribute_json(const weir_attribute_t *attribute)
{
    if (attribute->type == WEIR_CHAR)
        return attribute->count ? bytes_json(attribute->data, attribute->count) : json_string("");
    if (!attribute->is_list)
        return element_json(attribute, 0);
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(attribute->count, MOST_IN_ATTRIBUTE); i++)
        json_array_append_new(list, element_json(attribute, i));
    return list;
}

static json_t *attributes_json(const weir_attribute_t *const *attributes, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        json_t *name = text_json(attributes[i]->name);
        json_object_set_new(object, json_string_value(name), attribute_json(attributes[i]));
        json_decref(name);
    }
    return object;
}

static json_t *variable_json(const weir_variable_t *variable)
{
    static const char *const kinds[] = {
        [WEIR_SCALAR] = "scalar", [WEIR_GLOBAL] = "global", [WEIR_LOCAL] = "local"};
    json_t *dimensions = variable->dimensions ? json_array() : json_null();
    for (int d = 0; variable->dimensions && d < variable->ndim; d++)
        json_array_append_new(dimensions, text_json(variable->dimensions[d]));
    bool is_local = variable->kind == WEIR_LOCAL && variable->block_count > 0;
    return OBJECT(
        "name", text_json(variable->name), "type", json_string(weir_type_name(variable->type)),
        "kind", json_string(kinds[variable->kind]), "shape",
        extents_json(variable->ndim, is_local ? variable->blocks[0]->count : variable->shape),
        "blocks", count_json(variable->block_count), "dimensions", dimensions, "constant",
        json_boolean(variable->constant), "units", text_json(variable_text(variable, "units")),
        "long_name", text_json(variable_text(variable, "long_name")), "attributes",
        attributes_json(variable->attributes, variable->attribute_count));
}

static json_t *step_json(const source_t *source, const weir_step_t *step)
{
    json_t *variables = json_array();
    for (size_t i = 0; step && i < step->variable_count; i++)
        json_array_append_new(variables, variable_json(step->variables[i]));
    axis_t axis = axis_of_steps(source);
    return OBJECT("step", step ? count_json(step->index) : json_null(), "time",
                  number_json(step && step->has_time ? step->time : NAN), "step_axis",
                  axis_json(&axis), "attributes",
                  step ? attributes_json(step->attributes, step->attribute_count) : json_object(),
                  "variables", variables);
}

/* Adds the variables that the current step lacks, as the last of some steps before it has them. */
static void add_earlier(source_t *source, uint64_t reach, json_t *variables)
{
    json_t *known = json_object();
    const weir_step_t *step = weir_current_step(source->reader);
    uint64_t latest = step->index;
    for (double deadline = clock_deadline(LOOKING_BACK);;) {
        for (size_t i = 0; i < step->variable_count; i++) {
            if (json_object_get(known, step->variables[i]->name))
                continue;
            json_object_set_new_nocheck(known, step->variables[i]->name, json_true());
            if (step->index < latest)
                json_array_append_new(variables, variable_json(step->variables[i]));
        }
        if (latest - step->index == reach || clock_now() > deadline ||
            source_seek(source, step->index - 1) != WEIR_OK)
            break;
        step = weir_current_step(source->reader);
    }
    json_decref(known);
}

static weir_status_t describe(source_t *source, uint64_t step, uint64_t reach, json_t **answer)
{
    steps_t steps;
    TRY(source_steps(source, &steps));
    const char *state = source_state(source, steps);
    if (steps.end > 0 || step != NEWEST_STEP)
        TRY(source_seek(source, step == NEWEST_STEP ? steps.end - 1 : step));
    const weir_step_t *current = steps.end > 0 ? weir_current_step(source->reader) : NULL;
    *answer = step_json(source, current);
    if (current && reach > 0)
        add_earlier(source, MIN(reach, current->index - steps.first),
                    json_object_get(*answer, "variables"));
    json_object_update_new(*answer,
                           OBJECT("state", json_string(state), "first_step",
                                  count_json(steps.first), "steps", count_json(steps.end)));
    return WEIR_OK;
}

static weir_status_t get_variables(request_t *request)
{
    const char *name;
    uint64_t step = NEWEST_STEP, reach;
    dataset_t dataset;
    TRY(parameter_required(request, "data", &name));
    TRY(parameter_count(request, "step", 0, UINT64_MAX, &step));
    TRY(read_reach(request, &reach));
    TRY(dataset_find_for(&request->viewer, &dataset, name));

    opener_t opener = dataset_opener(request);
    source_t *source;
    json_t *answer = NULL, *identity = dataset_json(dataset.id.s);
    failure_t failure = {0};
    if (failure_keep(&failure, opener.open(opener.context, name, &source)) == WEIR_OK) {
        weir_status_t status = describe(source, step, reach, &answer);
        failure_keep(&failure, opener.verify(source));
        failure_keep(&failure, status);
        opener.close(source, failure.status == WEIR_OK);
    }
    if (!answer && dataset.kind == DATASET_STREAM &&
        history_variables(&dataset, &answer) == WEIR_OK)
        failure.status = WEIR_OK;
    json_object_set(answer, "data", json_object_get(identity, "id"));
    json_object_set(answer, "kind", json_object_get(identity, "kind"));
    json_decref(identity);
    return reply_if(request, failure_raise(&failure), answer);
}

const route_t variable_routes[] = {
    {"GET", "variables", ROLE_READ, "data step earlier", get_variables, LOAD_HEAVY},
    {0},
};
