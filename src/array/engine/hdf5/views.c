#include "views.h"

#include <inttypes.h>
#include <stdio.h>

#include "paths.h"

#define NUMBERS OWN_VIEWS "/numbers"

enum { NUMBERS_AT_ONCE = 2048 };

/* Maps the field's last step, or with a `length` its first steps, to the selection in `space`. */
static weir_status_t map(hid_t creation, hid_t space, const field_t *field, uint64_t length)
{
    hsize_t start[WEIR_MAX_DIMS + 1] = {field->stepped && !length ? field->steps - 1 : 0};
    hsize_t count[WEIR_MAX_DIMS + 1] = {MAX(length, 1)};
    for (int d = 0; d < field->ndim; d++)
        count[field->stepped + d] = field->shape[d];
    HANDLE source = H5Dget_space(field->id);
    H5Sselect_hyperslab(source, H5S_SELECT_SET, start, NULL, count, NULL);
    /* Here HDF5 takes a single % for a pattern. */
    char path[3 * WEIR_MAX_NAME], *end = stpcpy(stpcpy(path, field->group.s), "/");
    for (const char *from = field->path; *from; from++) {
        *end++ = *from;
        if (*from == '%')
            *end++ = '%';
    }
    *end = '\0';
    return check_write(H5Pset_virtual(creation, space, ".", path, source), field->name);
}

static weir_status_t create(views_t *views, view_t *view, const field_t *const *fields, int columns,
                            uint64_t length)
{
    hsize_t start[WEIR_MAX_DIMS] = {0}, count[WEIR_MAX_DIMS];
    for (int d = 0; d < view->ndim; d++)
        count[d] = view->shape[d];
    HANDLE space = H5Screate_simple(view->ndim, count, NULL);
    HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    count[view->ndim - 1] /= (hsize_t)columns;
    for (int column = 0; column < columns; column++) {
        start[view->ndim - 1] = (hsize_t)column;
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
        TRY(map(creation, space, fields[column], length));
    }
    H5Sselect_all(space);
    snprintf(view->path, sizeof view->path, OWN_VIEWS "/%" PRIu64, views->count++);
    TRY(path_prepare(views->store->file, view->path));
    HANDLE type = type_to_hdf5(view->type);
    HANDLE id =
        H5Dcreate2(views->store->file, view->path, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    return check_write(id, view->path);
}

weir_status_t views_show(views_t *views, const field_t *const *fields, int count, view_t *view)
{
    *view = (view_t){.type = count > 1 ? WEIR_F64 : fields[0]->type, .ndim = fields[0]->ndim};
    memcpy(view->shape, fields[0]->shape, sizeof view->shape);
    if (count > 1)
        view->shape[view->ndim++] = (uint64_t)count;
    return create(views, view, fields, count, 0);
}

static weir_status_t create_numbers(views_t *views)
{
    static char path[] = NUMBERS;
    TRY(path_prepare(views->store->file, path));
    HANDLE space = H5Screate_simple(1, (hsize_t[]){0}, (hsize_t[]){H5S_UNLIMITED});
    HANDLE creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, (hsize_t[]){NUMBERS_AT_ONCE});
    views->numbers = (field_t){.name = path, .path = path, .type = WEIR_I64, .stepped = true};
    views->numbers.id = H5Dcreate2(views->store->file, path, H5T_NATIVE_INT64, space, H5P_DEFAULT,
                                   creation, H5P_DEFAULT);
    return check_write(views->numbers.id, path);
}

static weir_status_t add_numbers(field_t *numbers)
{
    int64_t values[NUMBERS_AT_ONCE];
    hsize_t start = numbers->steps, count = NUMBERS_AT_ONCE;
    for (hsize_t i = 0; i < count; i++)
        values[i] = (int64_t)(start + i);
    TRY(field_extend(numbers, start + count - 1));
    HANDLE in_memory = H5Screate_simple(1, &count, NULL);
    HANDLE in_file = H5Dget_space(numbers->id);
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, NULL, &count, NULL);
    return check_write(
        H5Dwrite(numbers->id, H5T_NATIVE_INT64, in_memory, in_file, H5P_DEFAULT, values), NUMBERS);
}

weir_status_t views_count(views_t *views, uint64_t length, view_t *view)
{
    field_t *numbers = &views->numbers;
    *view = (view_t){.type = WEIR_I64, .ndim = 1, .shape = {length}};
    if (!numbers->id)
        TRY(create_numbers(views));
    if (numbers->steps < length)
        TRY(draft_reserve(&views->store->draft, (length - numbers->steps) * sizeof(int64_t)));
    while (numbers->steps < length)
        TRY(add_numbers(numbers));
    return create(views, view, (const field_t *[]){numbers}, 1, length);
}

void views_free(views_t *views)
{
    release(&views->numbers.id);
}
