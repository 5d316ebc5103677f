#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <weir/launch.h>

#include "cli/text.h"
#include "cli/tree/tree.h"
#include "cli/value.h"

typedef struct execution {
    const weir_survey_t *survey;
    weir_buffer_t ranges; /* of the chosen daemons */
    labels_t labels;
    bool is_raw;
    uint64_t failures;
} execution_t;

static weir_tree_set_t chosen(const execution_t *execution)
{
    return (weir_tree_set_t){(const void *)execution->ranges.data,
                             execution->ranges.size / sizeof(weir_tree_range_t)};
}

/* In ascending order. */
static void choose(execution_t *execution, weir_tree_range_t range)
{
    weir_tree_set_t set = chosen(execution);
    weir_tree_range_t *last =
        set.range_count ? (weir_tree_range_t *)&set.ranges[set.range_count - 1] : NULL;
    if (last && last->first + last->count >= range.first)
        last->count = MAX(last->count, range.first + range.count - last->first);
    else
        *(weir_tree_range_t *)must(weir_buffer_extend(&execution->ranges, sizeof range)) = range;
}

static weir_status_t choose_hosts(execution_t *execution, const arguments_t *arguments)
{
    const char *domain = flag_value(arguments, "domain");
    weir_buffer_t names = {0};
    size_t count = 0;
    name_map_t wanted = {0}, found = {0};
    weir_status_t status = weir_hosts_expand(flag_value(arguments, "hosts"), &names, &count);
    const char *first = (const char *)names.data, *end = first + names.size;
    for (const char *name = first; name < end; name += strlen(name) + 1)
        name_map_add(&wanted, name, execution);
    for (size_t i = 0; i < execution->survey->count; i++) {
        const weir_daemon_info_t *daemon = execution->survey->daemons[i];
        if ((!domain || strcmp(domain, daemon->domain) == 0) &&
            name_map_find(&wanted, daemon->host) &&
            (name_map_add(&found, daemon->host, execution) || flag_value(arguments, "all")))
            choose(execution, (weir_tree_range_t){daemon->id, 1});
    }
    for (const char *name = first; name < end && status == WEIR_OK; name += strlen(name) + 1)
        if (!name_map_find(&found, name))
            status = weir_fail(WEIR_NOT_FOUND, "no daemon on %s is within reach", name);
    name_map_free(&wanted);
    name_map_free(&found);
    weir_buffer_free(&names);
    return status;
}

/* Those that are lost are chosen too, so that they are reported. */
static void choose_in_domain(execution_t *execution, unsigned domain, const arguments_t *arguments)
{
    const weir_survey_t *survey = execution->survey;
    const char *wanted = flag_value(arguments, "domain");
    const weir_daemon_info_t *any = NULL;
    uint64_t count = 0;
    for (size_t i = 0; i < survey->count; i++)
        if (weir_tree_domain(survey->daemons[i]->id) == domain)
            count = weir_tree_rank((any = survey->daemons[i])->id) + 1;
    for (size_t i = 0; i < survey->lost.range_count; i++) {
        weir_tree_range_t lost = survey->lost.ranges[i];
        if (weir_tree_domain(lost.first) == domain)
            count = MAX(count, weir_tree_rank(lost.first) + lost.count);
    }
    if (any && !flag_value(arguments, "all"))
        count = any->leaf_count;
    if (count > 0 && (!wanted || (any && strcmp(wanted, any->domain) == 0)))
        choose(execution, (weir_tree_range_t){(weir_tree_id_t)domain << 56, count});
}

static weir_status_t choose_daemons(execution_t *execution, const arguments_t *arguments)
{
    if (flag_value(arguments, "hosts"))
        return choose_hosts(execution, arguments);
    for (unsigned domain = 0; domain < WEIR_TREE_DOMAINS_MAX; domain++)
        choose_in_domain(execution, domain, arguments);
    if (chosen(execution).range_count == 0)
        return weir_fail(WEIR_NOT_FOUND, "no daemon of domain '%s' is within reach",
                         flag_value(arguments, "domain"));
    return WEIR_OK;
}

static void print_lines(FILE *out, const char *who, weir_bytes_t text)
{
    for (const char *line = text.data, *end = line + text.size; line < end;) {
        const char *stop = memchr(line, '\n', (size_t)(end - line));
        stop = stop ? stop : end;
        fprintf(out, "%s: ", who);
        fwrite(line, 1, (size_t)(stop - line), out);
        fputc('\n', out);
        line = stop + 1;
    }
}

static void print_numbers(weir_bytes_t data)
{
    const double exact = 1ULL << 53;
    const double *numbers = data.data;
    for (size_t i = 0; i < data.size / sizeof *numbers; i++) {
        double value = numbers[i];
        fputs(i > 0 ? " " : "", stdout);
        if (value >= -exact && value <= exact && value == (double)(int64_t)value)
            printf("%lld", (long long)value);
        else
            fputs(number_text(WEIR_F64, value).s, stdout);
    }
    putchar('\n');
}

static void report(weir_exec_kind_t kind, weir_tree_set_t from, weir_bytes_t data, void *context)
{
    execution_t *execution = context;
    if (kind == WEIR_EXEC_NUMBERS) {
        print_numbers(data);
    } else if (kind == WEIR_EXEC_OUTPUT && execution->is_raw) {
        fwrite(data.data, 1, data.size, stdout);
    } else if (kind == WEIR_EXEC_OUTPUT) {
        print_lines(stdout, label(&execution->labels, from), data);
    } else if (kind == WEIR_EXEC_ERRORS) {
        fflush(stdout);
        print_lines(stderr, label(&execution->labels, from), data);
    } else {
        fflush(stdout);
        execution->failures += weir_tree_set_size(from);
        say("%s%s failed: %.*s", execution->labels.by_host ? "" : "leaf ",
            label(&execution->labels, from), (int)data.size, (const char *)data.data);
    }
}

static weir_status_t execute(tree_job_t *job, execution_t *execution)
{
    const double patience = 60;
    const arguments_t *arguments = job->arguments;
    TRY(job->leaves ? tree_start(job, NULL, NULL, patience) : tree_open(job, NULL));
    TRY(weir_session_survey(job->session, patience, &execution->survey));
    TRY(choose_daemons(execution, arguments));
    execution->labels = labels_for(execution->survey, chosen(execution));

    const char **command = (const char **)must(calloc(job->operands.count + 1, sizeof *command));
    memcpy((void *)command, (const void *)job->operands.items,
           job->operands.count * sizeof *command);
    char folder[PATH_MAX];
    weir_status_t status = weir_session_exec(
        job->session, WEIR_EXEC(.daemons = chosen(execution), .command = command,
                                .folder = getcwd(folder, sizeof folder),
                                .reduce = flag_value(arguments, "reduce"), .timeout = job->timeout,
                                .detach = flag_value(arguments, "detach"), .report = report,
                                .context = execution));
    free((void *)command);
    return status;
}

int tree_exec(tree_job_t *job)
{
    const arguments_t *arguments = job->arguments;
    const char *reduce = flag_value(arguments, "reduce");
    if (weir_exec_reduction_check(reduce) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    if (job->leaves && (flag_value(arguments, "session") || flag_value(arguments, "detach")))
        return misuse(arguments->command, "--local goes with neither --session nor --detach");
    if (flag_value(arguments, "detach") && (reduce || flag_value(arguments, "timeout")))
        return misuse(arguments->command, "--detach goes with neither --reduce nor --timeout");
    if (!job->leaves && !flag_value(arguments, "session") && !getenv("WEIR_TREE_SESSION"))
        return misuse(arguments->command, "say where to run it, with --session or --local");

    execution_t execution = {.is_raw = reduce && strcasecmp(reduce, "concat") == 0};
    weir_status_t status = execute(job, &execution);
    weir_survey_free(execution.survey);
    weir_buffer_free(&execution.ranges);
    weir_buffer_free(&execution.labels.text);
    return status == WEIR_OK && execution.failures > 0 ? EXIT_FAILURE : conclude(status);
}
