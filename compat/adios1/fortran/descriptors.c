/* The modules' procedures whose data may be of any type and rank. The compiler's descriptor tells
 * which, so one routine serves all. */
#include <ISO_Fortran_binding.h>

#include "fortran/data.h"
#include "outcome.h"
#include "write/step.h"

typedef CFI_cdesc_t descriptor_t;

#define BOUND(name, ...)                                                                           \
    WEIR_API void weir_adios1_f_##name(__VA_ARGS__);                                               \
    void weir_adios1_f_##name(__VA_ARGS__)

#define TEXT(text) NAME((text)->base_addr, (text)->elem_len)

static size_t elements_of(const descriptor_t *array)
{
    size_t count = 1;
    for (int d = 0; d < array->rank; d++)
        count *= (size_t)MAX(array->dim[d].extent, 0);
    return count;
}

/* The last extent of an assumed-size array is -1, and such an array is contiguous. */
static bool is_contiguous(const descriptor_t *array)
{
    CFI_index_t stride = (CFI_index_t)array->elem_len;
    for (int d = 0; d < array->rank; stride *= array->dim[d++].extent)
        if (array->dim[d].extent > 1 && array->dim[d].sm != stride)
            return !elements_of(array);
    return true;
}

static size_t room_of(const descriptor_t *data)
{
    return data->type == CFI_type_char ? data->elem_len : SIZE_MAX;
}

/* Sets *copy to the elements of a section, packed, or to NULL if they are so already. */
static int pack(const descriptor_t *array, char **copy)
{
    *copy = NULL;
    if (is_contiguous(array))
        return 0;
    size_t count = elements_of(array), size = array->elem_len;
    if (!(*copy = malloc(MAX(count * size, 1))))
        return report(fail(err_no_memory, "cannot allocate a copy of an array section"));
    CFI_index_t place[CFI_MAX_RANK] = {0};
    const char *from = array->base_addr;
    for (size_t i = 0; i < count; i++) {
        memcpy(*copy + i * size, from, size);
        for (int d = 0; d < array->rank; place[d++] = 0) {
            bool wraps = ++place[d] == array->dim[d].extent;
            from += array->dim[d].sm * (wraps ? 1 - place[d] : 1);
            if (!wraps)
                break;
        }
    }
    return 0;
}

static int check_target(const descriptor_t *array)
{
    return is_contiguous(array)
               ? 0
               : report(fail(err_invalid_data,
                             "an array section with gaps cannot be read into; pass a whole array"));
}

BOUND(write, const int64_t *file, const descriptor_t *name, const descriptor_t *data, int *error)
{
    char *copy;
    if (!(*error = pack(data, &copy)))
        adios_write_(file, name->base_addr, copy ? copy : data->base_addr, error, name->elem_len,
                     data->elem_len);
    free(copy);
}

BOUND(write_byid, const int64_t *file, const int64_t *variable, const descriptor_t *data,
      int *error)
{
    char *copy;
    if (!(*error = pack(data, &copy)))
        adios_write_byid_(file, variable, copy ? copy : data->base_addr, error, data->elem_len);
    free(copy);
}

BOUND(read, const int64_t *file, const descriptor_t *name, const descriptor_t *data,
      const uint64_t *bytes, int *error)
{
    if (!(*error = check_target(data)))
        *error = step_read(*file, TEXT(name), data->base_addr, *bytes, true);
}

static enum ADIOS_DATATYPES type_of(const descriptor_t *data)
{
    static const struct {
        CFI_type_t fortran;
        enum ADIOS_DATATYPES adios;
    } types[] = {
        {CFI_type_int8_t, adios_byte},
        {CFI_type_int16_t, adios_short},
        {CFI_type_int32_t, adios_integer},
        {CFI_type_int64_t, adios_long},
        {CFI_type_float, adios_real},
        {CFI_type_double, adios_double},
        {CFI_type_float_Complex, adios_complex},
        {CFI_type_double_Complex, adios_double_complex},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].fortran == data->type)
            return types[i].adios;
    return data->type != CFI_type_char ? adios_unknown
           : data->rank                ? adios_string_array
                                       : adios_string;
}

BOUND(define_attribute, const int64_t *group, const descriptor_t *name, const descriptor_t *path,
      const int *count, const descriptor_t *values, int *error)
{
    char *copy;
    int type = type_of(values);
    if (!(*error = pack(values, &copy)))
        adios_define_attribute_byvalue_(group, name->base_addr, path->base_addr, &type, count,
                                        copy ? copy : values->base_addr, error, name->elem_len,
                                        path->elem_len, values->elem_len);
    free(copy);
}

BOUND(schedule_read, ADIOS_FILE **file, ADIOS_SELECTION **selection, const descriptor_t *name,
      const int *first_step, const int *steps, const descriptor_t *data, int *error)
{
    if (!(*error = check_target(data)))
        adios_schedule_read_(file, selection, name->base_addr, first_step, steps, data->base_addr,
                             error, name->elem_len, data->rank ? SIZE_MAX : room_of(data));
}

BOUND(get_scalar, ADIOS_FILE **file, const descriptor_t *name, const descriptor_t *data, int *error)
{
    *error = fortran_get_scalar(*file, TEXT(name), data->base_addr, room_of(data));
}

BOUND(get_attr, ADIOS_FILE **file, const descriptor_t *name, const descriptor_t *data, int *error)
{
    if (!(*error = check_target(data)))
        *error = weir_adios1_get_attribute(*file, TEXT(name), data->base_addr, room_of(data));
}

BOUND(get_statistics, ADIOS_FILE **file, const descriptor_t *name, const descriptor_t *value,
      const descriptor_t *min, const descriptor_t *max, double *mean, double *deviation,
      const descriptor_t *mins, const descriptor_t *maxs, double *means, double *deviations,
      int *error)
{
    *error = weir_adios1_get_statistics(
        *file, TEXT(name),
        (figures_t){value->base_addr, min->base_addr, max->base_addr, mean, deviation,
                    mins->base_addr, maxs->base_addr, means, deviations});
}
