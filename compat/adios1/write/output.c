#include "write/output.h"

#include "outcome.h"

#include "adios.h"

/* That one set of ranks keeps open. Streams and pools do not count. */
enum { MOST_OPEN_FILES = 16 };

/* An open writer with index=commit copies its blocks, which above this costs more than a close.
 * An adaptive one stays open even so, or it would forget what it has timed. */
enum { LARGEST_COPIED_STEP = 4 << 20 };

static list_t kept; /* the one last used is last */

/* From adios_stop_calculation() to the next start, also for writers that open meanwhile. */
static bool is_communicating;

static int close_writer(output_t *output)
{
    weir_status_t status = weir_writer_close(output->writer);
    output->writer = NULL;
    output->is_indexed = false;
    return code_of(status, err_write_error);
}

static void drop_writer(output_t *output)
{
    weir_writer_abort(output->writer);
    output->writer = NULL;
    output->is_indexed = false;
}

static int output_free(output_t *output)
{
    /* Nothing is left to write, so adios_finalize() need not wait for the other ranks. */
    if (output->is_indexed && !output->destination->is_reported)
        drop_writer(output);
    int code = close_writer(output);
    code = output->in_step ? 0 : code; /* adios_finalize() tells of that in ADIOS's terms */
    list_remove(&kept, output);
    destination_free(output->destination);
    watch_free(&output->watch);
    free(output->name);
    free(output);
    return code;
}

/* Between steps the file is anybody's to append to, move or remove. */
static bool was_disturbed(const output_t *output)
{
    if (output->destination->is_watched)
        return output->writer && watch_was_disturbed(&output->watch);
    return output->is_indexed && output->team->rank == 0 &&
           file_has_changed(output->destination->indexed_path, &output->left);
}

/* Whether "w" starts the destination again. A section gathers a group's files as steps, so there it
 * does so only for the name that was written last. */
static bool is_replaced(const output_t *output, const char *name, open_mode_t mode)
{
    const destination_t *destination = output->destination;
    return mode == CREATE &&
           (!output->name || (destination->only_files &&
                              (!destination->by_section || strcmp(output->name, name) == 0)));
}

/* A watched section may have changed since the plan, and a new writer goes by the change. */
static bool needs_plan(const output_t *output, const char *name, open_mode_t mode)
{
    return was_disturbed(output) || (output->destination->is_watched &&
                                     (!output->writer || is_replaced(output, name, mode)));
}

/* The usual case, which reads no configuration: the same open as last time. */
static bool take_again(const team_t *team, const group_t *group, const char *name, open_mode_t mode,
                       list_t *outputs)
{
    size_t wanted = 1;
    for (size_t i = 0; i < kept.count; i++) {
        output_t *output = kept.items[i];
        if (output->team == team && output->group == group && strcmp(output->name, name) == 0 &&
            output->storage_version == group->storage_version &&
            output->updated == (mode == UPDATE) && !needs_plan(output, name, mode)) {
            list_add(outputs, output);
            wanted = output->siblings;
        }
    }
    /* The ranks need not have defined the same variables. */
    if (team_agrees(team, outputs->count == wanted))
        return true;
    list_free(outputs, NULL);
    return false;
}

static int share_plan(const team_t *team, const group_t *group, const char *name, open_mode_t mode,
                      list_t *plan)
{
    weir_buffer_t bytes = {0};
    int code = team->rank ? 0 : plan_make(group, name, mode, team->size, plan);
    for (size_t i = 0; !code && i < plan->count; i++) {
        const destination_t *from = plan->items[i];
        weir_buffer_raw(&bytes, from, sizeof *from);
        const char *texts[] = {from->key, from->text, from->resumed_text, from->indexed_path};
        for (size_t t = 0; t < COUNT_OF(texts); t++)
            weir_buffer_text(&bytes, texts[t] ? texts[t] : "");
    }
    list_free(plan, destination_free);
    code =
        team_share(team, code ? code : code_of(weir_buffer_status(&bytes), err_no_memory), &bytes);
    for (weir_cursor_t in = weir_cursor(bytes.data, bytes.size); !code && in.left;) {
        destination_t *to = list_add(plan, copy_of(weir_cursor_raw(&in, sizeof *to), sizeof *to));
        char **texts[] = {&to->key, &to->text, &to->resumed_text, &to->indexed_path};
        for (size_t t = 0; t < COUNT_OF(texts); t++)
            *texts[t] = text_copy(weir_cursor_text(&in));
    }
    weir_buffer_free(&bytes);
    return code;
}

static int make_room(const team_t *team, const list_t *spared)
{
    output_t *oldest = NULL;
    size_t files = 0;
    for (size_t i = kept.count; i-- > 0;) {
        output_t *output = kept.items[i];
        bool can_go = output->team == team && output->destination->only_files && !output->in_step &&
                      !output->destination->by_section;
        for (size_t s = 0; s < spared->count; s++)
            can_go &= spared->items[s] != output;
        oldest = can_go ? output : oldest;
        files += can_go;
    }
    return files >= MOST_OPEN_FILES && oldest ? output_free(oldest) : 0;
}

/* The output for `destination`, which it takes. */
static output_t *take(const team_t *team, destination_t *destination)
{
    for (size_t i = 0; i < kept.count; i++) {
        output_t *output = kept.items[i];
        if (output->team == team && strcmp(output->destination->key, destination->key) == 0) {
            /* A watching writer knows better than the section where it writes. */
            bool knows = output->writer && output->destination->is_watched;
            destination_free(knows ? destination : output->destination);
            output->destination = knows ? output->destination : destination;
            return output;
        }
    }
    output_t output = {.team = team, .destination = destination};
    return list_add(&kept, copy_of(&output, sizeof output));
}

static int take_planned(const team_t *team, const group_t *group, const char *name,
                        open_mode_t mode, list_t *outputs)
{
    list_t plan = {0};
    int code = share_plan(team, group, name, mode, &plan);
    for (size_t i = 0; i < plan.count; i++)
        list_add(outputs, take(team, plan.items[i]));
    list_free(&plan, NULL);
    return code ? code : make_room(team, outputs);
}

/* A BP writer has one group, and takes its options from that. One that watches its section stays
 * open if it can, since only an open writer tells its readers of a switch. */
static bool is_outdated(const output_t *output, const group_t *group, open_mode_t mode,
                        bool is_planned_anew)
{
    const destination_t *destination = output->destination;
    if (is_planned_anew && destination->is_watched) {
        if (!team_agrees(output->team, !was_disturbed(output)))
            return true;
        is_planned_anew =
            !team_agrees(output->team, output->group == group && !output->updated &&
                                           output->storage_version == group->storage_version);
    }
    return destination->only_bp && (is_planned_anew || mode == UPDATE);
}

static int open_writer(output_t *output, const group_t *group, const char *name, open_mode_t mode,
                       bool is_planned_anew)
{
    destination_t *destination = output->destination;
    if (output->in_step)
        return fail(err_file_open_error, "'%s' is open already; call adios_close() first", name);
    bool replaces = is_replaced(output, name, mode);
    if (replaces || is_outdated(output, group, mode, is_planned_anew))
        TRY(close_writer(output));
    output->watch.planner.group = group;
    if (output->writer)
        return 0;
    const char *text = replaces ? destination->text : destination->resumed_text;
    if (!*text)
        return fail(err_invalid_file_mode,
                    "'%s' exists, and its format takes more steps only from the run that made it",
                    name);
    output->bytes = 0;
    output->attribute_version = UINT64_MAX;
    if (destination->is_watched) {
        output->watch.planner.is_watched = true;
        output->watch.planner.mode = replaces ? CREATE : mode == UPDATE ? UPDATE : APPEND;
        TRY(watch_open(&output->watch, output->team, destination, &output->writer));
    } else {
        TRY(code_of(weir_writer_open(&output->writer, text, &output->team->options),
                    err_file_open_error));
        output->is_indexed = !replaces && *destination->indexed_path;
    }
    if (is_communicating)
        weir_end_computation(output->writer);
    return 0;
}

int outputs_begin(const team_t *team, const group_t *group, const char *name, open_mode_t mode,
                  list_t *outputs)
{
    bool is_known = take_again(team, group, name, mode, outputs);
    if (!is_known)
        TRY(take_planned(team, group, name, mode, outputs));
    for (size_t i = 0; i < outputs->count; i++)
        TRY(open_writer(outputs->items[i], group, name, mode, !is_known));
    for (size_t i = 0; i < outputs->count; i++) {
        output_t *output = outputs->items[i];
        if (output->group != group)
            output->attribute_version = UINT64_MAX;
        free(output->name);
        output->name = text_copy(name);
        output->in_step = true;
        output->group = group;
        output->updated = mode == UPDATE;
        output->siblings = outputs->count;
        output->storage_version = group->storage_version;
        list_remove(&kept, output);
        list_add(&kept, output);
    }
    return 0;
}

/* Keeps the first failure's message while later calls are made. */
static void keep_first(int *first, char **message, int code)
{
    if (code && !*first) {
        *first = code;
        *message = text_copy(weir_last_error());
    }
}

static int raise_first(int code, char *message)
{
    code = code ? fail(code, "%s", message) : 0;
    free(message);
    return code;
}

static bool stays_indexed(output_t *output)
{
    bool stays = (output->bytes <= LARGEST_COPIED_STEP || output->destination->is_adaptive) &&
                 (output->team->rank || !stat(output->destination->indexed_path, &output->left));
    output->bytes = 0;
    return team_agrees(output->team, stays);
}

/* Whether a watching writer is left open. After an update or a failure it fares as any other. */
static bool stays_watching(output_t *output, int code)
{
    if (watch_review(&output->watch, output->team, output->destination, output->writer))
        output->attribute_version = UINT64_MAX;
    bool stays = !code && !output->updated;
    output->is_indexed = stays && output->watch.is_indexed;
    return stays;
}

static int commit(output_t *output)
{
    int code = code_of(weir_commit(output->writer), err_write_error);
    uint64_t allowed = output->is_indexed ? 0 : output->group->aggregation_bytes;
    output->in_step = false;
    if (code)
        output->attribute_version = UINT64_MAX;
    if (output->destination->is_watched && stays_watching(output, code))
        return 0;
    if (!output->destination->only_bp || (output->is_indexed && !code && stays_indexed(output)) ||
        (allowed && team_agrees(output->team, output->bytes < allowed)))
        return code;
    if (!code || allowed)
        return code ? code : close_writer(output);
    drop_writer(output); /* a close would replace the old file with an empty one */
    return code;
}

static bool is_synchronised(const output_t *output, const output_t *with)
{
    const char *name = output->group ? output->group->sync_group : NULL;
    return name && output->team == with->team && !output->in_step && output->destination->only_bp &&
           !output->destination->is_watched && strcmp(name, with->group->name) == 0;
}

int outputs_commit(const list_t *outputs)
{
    int code = 0;
    char *message = NULL;
    for (size_t i = 0; i < outputs->count; i++)
        keep_first(&code, &message, commit(outputs->items[i]));
    for (size_t i = 0; i < kept.count; i++)
        if (is_synchronised(kept.items[i], outputs->items[0]))
            keep_first(&code, &message, close_writer(kept.items[i]));
    return raise_first(code, message);
}

void outputs_forget(const group_t *group)
{
    for (size_t i = 0; i < kept.count; i++)
        if (((output_t *)kept.items[i])->group == group)
            ((output_t *)kept.items[i])->group = NULL;
}

static void hint(bool calculates)
{
    is_communicating = !calculates;
    for (size_t i = 0; i < kept.count; i++)
        (calculates ? weir_begin_computation
                    : weir_end_computation)(((output_t *)kept.items[i])->writer);
}

int outputs_close(void)
{
    int code = 0;
    char *message = NULL;
    if (is_communicating) /* one close may wait for a reader that is waiting at another output */
        hint(true);
    while (kept.count)
        keep_first(&code, &message, output_free(kept.items[0]));
    list_free(&kept, NULL);
    return raise_first(code, message);
}

/* ---- Hints ---- */

int adios_start_calculation(void)
{
    hint(true);
    return report(0);
}

int adios_stop_calculation(void)
{
    hint(false);
    return report(0);
}

int adios_end_iteration(void)
{
    int code = 0;
    char *message = NULL;
    for (size_t i = 0; i < kept.count; i++) {
        const output_t *output = kept.items[i];
        if (output->writer && output->destination->in_background)
            keep_first(&code, &message,
                       code_of(weir_end_iteration(output->writer), err_write_error));
    }
    return report(raise_first(code, message));
}
