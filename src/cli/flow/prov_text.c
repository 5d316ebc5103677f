#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/compose.h"
#include "cli/flow/prov.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/table.h"
#include "cli/value.h"

/* ---- Values as text ---- */

static weir_buffer_t texts; /* pointers */

static const char *keep(char *text)
{
    weir_buffer_raw(&texts, (void *)&text, sizeof text);
    return must(texts.failed ? NULL : text);
}

void forget_texts(void)
{
    for (size_t i = 0; i < texts.size / sizeof(char *); i++)
        free(((char **)(void *)texts.data)[i]);
    weir_buffer_free(&texts);
}

const char *printed(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_of_list(format, arguments);
    va_end(arguments);
    return keep(text);
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *plain(const json_t *value)
{
    return json_is_string(value)    ? json_string_value(value)
           : json_is_integer(value) ? printed("%lld", json_integer_value(value))
           : json_is_real(value)    ? printed("%s", number_text(WEIR_F64, json_real_value(value)).s)
                                    : "-";
}

static const char *plain_at(const json_t *object, const char *key)
{
    return plain(json_object_get(object, key));
}

const char *time_at(const json_t *object, const char *key)
{
    time_t seconds = (time_t)json_number_value(json_object_get(object, key));
    char text[32] = "-";
    struct tm parts;
    if (seconds && localtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%F %T", &parts);
    return printed("%s", text);
}

static const char *duration_of(const json_t *object)
{
    const json_t *ended = json_object_get(object, "ended");
    double seconds =
        json_number_value(ended) - json_number_value(json_object_get(object, "started"));
    long whole = (long)seconds;
    return !json_is_number(ended) ? "-"
           : seconds < 60         ? printed("%.2f s", seconds)
                          : printed("%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
}

static const char *join(const json_t *list, const char *separator,
                        const char *(*text)(const json_t *))
{
    weir_buffer_t out = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *item = text(json_array_get(list, i));
        weir_buffer_raw(&out, separator, i ? strlen(separator) : 0);
        weir_buffer_raw(&out, item, strlen(item));
    }
    weir_buffer_u8(&out, 0);
    return keep(out.failed ? NULL : (char *)out.data);
}

const char *joined_at(const json_t *object, const char *key, const char *separator)
{
    return join(json_object_get(object, key), separator, plain);
}

static const char *quoted(const json_t *value)
{
    const char *word = plain(value);
    if (*word && !strpbrk(word, " \t\n\"'\\$`&|;<>()*?[]{}#~!"))
        return word;
    weir_buffer_t out = {0};
    text_add_word(&out, "", word);
    return keep((char *)out.data);
}

const char *command_of(const json_t *attempt)
{
    return join(json_object_get(attempt, "command"), " ", quoted);
}

const char *state_of(const json_t *attempt)
{
    const char *state = text_at(attempt, "state");
    const char *cause = json_integer_value(json_object_get(attempt, "signal")) ? "signal" : "code";
    return strcmp(state, "failed") != 0 ? state
                                        : printed("failed (%s %s)", *cause == 's' ? cause : "exit",
                                                  plain_at(attempt, cause));
}

static const char *tally_of(const json_t *object)
{
    static const char *const states[] = {"done",   "running", "waiting",
                                         "failed", "skipped", "stopped"};
    const json_t *tasks = json_object_get(object, "tasks");
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(states); i++)
        if (json_integer_value(json_object_get(tasks, states[i])))
            text = printed("%s%s%s %s", text, *text ? ", " : "", plain_at(tasks, states[i]),
                           states[i]);
    return text;
}

static const char *shape_of(const json_t *variable)
{
    return strcmp(text_at(variable, "kind"), "global") == 0
               ? printed("[%s]", joined_at(variable, "shape", ", "))
               : text_at(variable, "kind");
}

/* ---- Lists ---- */

#define EACH(item, object, key)                                                                    \
    for (size_t at_##item = 0; ((item) = json_array_get(json_object_get(object, key), at_##item)); \
         at_##item++)

static void add_row(table_t *table, const char *const *cells, size_t count)
{
    table->columns = (int)count;
    for (size_t i = 0; i < count; i++)
        table_cell(table, "%s", cells[i]);
    forget_texts();
}

#define ROW(table, ...)                                                                            \
    add_row(table, (const char *const[]){__VA_ARGS__},                                             \
            sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

void show_runs(const json_t *answer, bool is_first)
{
    table_t table = {0};
    const json_t *run;
    if (is_first)
        ROW(&table, "RUN", "STATE", "STARTED", "TOOK", "HOST", "TASKS");
    EACH(run, answer, "runs")
    ROW(&table, text_at(run, "run"), text_at(run, "state"), time_at(run, "started"),
        duration_of(run), plain_at(run, "host"),
        *text_at(run, "error") ? text_at(run, "error") : tally_of(run));
    table_print(&table);
}

void show_run(const json_t *answer, bool is_first)
{
    (void)is_first;
    table_t table = {0};
    const json_t *item;
    print_line("%s, of %s: %s", text_at(answer, "run"), plain_at(answer, "workflow"),
               text_at(answer, "state"));
    print_line("sessions");
    EACH(item, answer, "sessions")
    ROW(&table, time_at(item, "started"), duration_of(item), text_at(item, "host"),
        printed("version %s", plain_at(item, "version")), plain_at(item, "outcome"));
    table_print(&table);
    print_line("modules");
    table = (table_t){0};
    EACH(item, answer, "modules")
    ROW(&table, text_at(item, "name"), tally_of(item));
    table_print(&table);
}

void show_attempts(const json_t *answer, bool is_first)
{
    table_t table = {0};
    const json_t *item;
    if (is_first)
        ROW(&table, "ATTEMPT", "TASK", "STATE", "STARTED", "TOOK", "HOST", "LOG");
    EACH(item, answer, "attempts")
    ROW(&table, plain_at(item, "attempt"), text_at(item, "task"), state_of(item),
        time_at(item, "started"), duration_of(item), plain_at(item, "host"), plain_at(item, "log"));
    table_print(&table);
}

void show_skips(const json_t *answer, bool is_first)
{
    (void)is_first;
    const json_t *item;
    EACH(item, answer, "skips")
    print_line("%s: %s", text_at(item, "task"), text_at(item, "why"));
}

void show_events(const json_t *answer, bool is_first)
{
    (void)is_first;
    const json_t *item;
    EACH(item, answer, "events")
    print_line("%s  %s", time_at(item, "time"), text_at(item, "text"));
}

static const char *name_of(const json_t *variable)
{
    return text_at(variable, "name");
}

static const char *contents_of(const json_t *data)
{
    const json_t *size = json_object_get(data, "size");
    json_int_t first = json_integer_value(json_object_get(data, "first_step"));
    json_int_t end = json_integer_value(json_object_get(data, "end_step"));
    if (!*text_at(data, "engine"))
        return json_is_integer(size)
                   ? printed("%s", size_text((uint64_t)json_integer_value(size)).s)
                   : "";
    const char *variables = join(json_object_get(data, "variables"), ", ", name_of);
    return end == first       ? "no steps"
           : end == first + 1 ? printed("step %lld: %s", first, variables)
                              : printed("steps %lld-%lld: %s", first, end - 1, variables);
}

void show_data(const json_t *answer, bool is_first)
{
    table_t table = {0};
    const json_t *item;
    if (is_first)
        ROW(&table, "LOCATION", "ATTEMPT", "TASK", "HOLDS");
    EACH(item, answer, "data")
    ROW(&table, text_at(item, "location"), plain_at(item, "attempt"), text_at(item, "task"),
        contents_of(item));
    table_print(&table);
}

static void show_field(const char *label, const char *text)
{
    if (*text)
        print_line("  %-12s %s", label, text);
}

static void show_session(const json_t *session)
{
    const json_t *source = json_object_get(session, "source");
    json_t *environment = json_object_get(session, "environment");
    uint64_t memory = (uint64_t)json_integer_value(json_object_get(session, "memory"));
    print_line("session %s, %s", plain_at(session, "session"), time_at(session, "started"));
    show_field("host", printed("%s: %s, Linux %s, %s cores, %s", text_at(session, "host"),
                               text_at(session, "machine"), text_at(session, "kernel"),
                               plain_at(session, "cores"), size_text(memory).s));
    show_field("weir", text_at(session, "weir"));
    show_field("modules", joined_at(session, "modules", " "));
    show_field("commit",
               printed("%s%s", text_at(source, "commit"),
                       json_is_true(json_object_get(source, "changed")) ? ", with changes" : ""));
    print_line("  environment");
    for (void *at = json_object_iter(environment); at; at = json_object_iter_next(environment, at))
        print_line("    %s=%s", json_object_iter_key(at), plain(json_object_iter_value(at)));
}

void show_system(const json_t *answer, bool is_first)
{
    (void)is_first;
    const json_t *item;
    print_line("hosts %s", joined_at(answer, "hosts", ", "));
    EACH(item, answer, "programs")
    {
        print_line("program %s", text_at(item, "path"));
        show_field("modified", time_at(item, "modified"));
        show_field("interpreter", text_at(item, "interpreter"));
        show_field("compilers", joined_at(item, "compilers", "; "));
        show_field("libraries", joined_at(item, "libraries", " "));
        show_field("library path", text_at(item, "library_path"));
        show_field("build id", text_at(item, "build_id"));
    }
    EACH(item, answer, "sessions")
    show_session(item);
}

void show_series(const json_t *answer, bool is_first)
{
    (void)is_first;
    static const char *const keys[] = {"step", "time", "min", "max", "mean"};
    table_t table = {0};
    const json_t *item;
    EACH(item, answer, "variables")
    ROW(&table, name_of(item), text_at(item, "type"), shape_of(item));
    if (*text_at(answer, "variable"))
        add_row(&table, keys, COUNT_OF(keys));
    for (size_t i = 0; i < json_array_size(json_object_get(answer, "step")); i++) {
        const char *cells[COUNT_OF(keys)];
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            cells[k] = plain(json_array_get(json_object_get(answer, keys[k]), i));
        add_row(&table, cells, COUNT_OF(keys));
    }
    table_print(&table);
}

void show_ranks(const json_t *answer, bool is_first)
{
    (void)is_first;
    table_t table = {0};
    const json_t *item;
    print_line("%s, step %s", text_at(answer, "variable"), plain_at(answer, "step"));
    ROW(&table, "rank", "min", "max");
    EACH(item, answer, "ranges")
    {
        json_int_t first = json_integer_value(json_object_get(item, "rank"));
        json_int_t last = first + json_integer_value(json_object_get(item, "ranks")) - 1;
        ROW(&table, first == last ? printed("%lld", first) : printed("%lld-%lld", first, last),
            plain_at(item, "min"), plain_at(item, "max"));
    }
    table_print(&table);
}

/* NOLINTNEXTLINE(misc-no-recursion): a list of complex numbers is two deep */
static const char *element_of(const json_t *value, weir_type_t precision)
{
    if (json_is_null(value) || json_is_real(value))
        return printed(
            "%s", json_is_null(value) ? "nan" : number_text(precision, json_real_value(value)).s);
    if (!json_is_array(value))
        return plain(value);
    weir_buffer_t out = {0};
    text_add(&out, "[");
    for (size_t i = 0; i < json_array_size(value); i++)
        text_add(&out, "%s%s", i ? ", " : "", element_of(json_array_get(value, i), precision));
    text_add(&out, "]");
    return keep((char *)out.data);
}

void show_attributes(const json_t *answer, bool is_first)
{
    (void)is_first;
    table_t table = {0};
    const json_t *item;
    ROW(&table, "STEP", "VARIABLE", "ATTRIBUTE", "TYPE", "VALUE");
    EACH(item, answer, "attributes")
    {
        const char *type = text_at(item, "type");
        bool is_narrow = strcmp(type, weir_type_name(WEIR_F32)) == 0 ||
                         strcmp(type, weir_type_name(WEIR_C64)) == 0;
        ROW(&table, plain_at(item, "step"), plain_at(item, "variable"), text_at(item, "name"), type,
            printed("%s%s",
                    element_of(json_object_get(item, "value"), is_narrow ? WEIR_F32 : WEIR_F64),
                    json_is_true(json_object_get(item, "cut")) ? " (cut short)" : ""));
    }
    table_print(&table);
}
