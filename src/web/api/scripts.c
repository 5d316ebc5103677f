#include "web/api/scripts.h"

#include <fnmatch.h>

#include <weir/flow.h>

#define INPUT_TYPES "number integer step range text variable boolean choice data file"
#define OUTPUT_TYPES "image images text data file"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define NAME_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { MOST_PARTS = 100 };

const field_t script_fields[] = {
    {"name", FIELD_NAME, true},      {"description", FIELD_TEXT, false},
    {"command", FIELD_WORDS, true},  {"inputs", FIELD_LIST, false},
    {"outputs", FIELD_LIST, false},  {"source", FIELD_OBJECT, false},
    {"shared", FIELD_SWITCH, false}, {0}};

static const field_t source_fields[] = {
    {"file", FIELD_NAME, true}, {"text", FIELD_TEXT, true}, {0}};

static const field_t input_fields[] = {
    {"name", FIELD_NAME, true},      {"type", FIELD_NAME, true},
    {"label", FIELD_TEXT, false},    {"default", FIELD_ANY, false},
    {"min", FIELD_NUMBER, false},    {"max", FIELD_NUMBER, false},
    {"choices", FIELD_WORDS, false}, {0}};

static const field_t output_fields[] = {{"name", FIELD_NAME, true},
                                        {"type", FIELD_NAME, true},
                                        {"label", FIELD_TEXT, false},
                                        {"file", FIELD_NAME, true},
                                        {0}};

bool is_of_type(const json_t *part, const char *types)
{
    return field_text(part, "type") && is_among(field_text(part, "type"), types);
}

static bool is_choice(const json_t *input, const json_t *value)
{
    const json_t *choices = json_object_get(input, "choices");
    for (size_t i = 0; i < json_array_size(choices); i++)
        if (json_equal(json_array_get(choices, i), value))
            return true;
    return false;
}

/* "FIRST:LAST", with no blanks. */
static bool read_range(const json_t *value, double *ends)
{
    const char *text = json_string_value(value);
    if (!text || text[strspn(text, "0123456789+-.eE:")])
        return false;
    for (int i = 0; i < 2; i++) {
        char *end;
        ends[i] = strtod(text, &end);
        if (end == text || *end != (i == 0 ? ':' : '\0'))
            return false;
        text = end + 1;
    }
    return ends[0] <= ends[1];
}

weir_status_t input_check(const json_t *input, const json_t *value)
{
    const char *name = field_text(input, "name");
    const json_t *min = json_object_get(input, "min"), *max = json_object_get(input, "max");
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    double ends[] = {number, number};
    const char *needed =
        is_of_type(input, "number")    ? (json_is_number(value) ? NULL : "a number")
        : is_of_type(input, "integer") ? (json_is_integer(value) ? NULL : "a whole number")
        : is_of_type(input, "step")
            ? (json_is_integer(value) && json_integer_value(value) >= 0 ? NULL : "a step, from 0")
        : is_of_type(input, "range") ? (read_range(value, ends) ? NULL : "FIRST:LAST, as in 10:285")
        : is_of_type(input, "boolean") ? (json_is_boolean(value) ? NULL : "true or false")
        : is_of_type(input, "choice")  ? (is_choice(input, value) ? NULL : "one of its choices")
                                       : (json_is_string(value) ? NULL : "text");
    if (needed)
        return fail(WEIR_INVALID, "the input '%s' must be %s", name, needed);
    if (min && ends[0] < json_number_value(min))
        return fail(WEIR_INVALID, "the input '%s' must be at least %g", name,
                    json_number_value(min));
    if (max && ends[1] > json_number_value(max))
        return fail(WEIR_INVALID, "the input '%s' must be at most %g", name,
                    json_number_value(max));
    return WEIR_OK;
}

/* Whether it can lie in an analysis's folder, beside the workflow and its runs. */
static bool is_plain_name(const char *file)
{
    return !strchr(file, '/') && *file != '.' && !is_among(ending_of(file), "cfg") &&
           strcmp(file, WEIR_RUNS_FOLDER) != 0 && strlen(file) <= NAME_MAX;
}

static weir_status_t check_part(json_t *part, bool is_input, json_t *seen)
{
    TRY(fields_check(part, is_input ? input_fields : output_fields));
    const char *name = field_text(part, "name"), *file = field_text(part, "file");
    if (name[strspn(name, NAME_CHARACTERS)] || json_object_get(seen, name))
        return fail(WEIR_INVALID, "the name '%.100s' must be its own, of letters, digits and _",
                    name);
    json_object_set_new(seen, name, json_true());
    const char *type = field_text(part, "type");
    if (type[strspn(type, LOWER_CASE)] || !is_of_type(part, is_input ? INPUT_TYPES : OUTPUT_TYPES))
        return fail(WEIR_INVALID, "its type must be one of: %s",
                    is_input ? INPUT_TYPES : OUTPUT_TYPES);
    if (file && !is_plain_name(file))
        return fail(WEIR_INVALID, "its file must be a plain name, such as plot.png");
    if (file && is_of_type(part, "images") != (strchr(file, '*') != NULL))
        return fail(WEIR_INVALID,
                    "the type images, and no other, has a * in its file, as in frame-*.png");
    if (is_of_type(part, "choice") && json_array_size(json_object_get(part, "choices")) == 0)
        return fail(WEIR_INVALID, "it needs choices");
    const json_t *initial = json_object_get(part, "default");
    return initial ? input_check(part, initial) : WEIR_OK;
}

static weir_status_t check_parts(json_t *script, const char *key, json_t *seen)
{
    if (!json_object_get(script, key))
        json_object_set_new(script, key, json_array());
    const json_t *parts = json_object_get(script, key);
    if (json_array_size(parts) > MOST_PARTS)
        return fail(WEIR_FULL, "a script may have %d %s", MOST_PARTS, key);
    for (size_t i = 0; i < json_array_size(parts); i++)
        TRY(status_context(check_part(json_array_get(parts, i), *key == 'i', seen), "%s %zu",
                           *key == 'i' ? "input" : "output", i + 1));
    return WEIR_OK;
}

static bool mentions_source(const json_t *command)
{
    for (size_t i = 0; i < json_array_size(command); i++)
        if (strstr(json_string_value(json_array_get(command, i)), "{source}"))
            return true;
    return false;
}

/* `seen` has the names of the inputs and outputs. */
static weir_status_t check_source(const json_t *script, const json_t *seen)
{
    json_t *source = json_object_get(script, "source");
    bool is_used = mentions_source(json_object_get(script, "command"));
    if (!source && is_used && !json_object_get(seen, "source"))
        return fail(WEIR_INVALID, "the command has {source}, but the script has no source");
    if (!source)
        return WEIR_OK;
    TRY(status_context(fields_check(source, source_fields), "the source"));
    const char *file = field_text(source, "file");
    if (!is_plain_name(file) || strchr(file, '*'))
        return fail(WEIR_INVALID, "the source's file must be a plain name, such as spectrum.py");
    if (json_object_get(seen, "source"))
        return fail(WEIR_INVALID, "a script with a source has no input or output named 'source'");
    if (!is_used)
        return fail(WEIR_INVALID, "the command must use the source, as in: python3 {source}");
    const json_t *outputs = json_object_get(script, "outputs");
    for (size_t i = 0; i < json_array_size(outputs); i++) {
        const char *made = field_text(json_array_get(outputs, i), "file");
        if (strcmp(made, file) == 0 || fnmatch(made, file, 0) == 0)
            return fail(WEIR_INVALID, "the source's file must differ from that of output %zu",
                        i + 1);
    }
    return WEIR_OK;
}

weir_status_t script_check(const viewer_t *viewer, json_t *script)
{
    (void)viewer;
    if (json_string_length(json_array_get(json_object_get(script, "command"), 0)) == 0)
        return fail(WEIR_INVALID, "a script's command starts with a program");
    json_t *seen = json_object();
    weir_status_t status = check_parts(script, "inputs", seen);
    if (status == WEIR_OK)
        status = check_parts(script, "outputs", seen);
    if (status == WEIR_OK)
        status = check_source(script, seen);
    json_decref(seen);
    return status;
}
