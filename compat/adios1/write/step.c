#include "write/step.h"

#include <ctype.h>
#include <inttypes.h>

#include "outcome.h"
#include "write/attributes.h"
#include "write/restart.h"
#include "write/session.h"

#include "adios.h"

typedef struct step {
    group_t *group;
    const team_t *team;
    list_t outputs;
    list_t buffers;     /* lent by adios_get_write_buffer() */
    list_t written;     /* the definitions used so far; only for the 1.2 forms */
    restart_t *restart; /* in mode "r" */
} step_t;

static int step_of(int64_t handle, step_t **step)
{
    for (size_t i = 0; i < session.files.count; i++) {
        *step = session.files.items[i];
        if ((int64_t)(intptr_t)*step == handle)
            return 0;
    }
    return fail(err_invalid_file_pointer,
                "the file is not open: adios_open() failed, or it has been closed");
}

/* Defines `step` from its handle, or returns the failure. */
#define TAKE_STEP(handle)                                                                          \
    step_t *step;                                                                                  \
    if (step_of(handle, &step))                                                                    \
    return report(err_invalid_file_pointer)

static void step_free(void *item)
{
    step_t *step = item;
    group_t *group = step->group;
    group->open_files--;
    for (size_t i = 0; !group->open_files && i < group->variables.count; i++) {
        variable_t *variable = group->variables.items[i];
        free(variable->value);
        variable->value = NULL;
    }
    list_free(&step->outputs, NULL);
    list_free(&step->buffers, free);
    list_free(&step->written, NULL);
    restart_free(step->restart);
    free(step);
}

static int begin(step_t *step, const char *group, const char *name, const char *mode, ranks_t ranks)
{
    int letter = mode && strlen(mode) == 1 ? tolower((unsigned char)*mode) : '?';
    if (!(step->group = group_find(&session.groups, group)))
        return fail(err_invalid_group, "no group is named '%s'", group ? group : "");
    if (!strchr("rwau", letter))
        return fail(err_invalid_file_mode, "the mode '%s' is none of r, w, a and u",
                    mode ? mode : "");
    if (is_blank(name))
        return fail(err_file_open_error, "adios_open() needs the name of a file");
    TRY(team_of(ranks, &step->team));
    if (letter == 'r')
        return restart_open(step->group, name, step->team->rank, &step->restart);
    return outputs_begin(step->team, step->group, name, (open_mode_t)letter, &step->outputs);
}

int weir_adios1_open(int64_t *file, const char *group, const char *name, const char *mode,
                     ranks_t ranks)
{
    step_t step = {0};
    int code = begin(&step, group, name, mode, ranks);
    *file = code ? 0 : (int64_t)(intptr_t)list_add(&session.files, copy_of(&step, sizeof step));
    if (code)
        list_free(&step.outputs, NULL);
    else
        step.group->open_files++;
    return report(code);
}

int adios_group_size(int64_t file, uint64_t data_bytes, uint64_t *total_bytes)
{
    TAKE_STEP(file);
    *total_bytes = data_bytes;
    return report(0);
}

/* A write that Weir refused would spoil the step for all ranks, so the likely mistakes are caught
 * here, where they cost only their block. */
static int place(variable_t *variable, const void *data, weir_box_t *box)
{
    TRY(variable_box(variable, box));
    bool is_empty = false, has_shape = false;
    for (int d = 0; d < box->ndim; d++) {
        is_empty |= box->count[d] == 0;
        has_shape |= box->shape[d] != 0;
        if (d && box->shape[d] == WEIR_JOINED)
            return fail(err_invalid_global_dimension,
                        "'%s': only the slowest dimension can be JoinedDim", variable->key);
    }
    if (!data && !is_empty)
        return fail(err_invalid_data, "the data of '%s' is NULL", variable->key);
    for (int d = 0; d < box->ndim; d++) {
        if (has_shape && is_empty) {
            box->count[d] = MIN(box->count[d], box->shape[d]);
            box->start[d] = MIN(box->start[d], box->shape[d] - box->count[d]);
        }
        if (!has_shape || box->shape[0] == WEIR_JOINED)
            box->start[d] = 0;
        if (has_shape &&
            (box->count[d] > box->shape[d] || box->start[d] > box->shape[d] - box->count[d]))
            return fail(err_out_of_bound,
                        "'%s': %" PRIu64 " elements from %" PRIu64
                        " do not fit in the global dimension %" PRIu64,
                        variable->key, box->count[d], box->start[d], box->shape[d]);
    }
    return 0;
}

static int write_block(step_t *step, variable_t *variable, const void *data)
{
    weir_box_t box;
    if (step->restart)
        return fail(err_invalid_file_mode, "'%s' cannot be written to a file in mode r",
                    variable->key);
    TRY(place(variable, data, &box));
    if (!box.ndim) {
        free(variable->first->value);
        variable->first->value = variable->type == adios_string
                                     ? text_copy(data)
                                     : copy_of(data, type_size(variable->type));
    }
    int code = 0;
    uint64_t bytes = type_size(variable->type);
    for (int d = 0; d < box.ndim; d++)
        bytes *= box.count[d];
    for (size_t i = 0; i < step->outputs.count; i++) {
        output_t *output = step->outputs.items[i];
        output->bytes += bytes;
        weir_status_t status =
            weir_write(output->writer, variable->stored, type_to_weir(variable->type),
                       box.ndim ? &box : NULL, data);
        code = status == WEIR_OK ? code : code_of(status, err_write_error);
    }
    return code;
}

/* In ADIOS 1.2 the writes of one name take its definitions in turn. Later, all take the first. */
static variable_t *next_definition(step_t *step, variable_t *first)
{
    if (!session.forms_1_2 || !first->next)
        return first;
    variable_t *variable = first;
    for (size_t i = step->written.count; i-- > 0;) {
        variable_t *last = step->written.items[i];
        if (last->first == first) {
            variable = last->next ? last->next : last;
            break;
        }
    }
    return list_add(&step->written, variable);
}

int adios_write(int64_t file, const char *name, const void *data)
{
    TAKE_STEP(file);
    variable_t *variable;
    int code = variable_find(step->group, name ? name : "", &variable);
    return report(code ? code : write_block(step, next_definition(step, variable), data));
}

int adios_write_byid(int64_t file, int64_t handle, const void *data)
{
    TAKE_STEP(file);
    variable_t *variable = (variable_t *)(intptr_t)handle;
    if (!variable || variable->group != step->group)
        return report(
            fail(err_invalid_varid, "the variable is not one of group '%s'", step->group->name));
    return report(write_block(step, variable, data));
}

bool step_takes_text(int64_t file, const char *name)
{
    step_t *step;
    variable_t *variable;
    return !step_of(file, &step) && !variable_find(step->group, name, &variable) &&
           variable->type == adios_string;
}

int adios_get_write_buffer(int64_t file, const char *name, uint64_t *bytes, void **buffer)
{
    *buffer = NULL;
    TAKE_STEP(file);
    variable_t *variable;
    TRY(report(variable_find(step->group, name ? name : "", &variable)));
    if (!(*buffer = malloc(MAX(*bytes, 1))))
        return report(
            fail(err_no_memory, "cannot allocate %" PRIu64 " bytes for '%s'", *bytes, name));
    list_add(&step->buffers, *buffer);
    return 0;
}

int step_read(int64_t file, const char *name, void *buffer, uint64_t bytes, bool pads)
{
    TAKE_STEP(file);
    variable_t *variable;
    if (!step->restart)
        return report(fail(err_invalid_file_mode, "adios_read() needs a file in mode r"));
    TRY(report(variable_find(step->group, name ? name : "", &variable)));
    restart_add(step->restart, variable->stored, buffer, bytes, pads);
    return 0;
}

int adios_read(int64_t file, const char *name, void *buffer, uint64_t bytes)
{
    return step_read(file, name, buffer, bytes, false);
}

static void move_variable(variable_t *variable, const char *path)
{
    char *stored = path_join(path, variable->name);
    variable->group->storage_version +=
        (variable->codec_level || variable->breaks) && strcmp(stored, variable->stored) != 0;
    free(variable->stored);
    variable->stored = stored;
}

int adios_set_path(int64_t file, const char *path)
{
    TAKE_STEP(file);
    for (size_t i = 0; i < step->group->variables.count; i++)
        move_variable(step->group->variables.items[i], path);
    attributes_move(step->group, path);
    return report(0);
}

int adios_set_path_var(int64_t file, const char *path, const char *name)
{
    TAKE_STEP(file);
    variable_t *variable;
    TRY(report(variable_find(step->group, name ? name : "", &variable)));
    for (; variable; variable = variable->next)
        move_variable(variable, path);
    return 0;
}

int adios_close(int64_t file)
{
    TAKE_STEP(file);
    for (size_t i = 0; step->team->rank == 0 && i < step->outputs.count; i++)
        attributes_write(step->group, step->outputs.items[i]);
    int code = step->restart ? restart_read(step->restart) : outputs_commit(&step->outputs);
    /* A commit fails alike on all ranks, so one of them says why. */
    bool speaks = !step->restart && step->team->rank == 0;
    list_remove(&session.files, step);
    step_free(step);
    return speaks ? report(code) : report_quietly(code);
}

int steps_abandon(void)
{
    bool any = session.files.count > 0;
    list_free(&session.files, step_free);
    return any ? err_invalid_file_pointer : 0;
}
