#include <stdio.h>

#include "cli/json.h"
#include "cli/table.h"
#include "cli/text.h"
#include "cli/tree/tree.h"

static const char *role_of(const weir_daemon_info_t *daemon)
{
    return daemon->epoch ? "manager" : daemon->is_leaf ? "leaf" : "inner";
}

static short_text_t name_of(const weir_survey_t *survey, weir_tree_id_t id)
{
    short_text_t text;
    snprintf(text.s, sizeof text.s, "%s:%u", weir_survey_find(survey, id)->domain,
             weir_tree_rank(id));
    return text;
}

static void print_table(const char *name, const weir_survey_t *survey)
{
    print_line("session %s: %zu of %llu daemons", name, survey->count,
               (unsigned long long)survey->planned);
    table_t table = {.columns = 6};
    const char *headings[] = {"DAEMON", "HOST", "ROLE", "PARENT", "PID", "ATTACHED"};
    table_headings(&table, headings);
    for (size_t i = 0; i < survey->count; i++) {
        const weir_daemon_info_t *daemon = survey->daemons[i];
        table_cell(&table, "%s", name_of(survey, daemon->id).s);
        table_cell(&table, "%s", daemon->host);
        if (daemon->epoch)
            table_cell(&table, "manager, epoch %llu", (unsigned long long)daemon->epoch);
        else
            table_cell(&table, "%s", role_of(daemon));
        table_cell(&table, "%s", daemon->has_parent ? name_of(survey, daemon->parent).s : "-");
        table_cell(&table, "%lld", (long long)daemon->pid);
        table_cell(&table, "%llu", (unsigned long long)daemon->attachments);
    }
    table_print(&table);
    labels_t labels = {.survey = survey, .several_domains = true};
    if (survey->lost.range_count > 0)
        print_line("lost: %s", label(&labels, survey->lost));
    weir_buffer_free(&labels.text);
}

/* No name of a host or domain has a character that DOT would mind. */
static void print_dot(const weir_survey_t *survey)
{
    print_line("digraph {");
    for (size_t i = 0; i < survey->count; i++) {
        const weir_daemon_info_t *daemon = survey->daemons[i];
        short_text_t name = name_of(survey, daemon->id);
        print_line("    \"%s\" [host = \"%s\"%s]", name.s, daemon->host,
                   daemon->epoch ? ", shape = box" : "");
        if (daemon->has_parent)
            print_line("    \"%s\" -> \"%s\"", name_of(survey, daemon->parent).s, name.s);
    }
    print_line("}");
}

static void emit_survey(const char *name, const weir_survey_t *survey)
{
    emit_open(NULL, '{');
    emit_text("session", name);
    emit_count("planned", survey->planned);
    emit_count("lost", weir_tree_set_size(survey->lost));
    emit_open("daemons", '[');
    for (size_t i = 0; i < survey->count; i++) {
        const weir_daemon_info_t *daemon = survey->daemons[i];
        emit_open(NULL, '{');
        emit_text("name", name_of(survey, daemon->id).s);
        emit_text("domain", daemon->domain);
        emit_count("rank", weir_tree_rank(daemon->id));
        emit_text("host", daemon->host);
        emit_text("role", role_of(daemon));
        emit_count("epoch", daemon->epoch);
        emit_text("parent", daemon->has_parent ? name_of(survey, daemon->parent).s : NULL);
        emit_count("pid", (uint64_t)daemon->pid);
        emit_count("attached", daemon->attachments);
        emit_close('}');
    }
    emit_close(']');
    emit_close('}');
}

int tree_status(tree_job_t *job)
{
    const arguments_t *arguments = job->arguments;
    if (flag_value(arguments, "dot") && flag_value(arguments, "json"))
        return misuse(arguments->command, "give --dot or --json, not both");
    const weir_survey_t *survey = NULL;
    weir_status_t status = tree_open(job, job->operands.count ? job->operands.items[0] : NULL);
    if (status == WEIR_OK)
        status = weir_session_survey(job->session, job->timeout, &survey);
    if (status != WEIR_OK)
        return conclude(status);
    if (flag_value(arguments, "dot"))
        print_dot(survey);
    else if (flag_value(arguments, "json"))
        emit_survey(weir_session_name(job->session), survey);
    else
        print_table(weir_session_name(job->session), survey);
    weir_survey_free(survey);
    return EXIT_SUCCESS;
}
