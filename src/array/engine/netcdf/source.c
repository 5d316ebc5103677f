#include "source.h"

#include <search.h>
#include <stdio.h>

#include "types.h"
#include "values.h"

weir_status_t source_check(int code, const char *name)
{
    weir_status_t status = check(code, "cannot read", name);
    if (status == WEIR_IO && code < 0)
        return fail(WEIR_CORRUPT, "%s; the file is damaged, cut short or not NetCDF",
                    host->last_error());
    return status;
}

weir_status_t source_unsupported(const source_t *source, const char *what, const char *name,
                                 const char *reason)
{
    return cannot_hold(source->path, source->skip_unsupported, source->quiet, what, name, reason);
}

typedef int lister_t(int group, int *count, int *ids);
typedef weir_status_t adder_t(source_t *source, const source_group_t *group, int id);

static weir_status_t add_each(source_t *source, const source_group_t *group, lister_t *list,
                              adder_t *add)
{
    int count = 0;
    TRY(source_check(list(group->id, &count, NULL), source->path));
    int *ids = calloc((size_t)count + 1, sizeof *ids);
    if (!ids)
        return fail_memory();
    weir_status_t status = source_check(list(group->id, &count, ids), source->path);
    for (int i = 0; status == WEIR_OK && i < count; i++)
        status = add(source, group, ids[i]);
    free(ids);
    return status;
}

static weir_status_t add_group(source_t *source, const source_group_t *parent, int id)
{
    char name[NC_MAX_NAME + 1] = "";
    if (parent)
        TRY(source_check(nc_inq_grpname(id, name), source->path));
    source_group_t *group = LIST_ADD(source->groups);
    if (!group)
        return fail_memory();
    group->id = id;
    return print_text(&group->prefix, "%s%s%s", parent ? parent->prefix : "", name,
                      parent ? "/" : "");
}

static int list_dimensions(int group, int *count, int *ids)
{
    return nc_inq_dimids(group, count, ids, 0);
}

static weir_status_t add_dimension(source_t *source, const source_group_t *group, int id)
{
    char name[NC_MAX_NAME + 1];
    source_dimension_t *dimension = LIST_ADD(source->dimensions);
    if (!dimension)
        return fail_memory();
    dimension->id = id;
    TRY(source_check(nc_inq_dim(group->id, id, name, &dimension->length), source->path));
    return print_text(&dimension->name, "%s%s", group->prefix, name);
}

static weir_status_t find_dimension(source_t *source, int id, source_dimension_t **dimension)
{
    for (size_t i = 0; i < source->dimensions.count; i++) {
        *dimension = source->dimensions.items[i];
        if ((*dimension)->id == id)
            return WEIR_OK;
    }
    return fail(WEIR_CORRUPT, "'%s' uses a dimension that it does not define", source->path);
}

static weir_status_t mark_unlimited(source_t *source, const source_group_t *group, int id)
{
    (void)group;
    source_dimension_t *dimension;
    TRY(find_dimension(source, id, &dimension));
    dimension->unlimited = true;
    return WEIR_OK;
}

static weir_status_t link_dimensions(source_t *source, source_variable_t *variable)
{
    int ids[WEIR_MAX_DIMS + 1];
    TRY(source_check(nc_inq_vardimid(variable->group, variable->id, ids), variable->name));
    for (int d = 0; d < variable->ndim; d++) {
        TRY(find_dimension(source, ids[d], &variable->dimensions[d]));
        *(d ? &variable->dimensions[d]->follows : &variable->dimensions[d]->leads) = true;
    }
    return WEIR_OK;
}

/* Leaves the type 0 if the variable is skipped. */
static weir_status_t add_variable(source_t *source, const source_group_t *group, int id)
{
    char name[NC_MAX_NAME + 1];
    nc_type stored;
    int ndim;
    TRY(source_check(nc_inq_var(group->id, id, name, &stored, &ndim, NULL, NULL), source->path));
    source_variable_t *variable = LIST_ADD(source->variables);
    if (!variable)
        return fail_memory();
    *variable = (source_variable_t){.group = group->id, .id = id, .ndim = ndim};
    TRY(print_text(&variable->name, "%s%s", group->prefix, name));
    if (!type_from_netcdf(stored))
        return source_unsupported(source, "variable", variable->name, "has a user-defined type");
    if (ndim > WEIR_MAX_DIMS + 1)
        return source_unsupported(source, "variable", variable->name, "has too many dimensions");
    variable->type = type_from_netcdf(stored);
    return link_dimensions(source, variable);
}

static weir_status_t take_inventory(source_t *source)
{
    TRY(add_group(source, NULL, source->id));
    for (size_t i = 0; i < source->groups.count; i++) {
        const source_group_t *group = source->groups.items[i];
        TRY(add_each(source, group, nc_inq_grps, add_group));
        TRY(add_each(source, group, list_dimensions, add_dimension));
        TRY(add_each(source, group, nc_inq_unlimdims, mark_unlimited));
    }
    for (size_t i = 0; i < source->groups.count; i++)
        TRY(add_each(source, source->groups.items[i], nc_inq_varids, add_variable));
    return WEIR_OK;
}

static void choose_axis(source_t *source)
{
    for (size_t i = 0; i < source->dimensions.count; i++) {
        const source_dimension_t *dimension = source->dimensions.items[i];
        const char *remark = NULL;
        if (!dimension->leads && !dimension->follows)
            remark = "is left out, since no variable has it";
        else if (!dimension->unlimited || !dimension->length)
            continue;
        else if (dimension->follows)
            remark = "is read as a fixed one, since it is not first in every variable that has it";
        else if (source->axis)
            remark = "is read as a fixed one, since an earlier one is the step";
        else
            source->axis = dimension;
        if (remark && !source->quiet)
            host->warn("%s: dimension '%s' %s", source->path, dimension->name, remark);
    }
}

static weir_status_t count_steps(source_t *source)
{
    int attributes = 0;
    TRY(source_check(nc_inq_natts(source->id, &attributes), source->path));
    bool has_content = attributes || source->variables.count || source->groups.count > 1;
    source->steps = source->axis ? source->axis->length : has_content;
    size_t length = 0;
    unsigned long long committed;
    source->unclosed = nc_inq_attlen(source->id, NC_GLOBAL, UNCLOSED_MARK, &length) == NC_NOERR &&
                       length == 1 &&
                       nc_get_att_ulonglong(source->id, NC_GLOBAL, UNCLOSED_MARK, &committed) == 0;
    if (source->unclosed)
        source->steps = MIN(source->steps, committed);
    return WEIR_OK;
}

static weir_status_t fit_to_steps(source_t *source, source_variable_t *variable)
{
    variable->stepped = variable->ndim && variable->dimensions[0] == source->axis;
    if (variable->stepped) {
        variable->ndim--;
        for (int d = 0; d < variable->ndim; d++)
            variable->dimensions[d] = variable->dimensions[d + 1];
    }
    bool is_string_array = variable->type == WEIR_STRING && variable->ndim;
    if (variable->ndim + is_string_array > WEIR_MAX_DIMS) {
        variable->type = (weir_type_t)0;
        return source_unsupported(source, "variable", variable->name, "has too many dimensions");
    }
    for (uint64_t step = 0; is_string_array && step < (variable->stepped ? source->steps : 1);
         step++) {
        size_t longest;
        TRY(values_longest(variable, step, &longest));
        variable->width = MAX(variable->width, MAX(longest, 1));
    }
    return tsearch(variable, &source->by_name, compare_names) ? WEIR_OK : fail_memory();
}

/* A description holds the length of each string. */
static bool varies(const source_t *source)
{
    for (size_t i = 0; i < source->variables.count; i++) {
        const source_variable_t *variable = source->variables.items[i];
        if (variable->type == WEIR_STRING && variable->stepped && !variable->width)
            return true;
    }
    return false;
}

weir_status_t source_open(source_t **opened, const weir_opening_t *opening, int fd,
                          summary_t *summary)
{
    source_t *source = *opened = malloc(sizeof *source);
    if (!source)
        return fail_memory();
    const settings_t *settings = opening->settings;
    *source = (source_t){.path = opening->path,
                         .fd = fd,
                         .id = -1,
                         .skip_unsupported = settings->skip_unsupported,
                         .quiet = opening->rank != 0};
    int id;
    TRY(classic_measure(source->fd, source->path, &source->extent));
    TRY(source_check(nc_open(descriptor_path(source->fd).s, NC_NOWRITE, &id), source->path));
    source->id = id;
    TRY(take_inventory(source));
    choose_axis(source);
    TRY(count_steps(source));
    for (size_t i = 0; i < source->variables.count; i++)
        if (source->variables.items[i]->type)
            TRY(fit_to_steps(source, source->variables.items[i]));
    *summary = (summary_t){source->steps, source->unclosed, varies(source)};
    return WEIR_OK;
}

weir_status_t source_enter(source_t *source, uint64_t step)
{
    source->step = step;
    return classic_check(source->fd, source->path, &source->extent, step);
}

const source_variable_t *source_find(const source_t *source, const char *name)
{
    return find_named(&source->by_name, name);
}

void source_close(source_t *source)
{
    if (source->id >= 0)
        nc_close(source->id);
    tdestroy(source->by_name, leave_alone);
    LIST_FREE(source->groups);
    LIST_FREE(source->dimensions);
    LIST_FREE(source->variables);
    free(source);
}
