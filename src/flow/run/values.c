/* The values that tasks report, and the conditions that are tested on them.
 *
 * A value is the last of its name within its lane, which is a point of a set's or group's sweep.
 * A condition sees those of its own lane, and then of the lanes around it. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flow/run/entries.h"

static path_t lane_key(const scope_t *lane, const char *source, const char *name)
{
    return path_of("%u\n%s\n%s", lane ? lane->id : 0, source ? source : "", name);
}

static path_t own_key(const job_t *job, const char *name)
{
    return path_of("%p\n%s", (const void *)job, name);
}

typedef struct kept_value {
    reported_value_t value;
    uint64_t attempt; /* that reported it */
} kept_value_t;

static void store(run_t *run, const char *key, const job_t *job, const reported_value_t *value)
{
    kept_value_t *kept = names_find(&run->values, key);
    if (!kept) {
        kept = lasting(run, sizeof *kept);
        key = scratch_text(&run->memory, key);
        if (!kept || !check(run, key ? names_set(&run->values, key, kept) : fail_memory()))
            return;
    }
    *kept = (kept_value_t){{NULL, value->min, value->max, value->mean}, job->attempt};
}

void value_store(run_t *run, const job_t *job, const reported_value_t *value)
{
    const scope_t *lane = lane_of(job->task->scope);
    store(run, lane_key(lane, NULL, value->name).s, job, value);
    store(run, lane_key(lane, job->task->module->public.name, value->name).s, job, value);
    if (is_steered(job))
        store(run, own_key(job, value->name).s, job, value);
}

void value_report(run_t *run, const job_t *job, const reported_value_t *value)
{
    if (!names_find(&run->flow->watched, value->name))
        return;
    value_store(run, job, value);
    note_value(run, job, value);
}

static void report_number(run_t *run, const job_t *job, const char *name, double number)
{
    value_report(run, job, &(reported_value_t){name, number, number, number});
}

static void report_line(run_t *run, const job_t *job, char *line)
{
    const char *name = words_cut(&line, '=');
    if (!*name && !line)
        return;
    const char *value = line ? words_trim(line) : "";
    double number = words_match(value, "true")    ? 1
                    : words_match(value, "false") ? 0
                                                  : number_in(value);
    if (isnan(number) && !words_match(value, "nan"))
        tell(run, true, "%s: '%.100s' in $WEIR_VALUES is not NAME=NUMBER", job_name(run, job),
             name);
    else
        report_number(run, job, name, number);
}

void values_collect(run_t *run, const job_t *job)
{
    const weir_exit_t *exit = &job->ending.exit;
    report_number(run, job, "exit", exit->signal ? 128 + exit->signal : exit->code);
    path_t path = path_of("%s/values/%" PRIu64, run->folder.s, job->attempt);
    weir_buffer_t text = {0};
    weir_status_t status = access(path.s, F_OK) == 0 ? config_file_text(path.s, &text) : WEIR_OK;
    if (status != WEIR_OK)
        tell(run, true, "%s", path_of("%s", weir_last_error()).s);
    char *rest = status == WEIR_OK ? (char *)text.data : NULL;
    if (rest && strncmp(rest, "\uFEFF", 3) == 0)
        rest += 3;
    while (rest)
        report_line(run, job, strsep(&rest, "\r\n"));
    weir_buffer_free(&text);
}

static const reported_value_t *find(const run_t *run, const job_t *job, const weir_term_t *term,
                                    bool own)
{
    if (own && (!term->source || strcmp(term->source, job->task->module->public.name) == 0)) {
        const kept_value_t *kept = names_find(&run->values, own_key(job, term->name).s);
        if (kept && kept->attempt == job->attempt)
            return &kept->value;
        if (term->source || !job->steering->has_step)
            return NULL;
    }
    for (const scope_t *lane = lane_of(job->task->scope);; lane = lane_of(lane->outer)) {
        const kept_value_t *kept =
            names_find(&run->values, lane_key(lane, term->source, term->name).s);
        if (kept || !lane)
            return kept ? &kept->value : NULL;
    }
}

static weir_status_t look_up(const run_t *run, const job_t *job, const uint64_t *step, bool own,
                             const weir_term_t *term, double *number)
{
    short_text_t room;
    const char *bound = term->source
                            ? NULL
                            : binding_of((bindings_t){.scope = job->task->scope, .step = step},
                                         term->name, strlen(term->name), &room);
    if (bound) {
        *number = number_in(bound);
        return isnan(*number) ? fail(WEIR_INVALID, "%s is '%s', not a number", term->name, bound)
                              : WEIR_OK;
    }
    const reported_value_t *value = find(run, job, term, own);
    if (!value)
        return fail(WEIR_NOT_FOUND, "%s has reported %s'%s'",
                    term->source ? term->source : "no task", term->source ? "no " : "", term->name);
    if (term->summary == WEIR_SUMMARY_NONE && value->min < value->max)
        return fail(WEIR_INVALID, "'%s' is an array; write min(%s), max(%s) or mean(%s)",
                    term->name, term->name, term->name, term->name);
    *number = term->summary == WEIR_SUMMARY_MEAN  ? value->mean
              : term->summary == WEIR_SUMMARY_MIN ? value->min
                                                  : value->max;
    return WEIR_OK;
}

weir_status_t condition_test(run_t *run, const condition_t *condition, const job_t *job,
                             const uint64_t *step, bool own, bool *holds)
{
    size_t count = weir_expression_term_count(condition->expression);
    weir_operand_t *operands = scratch_take(&run->passing, (count + 1) * sizeof *operands);
    double *numbers = scratch_take(&run->passing, (count + 1) * sizeof *numbers);
    if (!operands || !numbers)
        return fail_memory();
    for (size_t i = 0; i < count; i++) {
        const weir_term_t *term = weir_expression_term(condition->expression, i);
        operands[i] = (weir_operand_t){&numbers[i], true};
        TRY(status_context(look_up(run, job, step, own, term, &numbers[i]), "%s:%d: '%s'",
                           run->flow->public.path, condition->line, condition->text));
    }
    weir_expression_evaluate(condition->expression, operands, 1, &numbers[count]);
    *holds = numbers[count] != 0 && !isnan(numbers[count]);
    return WEIR_OK;
}
