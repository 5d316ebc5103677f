/* A task's own weir.ini, which leads the names that it opens to their locations; and the rules
 * that rewrite it while the task runs. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "flow/run/entries.h"

static void add_text(weir_buffer_t *out, const char *text)
{
    weir_buffer_raw(out, text, strlen(text));
}

static bool is_named(pairs_t ports)
{
    return ports.count > 0 && ports.items->name;
}

bool has_config(const module_t *module)
{
    return is_named(module->inputs) || is_named(module->outputs);
}

static weir_status_t keep_entry(void *self, int line, char *section, char *key, char *value)
{
    (void)line;
    weir_buffer_text(self, section);
    weir_buffer_text(self, key);
    weir_buffer_text(self, value);
    return weir_buffer_status(self);
}

void wiring_prepare(run_t *run)
{
    const char *named = getenv("WEIR_CONFIG");
    path_t usual = path_from(run->flow->public.folder, "weir.ini");
    bool is_needed = false;
    for (size_t i = 0; i < run->flow->modules.count; i++)
        is_needed |= has_config(&run->flow->modules.items[i]);
    if (is_needed && ((named && *named) || access(usual.s, F_OK) == 0))
        check(run,
              config_file_read(named && *named ? named : usual.s, keep_entry, &run->user_config));
}

static bool has_port(pairs_t ports, const char *name)
{
    for (size_t i = 0; i < ports.count; i++)
        if (ports.items[i].name && words_match(ports.items[i].name, name))
            return true;
    return false;
}

static void add_setting(weir_buffer_t *out, const char *section, const char *key)
{
    buffer_print(out, "[%s]\n%s = ", section, key);
}

/* The user's own file holds, but for the names that the module has. */
static void add_user_entries(const run_t *run, const module_t *module, weir_buffer_t *out)
{
    weir_cursor_t in = weir_cursor(run->user_config.data, run->user_config.size);
    while (in.left > 0) {
        const char *section = weir_cursor_text(&in), *key = weir_cursor_text(&in);
        const char *value = weir_cursor_text(&in);
        if (has_port(module->inputs, section) || has_port(module->outputs, section))
            continue;
        add_setting(out, section, key);
        add_text(out, value);
        add_text(out, "\n");
    }
}

static int readers_of(const run_t *run, const job_t *job, const location_t *location)
{
    FOR_USES(use, run, job->task)
    {
        if (use->role != ROLE_WRITE || place_medium(use->place) != MEDIUM_STREAM ||
            strcmp(place_path(use->place), location->path.s) != 0)
            continue;
        int readers = use->readers;
        FOR_WHOLE_GANG (member, run, job_at(run, job->task->gang)) {
            const use_t *reading = reading_of(run, member, use->place);
            readers -= member->state == STATE_SKIPPED && reading && reading->role == ROLE_READ;
        }
        return readers;
    }
    return -1;
}

/* In weir.ini, these would start a comment or be taken off as quotes. */
static void add_location(weir_buffer_t *out, const char *text)
{
    for (size_t length; *text; text += length) {
        length = words_find(text, ";#\"'");
        weir_buffer_raw(out, text, length);
        if (text[length])
            buffer_print(out, "\\%c", text[length++]);
    }
}

/* A stream keeps its steps for as many readers as the workflow gives it. */
static void add_locations(run_t *run, const job_t *job, const char *list, bool written,
                          weir_buffer_t *out)
{
    path_t folder = task_folder(run->flow, job->task, step_of(job), &run->work);
    fill_in(&run->work, list, bindings_of(job), true);
    for (char *rest = scratch_text(&run->passing, work_copy(run)); rest;) {
        char *text = words_cut(&rest, ',');
        add_location(out, text);
        location_t location = location_parse(text, true, folder.s);
        int readers =
            written && location.medium == MEDIUM_STREAM && !location_option(&location, "readers")
                ? readers_of(run, job, &location)
                : -1;
        if (readers >= 0)
            buffer_print(out, "%creaders=%d", *location.options ? '&' : '?', readers);
        add_text(out, rest ? ", " : "\n");
    }
}

/* The input that a firing's step is of leads to where a switch has taken that step. */
static void add_input(run_t *run, const job_t *job, const pair_t *port, weir_buffer_t *out)
{
    const char *elsewhere = leg_of(job).location;
    add_setting(out, port->name, "from");
    FOR_USES(use, run, job->task)
    {
        if (elsewhere && use->port == port && use->place == use_at(run, job->task, 0)->place) {
            add_location(out, elsewhere);
            add_text(out, "\n");
            return;
        }
    }
    add_locations(run, job, port->value, false, out);
}

/* Of the applied rules that have this name among their switches or values, the last to be. */
static const pair_t *last_applied(const job_t *job, const char *name, bool switches)
{
    const module_t *module = job->task->module;
    const pair_t *found = NULL;
    uint64_t newest = 0;
    for (size_t i = 0; i < module->rules.count; i++) {
        pairs_t pairs =
            switches ? module->rules.items[i].switches : module->rules.items[i].steering;
        for (size_t j = 0; j < pairs.count && job->steering->applied[i] > newest; j++) {
            if (words_match(pairs.items[j].name, name)) {
                found = &pairs.items[j];
                newest = job->steering->applied[i];
            }
        }
    }
    return found;
}

static void add_steering(run_t *run, const job_t *job, weir_buffer_t *out)
{
    const module_t *module = job->task->module;
    const char *before = "steer = ";
    for (size_t i = 0; i < module->rules.count; i++) {
        pairs_t values = module->rules.items[i].steering;
        for (const pair_t *value = values.items; value < values.items + values.count; value++) {
            if (last_applied(job, value->name, false) != value)
                continue;
            buffer_print(out, "%s%s=", before, value->name);
            fill_in(&run->work, value->value, bindings_of(job), false);
            words_escape(out, work_copy(run), "?&,;#\"' ");
            before = "&";
        }
    }
    if (*before == '&')
        add_text(out, "\n");
}

void config_write(run_t *run, const job_t *job)
{
    const module_t *module = job->task->module;
    weir_buffer_t out = {0};
    add_text(&out, "# Written by `weir run`, for one task.\n");
    add_user_entries(run, module, &out);
    for (size_t i = 0; is_named(module->inputs) && i < module->inputs.count; i++)
        add_input(run, job, &module->inputs.items[i], &out);
    for (size_t i = 0; is_named(module->outputs) && i < module->outputs.count; i++) {
        const pair_t *port = &module->outputs.items[i];
        const pair_t *switched = last_applied(job, port->name, true);
        add_setting(&out, port->name, "to");
        add_locations(run, job, (switched ? switched : port)->value, true, &out);
        add_steering(run, job, &out);
    }
    path_t path = path_of("%s/%s", run->folder.s, job_file(run, job, "config", "ini").s);
    check(run, out.failed ? fail_memory() : replace_file(path.s, buffer_contents(&out)));
    weir_buffer_free(&out);
}

/* ---- Rules ---- */

static path_t rule_text(run_t *run, const job_t *job, size_t index)
{
    const rule_t *rule = &job->task->module->rules.items[index];
    path_t text = path_of("%.500s: '%.500s' holds", job_name(run, job), rule->when->text);
    for (size_t i = 0; i < rule->switches.count; i++)
        text = path_of("%.3000s; %s goes to %.500s", text.s, rule->switches.items[i].name,
                       rule->switches.items[i].value);
    for (size_t i = 0; i < rule->steering.count; i++)
        text = path_of("%.3000s; %.200s = %.500s", text.s, rule->steering.items[i].name,
                       rule->steering.items[i].value);
    return text;
}

void rule_apply(run_t *run, job_t *job, size_t index, double time)
{
    job->steering->holding |= (uint64_t)1 << index;
    job->steering->applied[index] = ++job->steering->applications;
    recorder_event(run->recorder, ++run->events, time, rule_text(run, job, index).s);
}

/* A rule is applied when its condition comes to hold, and again only after it has ceased to. */
static bool test_rule(run_t *run, job_t *job, size_t index)
{
    steering_t *steering = job->steering;
    uint64_t bit = (uint64_t)1 << index;
    bool holds = false;
    weir_status_t status =
        condition_test(run, job->task->module->rules.items[index].when, job,
                       steering->has_step ? &steering->step : NULL, true, &holds);
    if (status == WEIR_INVALID && !(steering->warned & bit)) {
        steering->warned |= bit;
        tell(run, true, "%s", path_of("%s", weir_last_error()).s);
    }
    if (status == WEIR_OK && !holds)
        steering->holding &= ~bit;
    if (!holds || steering->holding & bit)
        return false;
    if (run->recalling && steering->applied[index]) {
        steering->holding |= bit;
        steering->applied[index] = ++steering->applications;
        return true;
    }
    double time = clock_wall();
    note_rule(run, job, index, time);
    rule_apply(run, job, index, time);
    path_t text = rule_text(run, job, index);
    tell(run, false, "%s", text.s);
    hooks_notify(run, ON_RULE, job, text.s);
    return true;
}

void rules_test(run_t *run)
{
    for (size_t i = 0; i < run->running.count && run->steered > 0; i++) {
        job_t *job = run->running.items[i];
        bool changed = false;
        for (size_t j = 0; job->steering && j < job->task->module->rules.count; j++)
            changed |= test_rule(run, job, j);
        if (changed && !run->recalling && has_config(job->task->module))
            config_write(run, job);
    }
}
