#include "flow/plan/scope.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCOPES_DEEP = 5 };

/* glibc has this one ready-made, so that asking for it costs and leaks nothing. */
static locale_t plain_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double number_in(const char *text)
{
    char *end;
    double number = strtod_l(text, &end, plain_locale());
    return end > text && !end[strspn(end, BLANKS)] ? number : NAN;
}

static const char *value_at(const scope_t *scope, size_t index, short_text_t *room)
{
    const parameter_t *parameters = scope->sweep->parameters.items;
    uint64_t number = scope->number;
    for (size_t i = scope->sweep->parameters.count - 1; i > index; i--)
        number /= parameters[i].count;
    const parameter_t *parameter = &parameters[index];
    number %= parameter->count;
    if (parameter->values)
        return parameter->values[number];
    double value = parameter->from + parameter->by * (double)number;
    locale_t before = uselocale(plain_locale());
    snprintf(room->s, sizeof room->s, "%.15g",
             fabs(value) < fabs(parameter->by) * 1e-9 ? 0 : value);
    uselocale(before);
    return room->s;
}

static const char *count_text(uint64_t count, short_text_t *room)
{
    snprintf(room->s, sizeof room->s, "%" PRIu64, count);
    return room->s;
}

static bool is_name(const char *name, size_t length, const char *known)
{
    return strncmp(name, known, length) == 0 && !known[length];
}

const char *binding_of(bindings_t bindings, const char *name, size_t length, short_text_t *room)
{
    if (bindings.step && is_name(name, length, "step"))
        return count_text(*bindings.step, room);
    if (bindings.location && is_name(name, length, "step_location"))
        return bindings.location;
    if (bindings.location && is_name(name, length, "step_index"))
        return count_text(bindings.index, room);
    bool is_run = is_name(name, length, "run"), is_iteration = is_name(name, length, "iteration");
    for (const scope_t *scope = bindings.scope; scope; scope = scope->outer) {
        if (scope->kind == SCOPE_RUN ? is_run : scope->kind == SCOPE_ITERATION && is_iteration)
            return count_text(scope->number, room);
        for (size_t i = 0; scope->sweep && i < scope->sweep->parameters.count; i++)
            if (is_name(name, length, scope->sweep->parameters.items[i].name))
                return value_at(scope, i, room);
    }
    return is_run || is_iteration ? "0" : NULL;
}

/* Reads {NAME} or {NAME:0WIDTH}, and gives what follows it; or NULL if it is anything else. */
static const char *placeholder_end(const char *text, bindings_t bindings, short_text_t *room,
                                   const char **value, size_t *width)
{
    size_t length = strcspn(text + 1, ":{}");
    const char *end = text + 1 + length;
    size_t digits = end[0] == ':' && end[1] == '0' ? strspn(end + 1, "0123456789") : 0;
    *width = digits ? strtoul(end + 1, NULL, 10) : 0;
    end += digits ? digits + 1 : 0;
    if (*end != '}' || digits > 3)
        return NULL;
    *value = binding_of(bindings, text + 1, length, room);
    return *value ? end + 1 : NULL;
}

void fill_in(weir_buffer_t *out, const char *text, bindings_t bindings, bool in_locations)
{
    const char *at = text;
    for (const char *brace; (brace = strchr(at, '{'));) {
        weir_buffer_raw(out, at, (size_t)(brace - at));
        short_text_t room;
        const char *value = NULL;
        size_t width;
        bool doubled = brace[1] == '{';
        const char *end = placeholder_end(brace + doubled, bindings, &room, &value, &width);
        if (end && doubled && *end == '}') {
            weir_buffer_raw(out, brace + 1, (size_t)(end - brace - 1));
            at = end + 1;
        } else if (end && !doubled && (brace == text || brace[-1] != '$')) {
            for (size_t length = strlen(value); length < width; length++)
                weir_buffer_u8(out, '0');
            if (in_locations)
                words_escape(out, value, "?&,;# ");
            else
                weir_buffer_raw(out, value, strlen(value));
            at = end;
        } else {
            weir_buffer_u8(out, '{');
            at = brace + 1;
        }
    }
    weir_buffer_raw(out, at, strlen(at) + 1);
}

static void print_text(weir_buffer_t *out, const char *text)
{
    weir_buffer_raw(out, text, strlen(text));
}

static size_t print_binding(weir_buffer_t *out, const char *name, const char *value, char after)
{
    print_text(out, name);
    weir_buffer_u8(out, '=');
    print_text(out, value);
    weir_buffer_u8(out, (uint8_t)after);
    return 1;
}

static size_t print_scopes(weir_buffer_t *out, bindings_t bindings, char after, bool as_key)
{
    const scope_t *scopes[SCOPES_DEEP];
    size_t depth = 0, count = 0;
    short_text_t room;
    for (const scope_t *scope = bindings.scope; scope; scope = scope->outer)
        if (scope->named && !(as_key && !scope->sweep && scope->number == 0))
            scopes[depth++] = scope;
    while (depth-- > 0) {
        const scope_t *scope = scopes[depth];
        if (!scope->sweep)
            count += print_binding(out, scope->kind == SCOPE_RUN ? "run" : "iteration",
                                   count_text(scope->number, &room), after);
        for (size_t i = 0; scope->sweep && i < scope->sweep->parameters.count; i++)
            count += print_binding(out, scope->sweep->parameters.items[i].name,
                                   value_at(scope, i, &room), after);
    }
    if (bindings.step)
        count += print_binding(out, "step", count_text(*bindings.step, &room), after);
    return count;
}

size_t print_bindings(weir_buffer_t *out, bindings_t bindings, char after)
{
    return print_scopes(out, bindings, after, false);
}

static void print_task(weir_buffer_t *out, const task_t *task, const uint64_t *step, bool as_key)
{
    if (!task_has_module(task)) {
        print_text(out, task->loop->path);
        print_text(out, task->kind == TASK_WHEN ? ".when" : ".until");
    } else {
        print_text(out, task->module->public.name);
        const weir_module_group_t *group = &task->group->public;
        if (task->module->mentions > 1)
            print_text(out, path_of("@%s.%s.%u", group->set->name, group->name, task->position).s);
    }
    size_t bracket = out->size;
    weir_buffer_u8(out, '[');
    if (print_scopes(out, (bindings_t){.scope = task->scope, .step = step}, ',', as_key) == 0)
        out->size = bracket;
    else if (!out->failed)
        out->data[out->size - 1] = ']';
    weir_buffer_u8(out, 0);
}

void print_task_name(weir_buffer_t *out, const task_t *task, const uint64_t *step)
{
    print_task(out, task, step, false);
}

void print_task_key(weir_buffer_t *out, const task_t *task)
{
    print_task(out, task, NULL, true);
}

const scope_t *lane_of(const scope_t *scope)
{
    while (scope && (!scope->sweep || scope->of_module))
        scope = scope->outer;
    return scope;
}

path_t task_folder(const workflow_t *flow, const task_t *task, const uint64_t *step,
                   weir_buffer_t *work)
{
    const manner_t *manner = task->module->manner;
    if (!manner->folder)
        return path_of("%s", flow->public.folder);
    size_t start = work->size;
    fill_in(work, manner->folder, (bindings_t){.scope = task->scope, .step = step}, false);
    work->size = start;
    return path_from(flow->public.folder, work->failed ? "" : (const char *)work->data + start);
}
