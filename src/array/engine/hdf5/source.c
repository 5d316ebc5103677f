/* Opens a file, and decides what its steps are. */
#include "source.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>

weir_status_t source_unsupported(const source_t *source, const char *what, const char *name,
                                 const char *reason)
{
    return cannot_hold(source->path, source->settings->skip_unsupported, source->quiet, what, name,
                       reason);
}

/* In another program's file, a growing dataset may as well be a table of a billion rows, so by
 * default it takes a dimension scale to make steps of them. */
static bool has_steps(source_t *source, const entry_t *entry)
{
    step_rule_t rule = (step_rule_t)source->settings->step_rule;
    if (!entry->extendible || !entry->shape[0] || rule == STEPS_NONE)
        return false;
    const entry_t *scale = inventory_scale(source, entry, 0);
    if (rule == STEPS_SCALED && !scale)
        return false;
    if (!source->axis) {
        source->axis = entry;
        source->time = scale && !scale->hidden ? scale : NULL;
        source->steps = entry->shape[0];
    }
    if (entry->shape[0] == source->steps &&
        (rule != STEPS_SCALED || scale == inventory_scale(source, source->axis, 0)))
        return true;
    if (!source->quiet)
        host->warn("%s: '%s' is read whole, since its first dimension is not that of '%s', which "
                   "gives the steps",
                   source->path, entry->name, source->axis->name);
    return false;
}

static weir_status_t measure_strings(source_t *source, entry_t *entry)
{
    uint64_t current = source->step;
    entry->width = MAX(entry->form.width, 1);
    for (source->step = 0;
         !entry->form.width && source->step < (entry->stepped ? source->steps : 1);
         source->step++) {
        size_t longest;
        TRY(values_longest(source, entry, &longest));
        entry->width = MAX(entry->width, longest);
    }
    source->step = current;
    return WEIR_OK;
}

static weir_status_t fit_to_steps(source_t *source, entry_t *entry)
{
    entry->stepped = source->is_own ? entry->extendible : has_steps(source, entry);
    if (!source->is_grouped)
        entry->constant = !entry->stepped;
    int ndim = entry->ndim - entry->stepped;
    if (entry->form.width == 1 && (ndim || source->is_own))
        entry->form.type = WEIR_CHAR;
    bool is_string_array = entry->form.type == WEIR_STRING && ndim;
    entry->hidden = ndim + is_string_array > WEIR_MAX_DIMS;
    if (entry->hidden)
        return source_unsupported(source, "dataset", entry->name, "has too many dimensions");
    if (is_string_array)
        TRY(measure_strings(source, entry));
    void *const *found = (void *const *)tsearch(entry, &source->by_name, compare_names);
    if (!found)
        return fail_memory();
    entry->hidden = *found != entry;
    return entry->hidden
               ? source_unsupported(source, "dataset", entry->path, "has the name of another")
               : WEIR_OK;
}

static weir_status_t enter_group(source_t *source, const char *path)
{
    inventory_free(source);
    release(&source->top);
    source->top = H5Gopen2(source->file, path, H5P_DEFAULT);
    TRY(check_read(source->top, path));
    TRY(inventory_take(source));
    LOADED loaded = {0};
    const char *time = source->is_own ? attribute_text(source->top, OWN_TIME, &loaded) : NULL;
    for (size_t i = 0; i < source->variables.count; i++) {
        entry_t *entry = source->variables.items[i];
        if (time && strcmp(entry->path, time) == 0) {
            entry->hidden = entry->stepped = true;
            source->time = entry;
        }
        if (!entry->hidden)
            TRY(fit_to_steps(source, entry));
    }
    return WEIR_OK;
}

static weir_status_t read_own_marks(source_t *source, summary_t *summary)
{
    uint64_t version;
    source->is_own = attribute_number(source->file, OWN_FORMAT, WEIR_U64, &version);
    if (!source->is_own)
        return WEIR_OK;
    if (version > FORMAT_VERSION)
        return fail(WEIR_UNSUPPORTED,
                    "'%s' is in version %" PRIu64 " of Weir's HDF5 layout; use a newer Weir",
                    source->path, version);
    LOADED loaded = {0};
    const char *layout = attribute_text(source->file, OWN_LAYOUT, &loaded);
    source->is_grouped = layout && strcmp(layout, "groups") == 0;
    summary->unclosed = attribute_number(source->file, UNCLOSED_MARK, WEIR_U64, &source->steps);
    if (summary->unclosed || attribute_number(source->file, OWN_STEPS, WEIR_U64, &source->steps))
        return WEIR_OK;
    return fail(WEIR_CORRUPT, "'%s' has lost its attribute " OWN_STEPS, source->path);
}

/* A description holds the length of each string. */
static bool varies(const source_t *source)
{
    for (size_t i = 0; i < source->variables.count; i++) {
        const entry_t *entry = source->variables.items[i];
        if (entry->form.type == WEIR_STRING && entry->stepped && !entry->width)
            return true;
    }
    return source->is_grouped;
}

weir_status_t source_open(source_t **opened, const weir_opening_t *opening, int fd,
                          summary_t *summary)
{
    source_t *source = *opened = calloc(1, sizeof *source);
    if (!source)
        return fail_memory();
    *source = (source_t){.path = opening->path,
                         .settings = opening->settings,
                         .quiet = opening->rank != 0,
                         .step = UINT64_MAX};
    /* HDF5 needs the file's own name, to find those that it links to. */
    char real[PATH_MAX];
    TRY(check_errno(realpath(descriptor_path(fd).s, real) ? 0 : errno, "cannot open",
                    source->path));
    source->file = H5Fopen(real, H5F_ACC_RDONLY, H5P_DEFAULT);
    TRY(check_read(source->file, source->path));
    keep_from_children(source->file);
    if (source->settings->refuse_external)
        TRY(storage_check_inside(source));
    *summary = (summary_t){0};
    TRY(read_own_marks(source, summary));
    if (!source->is_grouped)
        TRY(enter_group(source, "/"));
    if (!source->is_own && !source->axis)
        source->steps = source->variables.count || source->groups.count > 1 ||
                        H5Aget_num_attrs(source->top) > 0;
    summary->steps = source->steps;
    summary->varies = varies(source);
    return WEIR_OK;
}

weir_status_t source_enter(source_t *source, uint64_t step)
{
    if (source->is_grouped && step != source->step) {
        source->step = UINT64_MAX;
        source->time = NULL;
        TRY(enter_group(source, step_path(step).s));
    }
    source->step = step;
    return WEIR_OK;
}

void source_close(source_t *source)
{
    inventory_free(source);
    release(&source->top);
    release(&source->file);
    free(source);
}
