/* What weir.f90 declares. Every array and text comes as a descriptor, and an optional argument that
 * is absent as NULL. Fortran's first dimension is Weir's last. */
#include <ISO_Fortran_binding.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/weir.h>

/* Their only callers are in Fortran. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

/* The analyser does not follow the cleanup attribute. NOLINTBEGIN(*.Malloc) */

typedef const CFI_cdesc_t *given_t;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried = (call);                                                              \
        if (tried != WEIR_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

static void conclude(weir_status_t status, int *stat)
{
    if (stat) {
        *stat = (int)status;
    } else if (status != WEIR_OK) {
        fprintf(stderr, "weir: %s\n", weir_last_error());
        exit(EXIT_FAILURE);
    }
}

/* ---- Descriptors ---- */

static void *must(void *allocation)
{
    if (!allocation) {
        fputs("weir: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return allocation;
}

static void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

#define OWNED __attribute__((cleanup(free_pointer)))

static size_t count_of(given_t array)
{
    size_t count = 1;
    for (int d = 0; d < array->rank; d++)
        count *= array->dim[d].extent > 0 ? (size_t)array->dim[d].extent : 0;
    return count;
}

static char *element(given_t array, size_t index)
{
    char *address = array->base_addr;
    for (int d = 0; d < array->rank; index /= (size_t)array->dim[d++].extent)
        address += (CFI_index_t)(index % (size_t)array->dim[d].extent) * array->dim[d].sm;
    return address;
}

static size_t trimmed_length(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

static char *text_of(given_t text)
{
    if (!text)
        return NULL;
    size_t length = trimmed_length(text->base_addr, text->elem_len);
    return must(strndup(length ? text->base_addr : "", length));
}

static weir_status_t give_text(given_t place, size_t index, const char *text, size_t length)
{
    if (length > place->elem_len)
        return weir_fail(WEIR_FULL, "the text has %zu bytes, and its place %zu", length,
                         place->elem_len);
    memset((char *)memcpy(element(place, index), text, length) + length, ' ',
           place->elem_len - length);
    return WEIR_OK;
}

/* A list of pointers to its texts, in one allocation with them. */
static char **texts_of(given_t array)
{
    size_t count = count_of(array);
    char **texts = must(calloc(count + 1, sizeof *texts + array->elem_len + 1));
    for (size_t i = 0; i < count; i++) {
        texts[i] = (char *)(texts + count) + i * (array->elem_len + 1);
        memcpy(texts[i], element(array, i), trimmed_length(element(array, i), array->elem_len));
    }
    return texts;
}

static bool is_packed(given_t array)
{
    CFI_index_t size = (CFI_index_t)array->elem_len;
    for (int d = 0; d < array->rank; size *= array->dim[d++].extent)
        if (array->dim[d].extent > 1 && array->dim[d].sm != size)
            return false;
    return true;
}

/* NULL if the elements lie together already. */
static void *pack(given_t array)
{
    char *copy = is_packed(array) ? NULL : must(calloc(count_of(array) + 1, array->elem_len));
    for (size_t i = 0; copy && i < count_of(array); i++)
        memcpy(copy + i * array->elem_len, element(array, i), array->elem_len);
    return copy;
}

static void unpack(given_t array, const char *from)
{
    if (is_packed(array) && count_of(array) > 0)
        memcpy(array->base_addr, from, count_of(array) * array->elem_len);
    for (size_t i = 0; !is_packed(array) && i < count_of(array); i++)
        memcpy(element(array, i), from + i * array->elem_len, array->elem_len);
}

static weir_status_t type_of(given_t array, weir_type_t *type)
{
    static const struct {
        CFI_type_t theirs;
        weir_type_t ours;
    } types[] = {{CFI_type_int8_t, WEIR_I8},         {CFI_type_int16_t, WEIR_I16},
                 {CFI_type_int32_t, WEIR_I32},       {CFI_type_int64_t, WEIR_I64},
                 {CFI_type_float, WEIR_F32},         {CFI_type_double, WEIR_F64},
                 {CFI_type_float_Complex, WEIR_C64}, {CFI_type_double_Complex, WEIR_C128},
                 {CFI_type_char, WEIR_STRING}};
    *type = WEIR_U8;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (types[i].theirs == array->type) {
            *type = types[i].ours;
            return WEIR_OK;
        }
    return weir_fail(WEIR_INVALID, "Weir takes integers, reals and complex numbers of the usual "
                                   "kinds, and text");
}

static weir_status_t check_integers(given_t list, const char *what, size_t count)
{
    if (list->type != CFI_type_int32_t && list->type != CFI_type_int64_t)
        return weir_fail(WEIR_INVALID, "%s must be of integers, of 4 or 8 bytes", what);
    if (count_of(list) != count)
        return weir_fail(WEIR_INVALID, "%s has %zu numbers, not %zu", what, count_of(list), count);
    return WEIR_OK;
}

/* In reverse. An absent list leaves `numbers` as they are. */
static weir_status_t take_integers(given_t list, const char *what, int count, uint64_t *numbers)
{
    if (list)
        TRY(check_integers(list, what, (size_t)count));
    for (int i = 0; list && i < count; i++) {
        const void *at = element(list, (size_t)i);
        int64_t number =
            list->elem_len == sizeof number ? *(const int64_t *)at : *(const int32_t *)at;
        if (number < 0)
            return weir_fail(WEIR_INVALID, "%s is negative", what);
        numbers[count - 1 - i] = (uint64_t)number;
    }
    return WEIR_OK;
}

static weir_status_t give_integers(given_t list, const char *what, int count,
                                   const uint64_t *numbers)
{
    TRY(check_integers(list, what, (size_t)count));
    for (int i = 0; i < count; i++) {
        uint64_t number = numbers[count - 1 - i];
        if (list->elem_len < sizeof number && number > INT32_MAX)
            return weir_fail(WEIR_INVALID, "%s needs integers of 8 bytes", what);
        memcpy(element(list, (size_t)i), &number, list->elem_len); /* little-endian, as Weir is */
    }
    return WEIR_OK;
}

static bool is_true(given_t logical)
{
    return logical && *(const char *)logical->base_addr != 0;
}

/* An array as Weir sees it: the whole of a variable. */
typedef struct array {
    weir_type_t type;
    weir_box_t box;
    int64_t strides[WEIR_MAX_DIMS];
} array_t;

static weir_status_t describe(given_t values, array_t *array)
{
    *array = (array_t){.box.ndim = values->rank};
    for (int d = 0; d < values->rank; d++) {
        const CFI_dim_t *dim = &values->dim[values->rank - 1 - d];
        if (dim->extent < 0)
            return weir_fail(WEIR_INVALID, "an assumed-size array has no shape; pass a section");
        array->box.shape[d] = array->box.count[d] = (uint64_t)dim->extent;
        array->strides[d] = dim->sm;
    }
    TRY(type_of(values, &array->type));
    if (array->type == WEIR_STRING && values->rank > 0)
        return weir_fail(WEIR_INVALID, "a variable is one text, and not an array of them");
    return WEIR_OK;
}

/* ---- Writing ---- */

static weir_options_t options_for(const weir_group_t *group)
{
    weir_options_t options = WEIR_OPTIONS_INIT;
    options.group = group ? *group : options.group;
    return options;
}

WEIR_API void weir_fortran_writer_open(weir_writer_t **writer, given_t name,
                                       const weir_group_t *group, int *stat)
{
    OWNED char *text = text_of(name);
    weir_options_t options = options_for(group);
    conclude(weir_writer_open(writer, text, &options), stat);
}

static weir_status_t write_values(weir_writer_t *writer, const char *name, given_t values,
                                  given_t shape, given_t offset, bool local, bool joined)
{
    array_t array;
    weir_box_t *box = &array.box;
    TRY(describe(values, &array));
    if ((shape != NULL) + local + joined > 1 || (offset && !shape))
        return weir_fail(WEIR_INVALID, "give either shape, with any offset; or local; or joined");
    if (joined && !box->ndim)
        return weir_fail(WEIR_INVALID,
                         "'%s' has no dimension to be joined along; make it an array of one", name);
    TRY(take_integers(shape, "shape", box->ndim, box->shape));
    TRY(take_integers(offset, "offset", box->ndim, box->start));
    if (local)
        memset(box->shape, 0, sizeof box->shape);
    if (joined)
        box->shape[0] = WEIR_JOINED;
    OWNED char *text = array.type == WEIR_STRING ? text_of(values) : NULL;
    if (box->ndim == 0)
        return weir_write(writer, name, array.type, NULL, text ? text : values->base_addr);
    return weir_write_from(writer, name, array.type, box, WEIR_MEMORY(.strides = array.strides),
                           values->base_addr);
}

WEIR_API void weir_fortran_write(weir_writer_t *const *writer, given_t name, given_t values,
                                 given_t shape, given_t offset, given_t local, given_t joined,
                                 int *stat)
{
    OWNED char *text = text_of(name);
    conclude(write_values(*writer, text, values, shape, offset, is_true(local), is_true(joined)),
             stat);
}

WEIR_API void weir_fortran_set_attribute(weir_writer_t *const *writer, given_t name, given_t values,
                                         given_t variable, int *stat)
{
    OWNED char *text = text_of(name);
    OWNED char *owner = text_of(variable);
    weir_attribute_t attribute = {text, 0, values->rank > 0, count_of(values), NULL};
    weir_status_t status = type_of(values, &attribute.type);
    OWNED void *copy = attribute.type == WEIR_STRING ? (void *)texts_of(values) : pack(values);
    attribute.data = copy ? copy : values->base_addr;
    conclude(status == WEIR_OK ? weir_set_attribute(*writer, owner, &attribute) : status, stat);
}

WEIR_API void weir_fortran_set_dimensions(weir_writer_t *const *writer, given_t variable,
                                          given_t names, int *stat)
{
    OWNED char *owner = text_of(variable);
    OWNED char **texts = texts_of(names);
    size_t count = count_of(names);
    for (size_t i = 0; i < count / 2; i++) {
        char *first = texts[i];
        texts[i] = texts[count - 1 - i];
        texts[count - 1 - i] = first;
    }
    conclude(
        weir_set_dimensions(*writer, *owner ? owner : NULL, (int)count, (const char *const *)texts),
        stat);
}

WEIR_API void weir_fortran_set_constant(weir_writer_t *const *writer, given_t variable, int *stat)
{
    OWNED char *text = text_of(variable);
    conclude(weir_set_constant(*writer, text), stat);
}

WEIR_API void weir_fortran_commit(weir_writer_t *const *writer, const double *time, int *stat)
{
    weir_status_t status = time ? weir_set_time(*writer, *time) : WEIR_OK;
    conclude(status == WEIR_OK ? weir_commit(*writer) : status, stat);
}

static weir_status_t get_steering(const weir_writer_t *writer, const char *name, given_t value)
{
    weir_type_t type;
    TRY(type_of(value, &type));
    if (value->rank > 0)
        return weir_fail(WEIR_INVALID, "'%s' is steered to one value, and not to an array", name);
    const char *text = weir_steering_text(writer, name);
    if (text && type == WEIR_STRING)
        return give_text(value, 0, text, strlen(text));
    double number = 0;
    TRY(weir_steering(writer, name, &number));
    if (type == WEIR_F64)
        *(double *)value->base_addr = number;
    else if (type == WEIR_F32)
        *(float *)value->base_addr = (float)number;
    else if (type <= WEIR_I64 && number == floor(number) &&
             fabs(number) < fmin(ldexp(1, 8 * (int)value->elem_len - 1), 0x1p53))
        memcpy(value->base_addr, &(int64_t){(int64_t)number}, value->elem_len);
    else
        return weir_fail(WEIR_INVALID, "'%s' is steered to %s, which %s cannot hold", name, text,
                         weir_type_name(type));
    return WEIR_OK;
}

WEIR_API void weir_fortran_steering(weir_writer_t *const *writer, given_t name, given_t value,
                                    int *stat)
{
    OWNED char *text = text_of(name);
    weir_status_t status = get_steering(*writer, text, value);
    conclude(stat || status != WEIR_NOT_FOUND ? status : WEIR_OK, stat);
}

WEIR_API void weir_fortran_flush(weir_writer_t *const *writer, int *stat)
{
    conclude(weir_flush(*writer), stat);
}

WEIR_API void weir_fortran_writer_close(weir_writer_t **writer, int *stat)
{
    weir_status_t status = weir_writer_close(*writer);
    *writer = NULL;
    conclude(status, stat);
}

/* ---- Reading ---- */

WEIR_API void weir_fortran_reader_open(weir_reader_t **reader, given_t name,
                                       const weir_group_t *group, int *stat)
{
    OWNED char *text = text_of(name);
    weir_options_t options = options_for(group);
    conclude(weir_reader_open(reader, text, &options), stat);
}

WEIR_API int weir_fortran_next_step(weir_reader_t *const *reader, const double *timeout, int *index,
                                    double *time, int *stat)
{
    weir_status_t status = weir_next_step(*reader, timeout ? *timeout : WEIR_FOREVER);
    const weir_step_t *step = weir_current_step(*reader);
    if (index)
        *index = step && step->index <= INT32_MAX ? (int)step->index : -1;
    if (time)
        *time = step && step->has_time ? step->time : NAN;
    if (stat || (status != WEIR_END && status != WEIR_TIMEOUT))
        conclude(status, stat);
    return (int)status;
}

WEIR_API void weir_fortran_seek(weir_reader_t *const *reader, given_t step, int *stat)
{
    uint64_t index = 0;
    weir_status_t status = take_integers(step, "step", 1, &index);
    conclude(status == WEIR_OK ? weir_seek(*reader, index) : status, stat);
}

WEIR_API void weir_fortran_step_count(weir_reader_t *const *reader, given_t count, int *stat)
{
    uint64_t steps;
    weir_status_t status = weir_step_count(*reader, &steps);
    conclude(status == WEIR_OK ? give_integers(count, "count", 1, &steps) : status, stat);
}

/* A local array is a list of all its elements. */
static weir_status_t find_shape(weir_reader_t *reader, const char *name, weir_box_t *box,
                                bool *is_global)
{
    const weir_variable_t *variable;
    TRY(weir_find_variable(reader, name, &variable));
    *is_global = variable->kind == WEIR_GLOBAL;
    *box = (weir_box_t){.ndim = variable->kind == WEIR_LOCAL ? 1 : variable->ndim,
                        .shape = {variable->bytes / weir_type_size(variable->type)}};
    if (*is_global)
        memcpy(box->shape, variable->shape, (size_t)box->ndim * sizeof *box->shape);
    return WEIR_OK;
}

WEIR_API void weir_fortran_shape(weir_reader_t *const *reader, given_t name, given_t shape,
                                 int *stat)
{
    OWNED char *text = text_of(name);
    weir_box_t box;
    weir_status_t status = find_shape(*reader, text, &box, &(bool){false});
    conclude(status == WEIR_OK ? give_integers(shape, "shape", box.ndim, box.shape) : status, stat);
}

static weir_status_t read_values(weir_reader_t *reader, const char *name, given_t values,
                                 given_t offset)
{
    array_t array;
    weir_box_t whole;
    bool is_global;
    TRY(describe(values, &array));
    TRY(find_shape(reader, name, &whole, &is_global));
    if (array.type == WEIR_STRING) {
        const void *text;
        TRY(weir_borrow(reader, name, WEIR_STRING, NULL, &text));
        return give_text(values, 0, text, strlen(text));
    }
    if (offset && !is_global)
        return weir_fail(WEIR_INVALID, "'%s' is no global array, so it takes no offset", name);
    if (whole.ndim != array.box.ndim ||
        (!offset &&
         memcmp(whole.shape, array.box.count, (size_t)whole.ndim * sizeof *whole.shape) != 0))
        return weir_fail(WEIR_INVALID,
                         "the array does not have the shape of '%s'; see weir_shape, "
                         "or give an offset",
                         name);
    TRY(take_integers(offset, "offset", whole.ndim, array.box.start));
    size_t bytes = count_of(values) * values->elem_len;
    if (is_packed(values))
        return weir_read(reader, name, array.type, is_global ? &array.box : NULL, values->base_addr,
                         bytes);
    if (is_global) /* the descriptor vouches for the room */
        return weir_read_selections(reader,
                                    &WEIR_SELECTION(name, array.type, values->base_addr, SIZE_MAX,
                                                    .memory = WEIR_MEMORY(.strides = array.strides),
                                                    .box = &array.box),
                                    1);
    const void *data;
    TRY(weir_borrow(reader, name, array.type, NULL, &data));
    unpack(values, data);
    return WEIR_OK;
}

WEIR_API void weir_fortran_read(weir_reader_t *const *reader, given_t name, given_t values,
                                given_t offset, int *stat)
{
    OWNED char *text = text_of(name);
    conclude(read_values(*reader, text, values, offset), stat);
}

static weir_status_t get_attribute(weir_reader_t *reader, const char *variable, const char *name,
                                   given_t values)
{
    const weir_attribute_t *attribute;
    weir_type_t type;
    TRY(type_of(values, &type));
    TRY(weir_find_attribute(reader, variable, name, &attribute));
    if (attribute->type != type || attribute->count != count_of(values))
        return weir_fail(WEIR_INVALID, "attribute '%s' is %zu of %s", name, attribute->count,
                         weir_type_name(attribute->type));
    const char *const *texts = attribute->data;
    for (size_t i = 0; type == WEIR_STRING && i < attribute->count; i++)
        TRY(give_text(values, i, texts[i], strlen(texts[i])));
    if (type != WEIR_STRING)
        unpack(values, attribute->data);
    return WEIR_OK;
}

WEIR_API void weir_fortran_get_attribute(weir_reader_t *const *reader, given_t name, given_t values,
                                         given_t variable, int *stat)
{
    OWNED char *text = text_of(name);
    OWNED char *owner = text_of(variable);
    conclude(get_attribute(*reader, owner, text, values), stat);
}

WEIR_API void weir_fortran_reader_close(weir_reader_t **reader, int *stat)
{
    weir_status_t status = weir_reader_close(*reader);
    *reader = NULL;
    conclude(status, stat);
}

/* ---- Pools ---- */

WEIR_API void weir_fortran_pool_open(weir_pool_t **pool, given_t path, given_t bucket, int *stat)
{
    OWNED char *text = text_of(path);
    OWNED char *name = text_of(bucket);
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.bucket = name;
    conclude(weir_pool_open(pool, text, &options), stat);
}

static weir_key_t key_of(given_t row, given_t column)
{
    return weir_key_bytes(row->base_addr, trimmed_length(row->base_addr, row->elem_len),
                          column ? column->base_addr : NULL,
                          column ? trimmed_length(column->base_addr, column->elem_len) : 0);
}

#define IF_OPEN(pool, call) (*(pool) ? (call) : weir_fail(WEIR_INVALID, "the pool is not open"))

static bool is_one_text(given_t values)
{
    return values->type == CFI_type_char && values->rank == 0;
}

WEIR_API void weir_fortran_put(weir_pool_t *const *pool, given_t row, given_t values,
                               given_t column, int *stat)
{
    OWNED void *copy = pack(values);
    size_t size = is_one_text(values) ? trimmed_length(values->base_addr, values->elem_len)
                                      : count_of(values) * values->elem_len;
    conclude(
        IF_OPEN(pool, weir_put(*pool, key_of(row, column), copy ? copy : values->base_addr, size)),
        stat);
}

static weir_status_t get(weir_pool_t *pool, weir_key_t key, given_t values, double wait)
{
    weir_value_t *value;
    TRY(weir_get_value(pool, key, wait, &value));
    size_t size = weir_value_size(value), room = count_of(values) * values->elem_len;
    weir_status_t status = WEIR_OK;
    if (is_one_text(values))
        status = give_text(values, 0, weir_value_data(value), size);
    else if (size == room)
        unpack(values, weir_value_data(value));
    else
        status = weir_fail(WEIR_INVALID, "the value has %zu bytes, and the array %zu", size, room);
    weir_value_release(value);
    return status;
}

WEIR_API void weir_fortran_get(weir_pool_t *const *pool, given_t row, given_t values,
                               given_t column, const double *wait, int *stat)
{
    conclude(IF_OPEN(pool, get(*pool, key_of(row, column), values, wait ? *wait : 0)), stat);
}

WEIR_API void weir_fortran_drop(weir_pool_t *const *pool, given_t row, given_t column, int *stat)
{
    conclude(IF_OPEN(pool, weir_drop(*pool, key_of(row, column))), stat);
}

WEIR_API void weir_fortran_pool_close(weir_pool_t **pool)
{
    weir_pool_close(*pool);
    *pool = NULL;
}

WEIR_API void weir_fortran_last_error(given_t text)
{
    (void)give_text(text, 0, weir_last_error(), strnlen(weir_last_error(), text->elem_len));
}

/* NOLINTEND(*.Malloc) */
