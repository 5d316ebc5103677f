/* Opening, moving from step to step, and closing. */
#include "read/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "outcome.h"
#include "read/reads.h"

/* How long a call that has no wait of its own gives a stream's writer to appear. */
#define FIRST_WAIT 60.0

int file_of(const ADIOS_FILE *shown, file_t **file)
{
    *file = (file_t *)shown;
    return shown ? 0 : fail(err_invalid_file_pointer, "the file is not open");
}

void file_view(file_t *file, int group)
{
    catalog_t *catalog = &file->catalog;
    catalog_view(catalog, group);
    file->shown.nvars = (int)catalog->variables.count;
    file->shown.var_namelist = (char **)catalog->variables.names.items + catalog->variables.first;
    file->shown.nattrs = (int)catalog->attributes.count;
    file->shown.attr_namelist =
        (char **)catalog->attributes.names.items + catalog->attributes.first;
    file->shown.nmeshes = (int)catalog->meshes.count;
    file->shown.mesh_namelist = (char **)catalog->meshes.items;
}

static long double note_or(const weir_step_t *step, const char *name, int otherwise)
{
    const weir_attribute_t *note = step ? NOTE_OF(step, name) : NULL;
    return note ? number_at(type_from_weir(note->type), note->data, 0) : otherwise;
}

static void finish_catalog(file_t *file)
{
    const weir_step_t *step = weir_current_step(file->source->reader);
    catalog_finish(&file->catalog, step);
    file_view(file, -1);
    file->shown.endianness = (int)note_or(step, "bp:big_endian", 0);
    file->shown.version = (int)note_or(step, "bp:version", ADIOS_VERSION_BP_FORMAT);
    file->shown.file_size = (uint64_t)note_or(step, "bp:file_size", 0);
}

static int count_steps(const file_t *file, uint64_t *count)
{
    weir_status_t status = weir_step_count(file->source->reader, count);
    return code_of(status, status == WEIR_NOT_FOUND ? err_file_not_found : err_file_open_error);
}

static int list_all_steps(file_t *file)
{
    weir_reader_t *reader = file->source->reader;
    uint64_t count;
    TRY(count_steps(file, &count));
    /* The first need not be step 0, if only the last few are kept. */
    if (count)
        TRY(code_of(weir_next_step(reader, 0), err_file_open_error));
    for (uint64_t index = count ? weir_current_step(reader)->index : 0; index < count;) {
        TRY(file_seek(file, index));
        const weir_step_t *step = weir_current_step(reader);
        uint64_t run = MIN(1 + (uint64_t)note_or(step, "bp:alike_steps", 0), count - index);
        catalog_add(&file->catalog, step, run);
        file->shown.last_step += (int)run;
        index += run;
    }
    if (count)
        TRY(file_seek(file, count - 1));
    finish_catalog(file);
    return 0;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A BP file is closed after every step, so its end is never the end of its steps. */
static weir_status_t next_step(const source_t *source, double timeout)
{
    double deadline = now() + timeout;
    for (;;) {
        weir_status_t status =
            weir_next_step(source->reader, timeout < 0 ? WEIR_FOREVER : MAX(deadline - now(), 0));
        if (status != WEIR_END || !source->is_bp || !source->seeks)
            return status;
        if (!team_agrees(source->team, timeout < 0 || now() < deadline))
            return WEIR_TIMEOUT;
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    }
}

/* A stream's steps cannot be looked at without being taken, so there `newest` changes nothing. */
static int take_step(file_t *file, bool newest, double timeout)
{
    source_t *source = file->source;
    weir_status_t status = next_step(source, timeout);
    if (status == WEIR_TIMEOUT)
        return err_step_notready;
    if (status == WEIR_END)
        return fail(err_end_of_stream, "%s has ended", file->shown.path);
    /* Most programs loop until the end, and would spin on any other code. */
    if (status == WEIR_PEER_LOST)
        return report(err_end_of_stream);
    TRY(code_of(status, err_file_read_error));
    source->has_stepped = true;

    /* The reader may have followed its writer to another kind of place. */
    const weir_step_t *step = weir_current_step(source->reader);
    uint64_t count = step->index + 1;
    source->is_bp = NOTE_OF(step, "bp:version") != NULL;
    status = source->seeks ? weir_step_count(source->reader, &count) : WEIR_UNSUPPORTED;
    source->seeks = status != WEIR_UNSUPPORTED;
    if (source->seeks)
        TRY(code_of(status, err_file_read_error));
    if (newest && source->seeks)
        TRY(code_of(weir_seek(source->reader, count - 1), err_file_read_error));
    requests_clear(file);
    catalog_free(&file->catalog);
    catalog_add(&file->catalog, weir_current_step(source->reader), 1);
    finish_catalog(file);
    file->shown.current_step = (int)file->catalog.last_step;
    file->shown.last_step = (int)(count - 1);
    return 0;
}

static int file_free(file_t *file)
{
    int code = 0;
    requests_clear(file);
    if (file->parks)
        source_park(file->source);
    else
        code = source_close(file->source);
    catalog_free(&file->catalog);
    weir_buffer_free(&file->chunk);
    free(file->shown.path);
    free(file);
    return code;
}

/* A program for files expects its steps to be there, and ADIOS's FLEXPATH ignores the timeout.
 * Either would take a stream's slow writer for its end. */
static bool outwaits_program(const source_t *source)
{
    return !source->seeks && (source->method <= ADIOS_READ_METHOD_BP_AGGREGATE ||
                              source->method == ADIOS_READ_METHOD_FLEXPATH);
}

static int begin(file_t *file, bool whole, double timeout)
{
    source_t *source = file->source;
    file->is_whole = whole && !source->is_staged;
    if (file->is_whole)
        return list_all_steps(file);
    if (whole)
        timeout = source->has_stepped ? WEIR_FOREVER : FIRST_WAIT;
    else if (outwaits_program(source) && timeout >= 0)
        timeout = MAX(timeout, FIRST_WAIT);
    int code = take_step(file, false, timeout);
    /* Closing a reader that only waited would cost it the steps that are kept for it. */
    file->parks = source->is_staged && (whole || code == err_step_notready);
    if (code == err_step_notready)
        return fail(err_file_not_found, "%s has no step after %g s", source->text, timeout);
    return code;
}

static int file_open(const char *name, int method, ranks_t ranks, bool whole, double timeout,
                     file_t **result)
{
    source_t *source;
    *result = NULL;
    TRY(source_open(name, method, ranks, whole, &source));
    file_t *file = zeroed(1, sizeof *file);
    file->source = source;
    file->shown = (ADIOS_FILE){
        .fh = (uintptr_t)file, .path = text_copy(name), .is_streaming = !whole, .last_step = -1};
    int code = begin(file, whole, timeout);
    if (!code) {
        *result = file;
        return 0;
    }
    char *cause = text_copy(weir_last_error());
    file_free(file);
    code = fail(code, "%s", cause);
    free(cause);
    return code;
}

int file_open_whole(const char *name, file_t **file)
{
    return file_open(name, ADIOS_READ_METHOD_BP, (ranks_t){0}, true, 0, file);
}

static ADIOS_FILE *open_for_program(const char *name, int method, ranks_t ranks, bool whole,
                                    double timeout, bool is_fortran)
{
    file_t *file;
    int code = file_open(name, method, ranks, whole, timeout, &file);
    (code == err_end_of_stream ? report_quietly : report)(code);
    if (!file)
        return NULL;
    file->is_fortran = is_fortran;
    return &file->shown;
}

ADIOS_FILE *weir_adios1_read_open(const char *name, int method, ranks_t ranks, float timeout,
                                  bool is_fortran)
{
    return open_for_program(name, method, ranks, false, timeout, is_fortran);
}

ADIOS_FILE *weir_adios1_read_open_file(const char *name, int method, ranks_t ranks, bool is_fortran)
{
    return open_for_program(name, method, ranks, true, 0, is_fortran);
}

int adios_advance_step(ADIOS_FILE *shown, int newest, float timeout)
{
    TAKE_FILE(shown, adios_errno);
    if (file->is_whole)
        return report(fail(err_operation_not_supported,
                           "%s has all its steps open; advance only after adios_read_open()",
                           shown->path));
    int code = take_step(file, newest, outwaits_program(file->source) ? -1 : timeout);
    if (code != err_step_notready)
        return code == err_end_of_stream ? report_quietly(code) : report(code);
    /* The step that the program has stays readable, where that can be. As in ADIOS, this code comes
     * with no message. */
    if (file->source->seeks)
        weir_seek(file->source->reader, file->catalog.last_step);
    return adios_errno = code;
}

void adios_release_step(ADIOS_FILE *shown)
{
    TAKE_FILE(shown, );
    if (!file->source->seeks)
        report(code_of(weir_release_step(file->source->reader), err_file_read_error));
}

int adios_read_close(ADIOS_FILE *shown)
{
    TAKE_FILE(shown, adios_errno);
    return report(file_free(file));
}

int file_seek(file_t *file, uint64_t index)
{
    const weir_step_t *step = weir_current_step(file->source->reader);
    if (step && step->index == index)
        return 0;
    if (!file->is_whole)
        return fail(err_step_disappeared, "%s: step %" PRIu64 " has been released",
                    file->shown.path, index);
    weir_status_t status = weir_seek(file->source->reader, index);
    return code_of(status, status == WEIR_NOT_FOUND ? err_step_disappeared : err_file_read_error);
}

int file_enter(file_t *file, const entry_t *entry, int step, const weir_variable_t **variable)
{
    TRY(file_seek(file, entry_step(entry, step).step));
    TRY(code_of(weir_find_variable(file->source->reader, entry->name, variable),
                err_corrupted_variable));
    /* The program has sized its buffers by the first. */
    if (type_from_weir((*variable)->type) != entry->type || (*variable)->ndim != entry->ndim ||
        (int)(*variable)->block_count != entry_step(entry, step).blocks)
        return fail(err_corrupted_variable,
                    "'%s' changes its type or its number of dimensions in its step %d; read it "
                    "with adios_read_open()",
                    entry->name, step);
    return 0;
}

void file_order(const file_t *file, int ndim, const uint64_t *from, uint64_t *to)
{
    for (int d = 0; d < ndim; d++)
        to[d] = from[file->is_fortran ? ndim - 1 - d : d];
}

int adios_get_grouplist(ADIOS_FILE *shown, char ***names)
{
    TAKE_FILE(shown, adios_errno);
    *names = (char **)file->catalog.groups.items;
    return (int)file->catalog.groups.count;
}

int adios_group_view(ADIOS_FILE *shown, int group)
{
    TAKE_FILE(shown, adios_errno);
    if (group < -1 || group >= (int)file->catalog.groups.count)
        return report(fail(err_invalid_group, "%s has %zu groups, so none is number %d",
                           shown->path, file->catalog.groups.count, group));
    file_view(file, group);
    return 0;
}

void adios_print_fileinfo(ADIOS_FILE *shown)
{
    TAKE_FILE(shown, );
    printf("%s: steps %d to %d\n", shown->path, shown->current_step, shown->last_step);
    for (size_t i = 0; i < file->catalog.groups.count; i++)
        printf("  group %zu: %s\n", i, (char *)file->catalog.groups.items[i]);
    for (int i = 0; i < shown->nvars; i++)
        printf("  variable %d: %s\n", i, shown->var_namelist[i]);
    for (int i = 0; i < shown->nattrs; i++)
        printf("  attribute %d: %s\n", i, shown->attr_namelist[i]);
}
