#include <inttypes.h>
#include <string.h>

#include "cli/attribute.h"
#include "cli/command.h"
#include "cli/compare.h"
#include "cli/constant.h"
#include "cli/message.h"
#include "cli/slab.h"
#include "cli/source.h"
#include "cli/support.h"
#include "cli/value.h"

enum { EXIT_DIFFERENT = 1, EXIT_TROUBLE = 2 };

typedef struct diff {
    source_t sources[2];
    comparison_t comparison;
    name_map_t constants[2]; /* that have been compared */
    uint64_t steps;          /* compared so far */
    bool different;
} diff_t;

#define REPORT(diff, format, ...)                                                                  \
    ((diff)->different = true, print_line("step %" PRIu64 ": " format, (diff)->steps, __VA_ARGS__))

static void diff_attributes(diff_t *diff, int side, const char *variable,
                            const weir_attribute_t *const *attributes, size_t count)
{
    const char *owner = variable ? variable : "";
    for (size_t i = 0; i < count; i++) {
        const char *name = attributes[i]->name;
        const weir_attribute_t *other;
        if (weir_find_attribute(diff->sources[!side].reader, variable, name, &other) != WEIR_OK)
            REPORT(diff, "attribute %s:%s is only in %s", owner, name, diff->sources[side].label);
        else if (side == 0 && !attributes_equal(attributes[i], other))
            REPORT(diff, "attribute %s:%s differs", owner, name);
    }
}

static void diff_dimensions(diff_t *diff, const weir_variable_t *a, const weir_variable_t *b)
{
    for (int d = 0; a->dimensions && b->dimensions && a->ndim == b->ndim && d < a->ndim; d++)
        if (strcmp(a->dimensions[d], b->dimensions[d]) != 0)
            REPORT(diff, "%s differs: dimensions named %s and %s", a->name, a->dimensions[d],
                   b->dimensions[d]);
}

static weir_status_t diff_variable(diff_t *diff, int side, const weir_variable_t *variable)
{
    const char *name = variable->name;
    const weir_variable_t *other;
    if (weir_find_variable(diff->sources[!side].reader, name, &other) != WEIR_OK) {
        REPORT(diff, "%s is only in %s", name, diff->sources[side].label);
        return WEIR_OK;
    }
    diff_attributes(diff, side, name, variable->attributes, variable->attribute_count);
    if (side == 1)
        return WEIR_OK;
    diff_dimensions(diff, variable, other);
    bool met = constant_was_met(&diff->constants[0], variable);
    if (constant_was_met(&diff->constants[1], other) && met)
        return WEIR_OK;
    TRY(compare_variables(&diff->comparison, variable, other));
    if (diff->comparison.difference[0])
        REPORT(diff, "%s differs: %s", name, diff->comparison.difference);
    return WEIR_OK;
}

static weir_status_t diff_step(diff_t *diff)
{
    const weir_step_t *a = diff->sources[0].step, *b = diff->sources[1].step;
    if (a->has_time && b->has_time && a->time != b->time)
        REPORT(diff, "times %s and %s", number_text(WEIR_F64, a->time).s,
               number_text(WEIR_F64, b->time).s);
    for (int side = 0; side < 2; side++) {
        const weir_step_t *step = diff->sources[side].step;
        diff_attributes(diff, side, NULL, step->attributes, step->attribute_count);
        for (size_t i = 0; i < step->variable_count; i++)
            TRY(diff_variable(diff, side, step->variables[i]));
    }
    return WEIR_OK;
}

static weir_status_t report_extra_steps(diff_t *diff, int longer)
{
    uint64_t counts[2] = {diff->steps, diff->steps};
    weir_status_t status = WEIR_OK;
    for (; status == WEIR_OK; status = source_next(&diff->sources[longer]))
        counts[longer]++;
    if (status != WEIR_END)
        return status;
    diff->different = true;
    print_line("%s has %" PRIu64 " step%s and %s has %" PRIu64, diff->sources[0].label, counts[0],
               plural(counts[0]), diff->sources[1].label, counts[1]);
    return WEIR_OK;
}

static weir_status_t diff_locations(diff_t *diff, const char *const *names)
{
    for (int side = 0; side < 2; side++)
        TRY(source_open(&diff->sources[side], names[side], SOURCE_FOLLOW));
    progress_start(MAX(diff->sources[0].count, diff->sources[1].count), true);
    for (;; diff->steps++) {
        for (int side = 0; side < 2; side++) {
            weir_status_t status = source_next(&diff->sources[side]);
            if (status != WEIR_END)
                TRY(status);
            diff->comparison.readers[side] = diff->sources[side].reader;
        }
        bool more[2] = {!diff->sources[0].ended, !diff->sources[1].ended};
        if (!more[0] || !more[1])
            return more[0] == more[1] ? WEIR_OK : report_extra_steps(diff, more[1]);
        progress_step(step_bytes(diff->sources[0].step));
        TRY(diff_step(diff));
    }
}

static int run(const arguments_t *arguments)
{
    diff_t diff = {0};
    int exit_status = conclude(diff_locations(&diff, arguments->operands.items));
    comparison_free(&diff.comparison);
    for (int side = 0; side < 2; side++) {
        name_map_free(&diff.constants[side]);
        source_close(&diff.sources[side]);
    }
    return exit_status == EXIT_SUCCESS && diff.different ? EXIT_DIFFERENT : exit_status;
}

const command_t diff_command = {
    .name = "diff",
    .operands = "A B",
    .least = 2,
    .most = 2,
    .summary = "Compare two locations, step by step",
    .details = "It compares values, types, shapes, attributes and the number of steps, however\n"
               "the arrays were split among ranks. NaN equals NaN. It exits with 0 if A and B\n"
               "are the same, 1 if they differ and 2 on trouble.",
    .failure = EXIT_TROUBLE,
    .run = run,
};
