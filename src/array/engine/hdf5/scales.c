/* By dimension scales libnetcdf, and so xarray, knows which dimensions are the same. They are
 * attached as the file closes, when it is known which variables are coordinates. */
#include <hdf5_hl.h>
#include <inttypes.h>
#include <stdio.h>

#include "paths.h"
#include "store.h"

typedef struct dimension {
    char name[WEIR_MAX_NAME + 1];
    uint64_t length;
    bool is_steps;
} dimension_t;

typedef weir_status_t visit_t(store_t *store, fields_t *placeholders, field_t *field, int d,
                              const dimension_t *dimension);

/* `d` counts the steps' dimension too. */
static void describe(const store_t *store, const field_t *field, int d, dimension_t *dimension)
{
    LOADED labels = {0};
    const char *name = "";
    if (attribute_load(field->id, LABELS, false, &labels) == WEIR_OK &&
        labels.attribute.count > (size_t)d)
        name = ((const char *const *)labels.attribute.data)[d];
    d -= field->stepped;
    dimension->is_steps = d < 0;
    dimension->length = d < 0 ? store->steps : field->shape[d];
    if (d < 0 || *name)
        snprintf(dimension->name, sizeof dimension->name, "%s", d < 0 ? store->axis : name);
    else
        snprintf(dimension->name, sizeof dimension->name, "%s",
                 unnamed_dimension(d, dimension->length).s);
}

/* libnetcdf looks for a dimension only in the groups above a variable. */
static bool is_in_reach(const field_t *scale, const field_t *field)
{
    const char *slash = strrchr(scale->path, '/');
    return !slash || strncmp(scale->path, field->path, (size_t)(slash - scale->path) + 1) == 0;
}

static bool has_class(const field_t *field)
{
    return !field->is_scale &&
           (H5Aexists(field->id, "CLASS") > 0 || H5Aexists(field->id, "NAME") > 0);
}

static field_t *coordinate_of(store_t *store, const field_t *field, const dimension_t *dimension)
{
    bool is_time = dimension->is_steps && store->time.name == store->axis;
    field_t *found = is_time ? &store->time : store_field(store, dimension->name);
    if (!found || found->stepped != dimension->is_steps || found->stepped + found->ndim != 1 ||
        type_is_complex(found->type) || has_class(found) || !is_in_reach(found, field))
        return NULL;
    if (found->stepped)
        return found;
    dimension_t own;
    describe(store, found, 0, &own);
    bool has_other_name =
        H5Aexists(found->id, LABELS) > 0 && strcmp(own.name, dimension->name) != 0;
    return own.length == dimension->length && !has_other_name ? found : NULL;
}

static weir_status_t mark_coordinate(store_t *store, fields_t *placeholders, field_t *field, int d,
                                     const dimension_t *dimension)
{
    (void)placeholders, (void)d;
    field_t *coordinate = coordinate_of(store, field, dimension);
    if (!coordinate || coordinate->is_scale)
        return WEIR_OK;
    coordinate->is_scale = true;
    return check_write(H5DSset_scale(coordinate->id, basename(coordinate->path)), coordinate->name);
}

static weir_status_t create_placeholder(store_t *store, field_t *scale,
                                        const dimension_t *dimension)
{
    char name[WEIR_MAX_NAME + 1];
    const char *base = basename(dimension->name);
    if (path_is_possible(store->file, base) && path_is_free(store->file, base))
        snprintf(name, sizeof name, "%s", base);
    else
        snprintf(name, sizeof name, "%.*s_%" PRIu64, WEIR_MAX_NAME / 2, base, dimension->length);
    weir_variable_t variable = {
        .name = name, .type = WEIR_F32, .ndim = !dimension->is_steps, .shape = &dimension->length};
    scale->stepped = dimension->is_steps;
    TRY(field_create(scale, store->file, &variable, false));
    if (scale->stepped)
        TRY(field_extend(scale, store->steps - 1));
    return check_write(H5DSset_scale(scale->id, PLACEHOLDER), name);
}

static weir_status_t attach(store_t *store, fields_t *placeholders, field_t *field, int d,
                            const dimension_t *dimension)
{
    if (field->is_scale)
        return WEIR_OK;
    char key[WEIR_MAX_NAME + 32];
    snprintf(key, sizeof key, "%d %" PRIu64 " %s", dimension->is_steps, dimension->length,
             dimension->name);
    field_t *scale = coordinate_of(store, field, dimension);
    if (!scale && !(scale = find_named(&placeholders->by_name, key))) {
        TRY(fields_add(placeholders, key, &scale));
        TRY(create_placeholder(store, scale, dimension));
    }
    return check_write(H5DSattach_scale(field->id, scale->id, (unsigned)d), field->name);
}

static weir_status_t visit_all(store_t *store, fields_t *placeholders, visit_t *visit)
{
    for (size_t i = 0; i <= store->lasting.list.count; i++) {
        field_t *field =
            i < store->lasting.list.count ? store->lasting.list.items[i] : &store->time;
        /* HDF5 gives no scales to an image or a table. */
        if (!field->id || (!field->is_scale && H5Aexists(field->id, "CLASS") > 0))
            continue;
        for (int d = 0; d < field->stepped + field->ndim; d++) {
            dimension_t dimension;
            describe(store, field, d, &dimension);
            TRY(visit(store, placeholders, field, d, &dimension));
        }
    }
    return WEIR_OK;
}

weir_status_t scales_attach(store_t *store)
{
    fields_t placeholders = {0};
    weir_status_t status = visit_all(store, &placeholders, mark_coordinate);
    if (status == WEIR_OK)
        status = visit_all(store, &placeholders, attach);
    fields_free(&placeholders);
    return status;
}
