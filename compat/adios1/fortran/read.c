/* Fortran's procedures for reading, as in ADIOS 1.13. */
#include "fortran/data.h"
#include "outcome.h"
#include "read/reads.h"

#include "adios_query.h"

FORTRAN(adios_read_init_method, const int *method, const int *comm, const char *parameters,
        int *error, size_t length)
{
    (void)comm;
    char *text = text_from(parameters, length);
    *error = weir_adios1_read_init(*method, text);
    free(text);
}

FORTRAN(adios_read_finalize_method, const int *method, int *error)
{
    *error = adios_read_finalize_method((enum ADIOS_READ_METHOD) * method);
}

FORTRAN(adios_advance_step, ADIOS_FILE **file, const int *newest, const float *timeout, int *error)
{
    *error = adios_advance_step(*file, *newest, *timeout);
}

FORTRAN(adios_release_step, ADIOS_FILE **file, int *error)
{
    adios_release_step(*file);
    *error = adios_errno;
}

FORTRAN(adios_read_close, ADIOS_FILE **file, int *error)
{
    *error = adios_read_close(*file);
}

FORTRAN(adios_reset_dimension_order, ADIOS_FILE **file, const int *is_fortran)
{
    adios_reset_dimension_order(*file, *is_fortran);
}

/* Sets *error, and gives the file or an empty one. */
static const ADIOS_FILE *opened(const ADIOS_FILE *shown, int *error)
{
    static const ADIOS_FILE none;
    file_t *file;
    *error = report(file_of(shown, &file));
    return shown ? shown : &none;
}

FORTRAN(adios_inq_file, ADIOS_FILE **handle, int *variables, int *attributes, int *current,
        int *last, int *error)
{
    const ADIOS_FILE *file = opened(*handle, error);
    *variables = file->nvars;
    *attributes = file->nattrs;
    *current = file->current_step;
    *last = file->last_step;
}

FORTRAN(adios_inq_varnames, ADIOS_FILE **handle, char *names, int *error, size_t length)
{
    const ADIOS_FILE *file = opened(*handle, error);
    fortran_give_all(names, length, file->var_namelist, file->nvars);
}

FORTRAN(adios_inq_attrnames, ADIOS_FILE **handle, char *names, int *error, size_t length)
{
    const ADIOS_FILE *file = opened(*handle, error);
    fortran_give_all(names, length, file->attr_namelist, file->nattrs);
}

FORTRAN(adios_inq_ngroups, ADIOS_FILE **file, int *groups, int *error)
{
    char **names;
    int count = adios_get_grouplist(*file, &names);
    *groups = MAX(count, 0);
    *error = adios_errno;
}

FORTRAN(adios_inq_groupnames, ADIOS_FILE **file, char *names, int *error, size_t length)
{
    char **groups = NULL;
    int count = adios_get_grouplist(*file, &groups);
    fortran_give_all(names, length, groups, count);
    *error = adios_errno;
}

FORTRAN(adios_group_view, ADIOS_FILE **file, const int *group, int *error)
{
    *error = adios_group_view(*file, *group);
}

FORTRAN(adios_inq_var, ADIOS_FILE **file, const char *name, int *type, int *steps, int *ndim,
        uint64_t *dims, int *error, size_t length)
{
    ADIOS_VARINFO *info = adios_inq_var(*file, NAME(name, length));
    *error = adios_errno;
    *type = info ? info->type : adios_unknown;
    *steps = info ? info->nsteps : 0;
    *ndim = info ? info->ndim : 0;
    for (int d = 0; info && d < info->ndim; d++)
        dims[d] = info->dims[d];
    adios_free_varinfo(info);
}

static void give_value(void *to, size_t room, type_t type, const void *value, size_t bytes)
{
    if (type == adios_string && room != SIZE_MAX)
        fortran_give(to, room, value);
    else
        memcpy(to, value, bytes);
}

int fortran_get_scalar(ADIOS_FILE *file, const char *name, void *data, size_t room)
{
    ADIOS_VARINFO *info = adios_inq_var(file, name);
    if (info && info->ndim)
        report(fail(err_invalid_argument, "'%s' is an array; use adios_schedule_read()", name));
    else if (info)
        give_value(data, room, info->type, info->value,
                   (size_t)adios_type_size(info->type, info->value));
    adios_free_varinfo(info);
    return adios_errno;
}

FORTRAN(adios_get_scalar, ADIOS_FILE **file, const char *name, void *data, int *error,
        size_t length, size_t room)
{
    *error = fortran_get_scalar(*file, NAME(name, length), data, room);
}

int weir_adios1_get_attribute(ADIOS_FILE *file, const char *name, void *data, size_t room)
{
    type_t type;
    int bytes;
    void *value;
    TRY(adios_get_attr(file, name, &type, &bytes, &value));
    if (type == adios_string_array) {
        list_t texts = {value, (size_t)bytes / sizeof(char *)};
        if (room != SIZE_MAX)
            fortran_give_all(data, room, value, (int)texts.count);
        list_free(&texts, free);
        return 0;
    }
    give_value(data, room, type, value, (size_t)bytes);
    free(value);
    return 0;
}

FORTRAN(adios_get_attr, ADIOS_FILE **file, const char *name, void *data, int *error, size_t length,
        size_t room)
{
    *error = weir_adios1_get_attribute(*file, NAME(name, length), data, room);
}

int weir_adios1_measure_attribute(ADIOS_FILE *file, const char *name, int *type, int *bytes)
{
    type_t found = adios_unknown;
    void *value;
    *bytes = 0;
    int code = adios_get_attr(file, name, &found, bytes, &value);
    *type = found;
    list_t texts = {value, found == adios_string_array ? (size_t)*bytes / sizeof(char *) : 0};
    list_free(&texts, free);
    return code;
}

FORTRAN(adios_inq_attr, ADIOS_FILE **file, const char *name, int *type, int *bytes, int *error,
        size_t length)
{
    *error = weir_adios1_measure_attribute(*file, NAME(name, length), type, bytes);
}

static void give_if_known(void *to, size_t index, const void *figure, size_t bytes)
{
    if (figure)
        memcpy((char *)to + index * bytes, figure, bytes);
}

int weir_adios1_get_statistics(ADIOS_FILE *file, const char *name, figures_t to)
{
    ADIOS_VARINFO *info = adios_inq_var(file, name);
    if (info && !type_is_integer(info->type) && info->type != adios_real &&
        info->type != adios_double)
        report(fail(err_operation_not_supported,
                    "adios_get_statistics() is not supported for '%s', of type %s", name,
                    type_name(info->type)));
    else if (info && !adios_inq_var_stat(file, info, true, false)) {
        const ADIOS_VARSTAT *from = info->statistics;
        size_t size = type_size(info->type);
        give_if_known(to.value, 0, info->value ? info->value : from->min, size);
        give_if_known(to.min, 0, from->min, size);
        give_if_known(to.max, 0, from->max, size);
        give_if_known(to.mean, 0, from->avg, sizeof(double));
        give_if_known(to.deviation, 0, from->std_dev, sizeof(double));
        for (size_t step = 0; step < (size_t)info->nsteps; step++) {
            give_if_known(to.mins, step, from->steps->mins[step], size);
            give_if_known(to.maxs, step, from->steps->maxs[step], size);
            give_if_known(to.means, step, from->steps->avgs[step], sizeof(double));
            give_if_known(to.deviations, step, from->steps->std_devs[step], sizeof(double));
        }
    }
    adios_free_varinfo(info);
    return adios_errno;
}

FORTRAN(adios_get_statistics, ADIOS_FILE **file, const char *name, void *value, void *min,
        void *max, double *mean, double *deviation, void *mins, void *maxs, double *means,
        double *deviations, int *error, size_t length)
{
    *error = weir_adios1_get_statistics(
        *file, NAME(name, length),
        (figures_t){value, min, max, mean, deviation, mins, maxs, means, deviations});
}

static int schedule(ADIOS_FILE *shown, const ADIOS_SELECTION *selection, const char *name,
                    int first_step, int steps, void *data, size_t room)
{
    file_t *file;
    const entry_t *entry;
    TRY(file_of(shown, &file));
    TRY(catalog_variable(&file->catalog, name, &entry));
    return requests_add(file, entry, selection, first_step, steps, data, room);
}

void adios_schedule_read_(ADIOS_FILE **file, ADIOS_SELECTION **selection, const char *name,
                          const int *first_step, const int *steps, void *data, int *error,
                          size_t length, size_t room)
{
    *error =
        report(schedule(*file, *selection, NAME(name, length), *first_step, *steps, data, room));
}

FORTRAN(adios_perform_reads, ADIOS_FILE **file, int *error)
{
    *error = adios_perform_reads(*file, true);
}

/* ---- Queries, which are refused ---- */

WEIR_API int adios_query_is_method_available_(const int *method);
int adios_query_is_method_available_(const int *method)
{
    return adios_query_is_method_available((enum ADIOS_QUERY_METHOD) * method);
}

FORTRAN(adios_query_create, ADIOS_FILE **file, ADIOS_SELECTION **within, const char *name,
        const int *comparison, const char *value, ADIOS_QUERY **query, size_t length,
        size_t value_length)
{
    *query =
        adios_query_create(*file, *within, NAME(name, length),
                           (enum ADIOS_PREDICATE_MODE) * comparison, NAME(value, value_length));
}

FORTRAN(adios_query_combine, ADIOS_QUERY **left, const int *how, ADIOS_QUERY **right,
        ADIOS_QUERY **query)
{
    *query = adios_query_combine(*left, (enum ADIOS_CLAUSE_OP_MODE) * how, *right);
}

FORTRAN(adios_query_set_method, ADIOS_QUERY **query, const int *method)
{
    adios_query_set_method(*query, (enum ADIOS_QUERY_METHOD) * method);
}

WEIR_API int64_t adios_query_estimate_(ADIOS_QUERY **query, const int *step);
int64_t adios_query_estimate_(ADIOS_QUERY **query, const int *step)
{
    return adios_query_estimate(*query, *step);
}

FORTRAN(adios_query_evaluate, ADIOS_QUERY **query, ADIOS_SELECTION **within, const int *step,
        const uint64_t *most, ADIOS_SELECTION **result, int *error)
{
    free(adios_query_evaluate(*query, *within, *step, *most));
    *result = NULL;
    *error = adios_errno;
}

FORTRAN(adios_query_free, ADIOS_QUERY **query)
{
    adios_query_free(*query);
}
