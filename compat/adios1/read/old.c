/* The read API of ADIOS 1.3 and before, on the later one. */
#include "read/old.h"

#include "outcome.h"
#include "read/inquire.h"
#include "read/reads.h"

static enum ADIOS_READ_METHOD chosen = ADIOS_READ_METHOD_BP;

int adios_set_read_method_v1(enum ADIOS_READ_METHOD_V1 method)
{
    static const enum ADIOS_READ_METHOD later[] = {
        [ADIOS_READ_METHOD_BP_V1] = ADIOS_READ_METHOD_BP,
        [ADIOS_READ_METHOD_BP_STAGED_V1] = ADIOS_READ_METHOD_BP_AGGREGATE,
        [ADIOS_READ_METHOD_HDF5_V1] = ADIOS_READ_METHOD_BP,
        [ADIOS_READ_METHOD_DART_V1] = ADIOS_READ_METHOD_DATASPACES,
        [ADIOS_READ_METHOD_DIMES_V1] = ADIOS_READ_METHOD_DIMES,
        [ADIOS_READ_METHOD_NSSI_V1] = ADIOS_READ_METHOD_DATASPACES,
        [ADIOS_READ_METHOD_DATATAP_V1] = ADIOS_READ_METHOD_FLEXPATH,
        [ADIOS_READ_METHOD_BP_STAGED1_V1] = ADIOS_READ_METHOD_BP_AGGREGATE,
    };
    if ((size_t)method >= COUNT_OF(later))
        return report(fail(err_invalid_read_method, "%d is not a read method", (int)method));
    chosen = later[method];
    return report(0);
}

int adios_set_application_id(int id)
{
    (void)id;
    return report(0);
}

int adios_read_finalize_v1(void)
{
    return adios_read_finalize_method(chosen);
}

ADIOS_FILE_V1 *weir_adios1_fopen(const char *name, ranks_t ranks, bool is_fortran)
{
    ADIOS_FILE *file = weir_adios1_read_open_file(name, chosen, ranks, is_fortran);
    if (!file)
        return NULL;
    ADIOS_FILE_V1 old = {.fh = file->fh,
                         .vars_count = file->nvars,
                         .attrs_count = file->nattrs,
                         .tidx_start = file->current_step + 1,
                         .ntimesteps = ((file_t *)file)->is_whole ? file->last_step + 1 : 1,
                         .version = file->version,
                         .file_size = file->file_size,
                         .endianness = file->endianness,
                         .internal_data = file};
    old.groups_count = adios_get_grouplist(file, &old.group_namelist);
    return copy_of(&old, sizeof old);
}

static ADIOS_FILE *behind(const ADIOS_FILE_V1 *file)
{
    return file ? file->internal_data : NULL;
}

int adios_fclose_v1(ADIOS_FILE_V1 *file)
{
    int code = adios_read_close(behind(file));
    free(file);
    return code;
}

ADIOS_GROUP_V1 *adios_gopen_byid_v1(ADIOS_FILE_V1 *old, int id)
{
    ADIOS_FILE *file = behind(old);
    if (adios_group_view(file, id < 0 ? -2 : id) || !file)
        return NULL;
    ADIOS_GROUP_V1 group = {file->fh,
                            id,
                            file->nvars,
                            file->var_namelist,
                            file->nattrs,
                            file->attr_namelist,
                            old,
                            file->current_step,
                            file->last_step};
    return copy_of(&group, sizeof group);
}

ADIOS_GROUP_V1 *adios_gopen_v1(ADIOS_FILE_V1 *old, const char *name)
{
    TAKE_FILE(behind(old), NULL);
    int id = catalog_group(&file->catalog, name ? name : "");
    if (id >= 0)
        return adios_gopen_byid_v1(old, id);
    report(fail(err_invalid_group, "%s has no group '%s'", file->shown.path, name ? name : ""));
    return NULL;
}

int adios_gclose_v1(ADIOS_GROUP_V1 *group)
{
    free(group);
    return report(0);
}

ADIOS_FILE *old_group_file(const ADIOS_GROUP_V1 *group)
{
    ADIOS_FILE *file = group ? behind(group->fp) : NULL;
    if (file)
        file_view((file_t *)file, group->grpid);
    return file;
}

int old_dimensions(const file_t *file, const entry_t *entry, uint64_t *dims, int *time)
{
    uint64_t all[WEIR_MAX_DIMS + 1] = {(uint64_t)entry_steps(entry)};
    int extra = entry_steps(entry) > 1;
    memcpy(all + extra, entry->dims, (size_t)entry->ndim * sizeof *all);
    file_order(file, entry->ndim + extra, all, dims);
    *time = !extra ? -1 : file->is_fortran ? entry->ndim : 0;
    return entry->ndim + extra;
}

static ADIOS_VARINFO_V1 *old_info(const ADIOS_GROUP_V1 *group, ADIOS_VARINFO *info)
{
    if (!info)
        return NULL;
    file_t *file = (file_t *)old_group_file(group);
    ADIOS_VARINFO_V1 *old = info_take((info_t *)info, 1, sizeof *old);
    *old = (ADIOS_VARINFO_V1){.grpid = group->grpid,
                              .varid = info->varid,
                              .type = info->type,
                              .characteristics_count = info->sum_nblocks,
                              .value = info->value,
                              .internal_data = info};
    old->dims = info_take((info_t *)info, (size_t)info->ndim + 1, sizeof *old->dims);
    old->ndim = old_dimensions(file, file->catalog.variables.entries.items[((info_t *)info)->id],
                               old->dims, &old->timedim);
    /* A stream stores none, so each rank would fetch the whole array for them. */
    if ((!file->source->seeks && info->ndim) || adios_inq_var_stat(&file->shown, info, true, false))
        return old;
    const ADIOS_VARSTAT *figures = info->statistics;
    old->gmin = figures->min;
    old->gmax = figures->max;
    old->gavg = figures->avg;
    old->gstd_dev = figures->std_dev;
    old->mins = figures->steps->mins;
    old->maxs = figures->steps->maxs;
    old->avgs = figures->steps->avgs;
    old->std_devs = figures->steps->std_devs;
    const struct ADIOS_HIST *bins = figures->histogram;
    if (bins) {
        old->hist = info_take((info_t *)info, 1, sizeof *old->hist);
        *old->hist =
            (struct ADIOS_HIST_V1){bins->num_breaks, bins->max,         bins->min,
                                   bins->breaks,     bins->frequencies, bins->gfrequencies};
    }
    return old;
}

ADIOS_VARINFO_V1 *adios_inq_var_v1(ADIOS_GROUP_V1 *group, const char *name)
{
    return old_info(group, adios_inq_var(old_group_file(group), name));
}

ADIOS_VARINFO_V1 *adios_inq_var_byid_v1(ADIOS_GROUP_V1 *group, int id)
{
    return old_info(group, adios_inq_var_byid(old_group_file(group), id));
}

void adios_free_varinfo_v1(ADIOS_VARINFO_V1 *info)
{
    adios_free_varinfo(info ? info->internal_data : NULL);
}

static int64_t read_now(file_t *file, const entry_t *entry, ADIOS_SELECTION *selection,
                        int first_step, int steps, void *data, size_t room)
{
    uint64_t bytes = 0;
    int code = requests_add(file, entry, selection, first_step, steps, data, room);
    adios_selection_delete(selection);
    return report(code ? code : requests_perform(file, &bytes)) ? adios_errno : (int64_t)bytes;
}

static int64_t read_box(file_t *file, const entry_t *entry, const uint64_t *start,
                        const uint64_t *count, void *data, size_t room)
{
    uint64_t dims[WEIR_MAX_DIMS + 1];
    int time, ndim = old_dimensions(file, entry, dims, &time);
    if (ndim && (!start || !count))
        return read_now(file, entry, NULL, 0, 1, data, room);
    int skipped = time == 0;
    ADIOS_SELECTION *box =
        entry->ndim ? adios_selection_boundingbox(entry->ndim, start + skipped, count + skipped)
                    : NULL;
    return read_now(file, entry, box, time < 0 ? 0 : (int)MIN(start[time], INT_MAX),
                    time < 0 ? 1 : (int)MIN(count[time], INT_MAX), data, room);
}

int64_t old_read(const ADIOS_GROUP_V1 *group, const char *name, const uint64_t *start,
                 const uint64_t *count, void *data, size_t room)
{
    TAKE_FILE(old_group_file(group), adios_errno);
    const entry_t *entry;
    int code = catalog_variable(&file->catalog, name, &entry);
    return code ? report(code) : read_box(file, entry, start, count, data, room);
}

int64_t adios_read_var_v1(ADIOS_GROUP_V1 *group, const char *name, const uint64_t *start,
                          const uint64_t *count, void *data)
{
    return old_read(group, name, start, count, data, SIZE_MAX);
}

int64_t adios_read_var_byid_v1(ADIOS_GROUP_V1 *group, int id, const uint64_t *start,
                               const uint64_t *count, void *data)
{
    TAKE_FILE(old_group_file(group), adios_errno);
    const entry_t *entry;
    int code = catalog_variable_by_id(&file->catalog, id, &entry);
    return code ? report(code) : read_box(file, entry, start, count, data, SIZE_MAX);
}

/* ADIOS 1.13 takes only whole blocks here. */
static int check_whole(file_t *file, const entry_t *entry, int block, const uint64_t *start,
                       const uint64_t *count)
{
    int step = 0;
    for (; step < entry_steps(entry) && block >= entry_step(entry, step).blocks; step++)
        block -= entry_step(entry, step).blocks;
    if (block < 0 || step == entry_steps(entry))
        return fail(err_out_of_bound, "'%s' has no such block", entry->name);
    const weir_variable_t *variable;
    uint64_t whole[WEIR_MAX_DIMS];
    TRY(file_enter(file, entry, step, &variable));
    file_order(file, entry->ndim, variable->blocks[block]->count, whole);
    for (int d = 0; d < entry->ndim; d++)
        if (start[d] || count[d] != whole[d])
            return fail(err_out_of_bound, "adios_read_local_var() reads a block of '%s' only whole",
                        entry->name);
    return 0;
}

int64_t adios_read_local_var_v1(ADIOS_GROUP_V1 *group, const char *name, int block,
                                const uint64_t *start, const uint64_t *count, void *data)
{
    TAKE_FILE(old_group_file(group), adios_errno);
    const entry_t *entry;
    int code = catalog_variable(&file->catalog, name, &entry);
    if (code || (code = check_whole(file, entry, block, start, count)))
        return report(code);
    ADIOS_SELECTION *selection = adios_selection_writeblock(block);
    selection->u.block.is_absolute_index = true;
    return read_now(file, entry, selection, 0, 1, data, SIZE_MAX);
}

int adios_get_attr_v1(ADIOS_GROUP_V1 *group, const char *name, enum ADIOS_DATATYPES *type,
                      int *bytes, void **data)
{
    return adios_get_attr(old_group_file(group), name, type, bytes, data);
}

int adios_get_attr_byid_v1(ADIOS_GROUP_V1 *group, int id, enum ADIOS_DATATYPES *type, int *bytes,
                           void **data)
{
    return adios_get_attr_byid(old_group_file(group), id, type, bytes, data);
}

const char *adios_type_to_string_v1(enum ADIOS_DATATYPES type)
{
    return adios_type_to_string(type);
}

int adios_type_size_v1(enum ADIOS_DATATYPES type, const void *data)
{
    return adios_type_size(type, data);
}

void adios_print_fileinfo_v1(ADIOS_FILE_V1 *file)
{
    if (!adios_group_view(behind(file), -1))
        adios_print_fileinfo(behind(file));
}

void adios_print_groupinfo(ADIOS_GROUP_V1 *group)
{
    adios_print_fileinfo(old_group_file(group));
}
