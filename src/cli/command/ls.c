#include <inttypes.h>

#include "cli/attribute.h"
#include "cli/command.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/profile.h"
#include "cli/survey.h"
#include "cli/table.h"

static const char *const writer_states[] = {
    [WRITER_LIVE] = "live", [WRITER_FINISHED] = "finished", [WRITER_LOST] = "lost"};

/* The variable as it was in the last step that held it. */
static weir_status_t revisit(source_t *source, const summary_t *summary,
                             const weir_variable_t **variable)
{
    TRY(source_seek(source, summary->last_step));
    return weir_find_variable(source->reader, summary->name, variable);
}

/* The last step that could be read, or an empty one. */
static weir_status_t revisit_end(source_t *source, const survey_t *survey, const weir_step_t **step)
{
    static const weir_step_t none;
    if (survey->has_step)
        TRY(source_seek(source, survey->last_step));
    *step = survey->has_step ? source->step : &none;
    return WEIR_OK;
}

/* ---- As JSON ---- */

static void emit_shape(const weir_variable_t *variable)
{
    static const char *const kinds[] = {
        [WEIR_SCALAR] = "scalar", [WEIR_GLOBAL] = "global", [WEIR_LOCAL] = "local"};
    emit_text("kind", kinds[variable->kind]);
    emit_open("shape", '[');
    for (int d = 0; d < variable->ndim; d++)
        emit_count(NULL, variable->shape[d]);
    emit_close(']');
    if (!variable->dimensions) {
        emit_text("dimensions", NULL);
        return;
    }
    emit_open("dimensions", '[');
    for (int d = 0; d < variable->ndim; d++)
        emit_text(NULL, variable->dimensions[d]);
    emit_close(']');
}

static void emit_if(bool known, const char *key, weir_type_t type, number_t number)
{
    if (known)
        emit_number(key, type, number);
    else
        emit_text(key, NULL);
}

static void emit_variable(const summary_t *summary, const weir_variable_t *variable)
{
    emit_open(NULL, '{');
    emit_text("name", variable->name);
    emit_text("type", weir_type_name(variable->type));
    emit_shape(variable);
    emit_count("steps", summary->steps);
    emit_switch("constant", variable->constant);
    emit_switch("varies", summary->varies);
    emit_count("blocks", variable->block_count);
    emit_if(summary->count > 0, "min", summary->min.type, summary->min.value);
    emit_if(summary->count > 0, "max", summary->max.type, summary->max.value);
    emit_if(summary->count > 0, "mean", WEIR_F64, summary->mean);
    emit_count("nan_count", summary->nan_count);
    emit_count("fill_count", summary->fill_count);
    emit_attributes(variable->attributes, variable->attribute_count);
    emit_close('}');
}

static weir_status_t emit_listing(source_t *source, const survey_t *survey, profiles_t profiles)
{
    emit_open(NULL, '{');
    emit_count("steps", survey->steps);
    emit_open("variables", '[');
    for (const summary_t *summary = survey->first; summary; summary = summary->next) {
        const weir_variable_t *variable;
        TRY(revisit(source, summary, &variable));
        emit_variable(summary, variable);
    }
    emit_close(']');

    const weir_step_t *step;
    TRY(revisit_end(source, survey, &step));
    emit_attributes(step->attributes, step->attribute_count);
    emit_text("step_dimension", step->dimension);
    emit_if(survey->has_time, "first_time", WEIR_F64, survey->first_time);
    emit_if(survey->has_time, "last_time", WEIR_F64, survey->last_time);
    emit_text("engine", source->location->engine);
    emit_text("writer", writer_states[source->writer]);
    emit_profiles(profiles);
    emit_close('}');
    return WEIR_OK;
}

/* ---- As text ---- */

static void add_row(table_t *table, const summary_t *summary, const weir_variable_t *variable)
{
    table_cell(table, "%s", variable->name);
    table_cell(table, "%s", weir_type_name(variable->type));
    table_cell(table, "%s%s", shape_text(variable).s, summary->varies ? " (varies)" : "");
    if (variable->constant)
        table_cell(table, "constant");
    else
        table_cell(table, "%" PRIu64, summary->steps);
    const extreme_t *extremes[] = {&summary->min, &summary->max};
    for (size_t i = 0; i < COUNT_OF(extremes); i++)
        table_cell(table, "%s",
                   summary->count ? number_text(extremes[i]->type, extremes[i]->value).s : "-");
    if (summary->nan_count)
        table_cell(table, "%" PRIu64 " NaN", summary->nan_count);
    else
        table_cell(table, "%s", "");
}

static weir_status_t print_variables(source_t *source, const survey_t *survey)
{
    static const char *const headings[] = {"NAME", "TYPE", "SHAPE", "STEPS", "MIN", "MAX", ""};
    table_t table = {.columns = COUNT_OF(headings)};
    if (survey->first)
        table_headings(&table, headings);
    weir_status_t status = WEIR_OK;
    for (const summary_t *summary = survey->first; summary; summary = summary->next) {
        const weir_variable_t *variable;
        status = revisit(source, summary, &variable);
        if (status != WEIR_OK)
            break;
        add_row(&table, summary, variable);
    }
    table_print(&table);
    return status;
}

static void print_attributes(const char *owner, const weir_attribute_t *const *attributes,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        fputs("  ", stdout);
        put_text(stdout, owner);
        putchar(':');
        put_text(stdout, attributes[i]->name);
        fputs(" = ", stdout);
        print_attribute(attributes[i]);
        putchar('\n');
    }
}

static void print_dimensions(const weir_variable_t *variable)
{
    fputs("  ", stdout);
    put_text(stdout, variable->name);
    for (int d = 0; d < variable->ndim; d++) {
        fputs(d ? ", " : "(", stdout);
        put_text(stdout, variable->dimensions[d]);
    }
    puts(")");
}

static weir_status_t print_notes(source_t *source, const survey_t *survey)
{
    putchar('\n');
    for (const summary_t *summary = survey->first; summary; summary = summary->next) {
        const weir_variable_t *variable;
        TRY(revisit(source, summary, &variable));
        if (variable->dimensions && variable->ndim > 0)
            print_dimensions(variable);
        print_attributes(variable->name, variable->attributes, variable->attribute_count);
    }
    const weir_step_t *step;
    TRY(revisit_end(source, survey, &step));
    print_attributes("", step->attributes, step->attribute_count);
    return WEIR_OK;
}

static weir_status_t print_listing(source_t *source, const survey_t *survey, bool attributes)
{
    put_text(stdout, source->label);
    printf(": %" PRIu64 " step%s", survey->steps, plural(survey->steps));
    if (!source->is_file && survey->has_step)
        printf(" so far; this is the newest");
    if (survey->has_time)
        printf(", time %s", number_text(WEIR_F64, survey->first_time).s);
    if (survey->last_time != survey->first_time)
        printf(" to %s", number_text(WEIR_F64, survey->last_time).s);
    putchar('\n');
    TRY(print_variables(source, survey));
    return attributes ? print_notes(source, survey) : WEIR_OK;
}

static weir_status_t list(source_t *source, survey_t *survey, const arguments_t *arguments)
{
    TRY(source_open(source, arguments->operands.items[0],
                    SOURCE_FILE_AS_IT_IS | SOURCE_NEWEST_STEP));
    progress_start(source->count, true);
    TRY(survey_source(survey, source));
    progress_stop();
    profiles_t profiles = {0};
    if (source->is_file &&
        weir_profiles(source->reader, &profiles.items, &profiles.count) != WEIR_OK)
        say("%s", weir_last_error());
    if (flag_value(arguments, "json")) {
        TRY(emit_listing(source, survey, profiles));
    } else {
        TRY(print_listing(source, survey, flag_value(arguments, "attributes") != NULL));
        print_profiles(profiles, flag_value(arguments, "profile") != NULL);
    }
    if (survey->faults)
        return weir_fail(WEIR_CORRUPT, "%s is damaged; the list leaves out what could not be read",
                         source->label);
    return WEIR_OK;
}

static int run(const arguments_t *arguments)
{
    source_t source = {0};
    survey_t survey = {0};
    int exit_status = conclude(list(&source, &survey, arguments));
    survey_free(&survey);
    source_close(&source);
    return exit_status;
}

const command_t ls_command = {
    .name = "ls",
    .operands = "LOC",
    .least = 1,
    .most = 1,
    .summary = "List the variables of a location, with their shapes and ranges",
    .details = "Ranges are over all steps, and leave out NaN and fill values. Of a stream it\n"
               "lists the newest step, as an observer, which holds nobody back.",
    .flags = {{.name = "json", .help = "print everything as JSON"},
              {.name = "attributes", .help = "also list dimension names and attributes"},
              {.name = "profile", .help = "show the time in each phase of every run"}},
    .run = run,
};
