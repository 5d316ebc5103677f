#include "web/data/axis.h"

#include <weir/mesh.h>

static const char *const unnamed[WEIR_MAX_DIMS] = {
    "dim0", "dim1", "dim2",  "dim3",  "dim4",  "dim5",  "dim6",  "dim7",
    "dim8", "dim9", "dim10", "dim11", "dim12", "dim13", "dim14", "dim15"};

static bool use_positions(axis_t *axis, const char *name, uint64_t length)
{
    const weir_variable_t *found;
    if (!name || weir_find_variable(axis->reader, name, &found) != WEIR_OK ||
        found->kind != WEIR_GLOBAL || found->ndim != 1 || found->shape[0] != length ||
        found->type > WEIR_F64)
        return false;
    axis->positions = found;
    axis->units = variable_text(found, "units");
    axis->has_coordinates = true;
    return true;
}

static void use_mesh(axis_t *axis, const weir_variable_t *variable, int dimension)
{
    const char *name;
    weir_centering_t centering;
    if (weir_get_centering(variable, &name, &centering) != WEIR_OK)
        return;
    weir_mesh_t mesh = {.size = sizeof mesh};
    size_t index = 0;
    do {
        if (weir_get_mesh(weir_current_step(axis->reader), index++, &mesh) != WEIR_OK)
            return;
    } while (strcmp(mesh.name, name) != 0);

    int axes = 0;
    while (axes < 3 && (mesh.points[axes] || mesh.coordinates[axes]))
        axes++;
    int which = axes - 1 - dimension;
    if (which < 0 || mesh.kind > WEIR_RECTILINEAR)
        return;
    bool on_cells = centering == WEIR_ON_CELLS;
    if (!variable->dimensions)
        axis->name = (const char *const[]){"x", "y", "z"}[which];
    if (mesh.kind == WEIR_RECTILINEAR) {
        axis->between =
            use_positions(axis, mesh.coordinates[which], variable->shape[dimension] + on_cells) &&
            on_cells;
        return;
    }
    axis->spacing = mesh.spacing[which] != 0 ? mesh.spacing[which] : 1;
    axis->origin = mesh.origin[which] + (on_cells ? axis->spacing / 2 : 0);
    axis->has_coordinates = true;
}

axis_t axis_of(const quantity_t *quantity, int dimension)
{
    const weir_variable_t *variable = quantity->model->variable;
    const char *name = variable->dimensions ? variable->dimensions[dimension] : NULL;
    axis_t axis = {.name = name && *name ? name : unnamed[dimension],
                   .reader = quantity->model->source->reader,
                   .spacing = 1};
    if (variable->kind == WEIR_GLOBAL && !use_positions(&axis, name, variable->shape[dimension]))
        use_mesh(&axis, variable, dimension);
    return axis;
}

axis_t axis_of_steps(const source_t *source)
{
    const weir_step_t *step = weir_current_step(source->reader);
    axis_t axis = {.name = step && step->dimension ? step->dimension : "time"};
    const weir_variable_t *variable;
    if (step && weir_find_variable(source->reader, axis.name, &variable) == WEIR_OK)
        axis.units = variable_text(variable, "units");
    return axis;
}

static weir_status_t read_positions(const axis_t *axis, uint64_t start, uint64_t stride,
                                    size_t count, double *out)
{
    weir_box_t box = {.ndim = 1, .start = {start}, .count = {count}};
    weir_selection_t selection = WEIR_SELECTION(
        axis->positions->name, WEIR_F64, out, count * sizeof *out, .box = &box, .stride = &stride);
    TRY(weir_read_selections(axis->reader, &selection, 1));
    double scale = variable_number(axis->positions, "scale_factor", 1);
    double offset = variable_number(axis->positions, "add_offset", 0);
    for (size_t i = 0; i < count; i++)
        out[i] = out[i] * scale + offset;
    return WEIR_OK;
}

weir_status_t axis_read(const axis_t *axis, uint64_t start, uint64_t stride, size_t count,
                        double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = axis->origin + axis->spacing * (double)(start + i * stride);
    if (!axis->positions || count == 0)
        return WEIR_OK;
    TRY(read_positions(axis, start, stride, count, out));
    if (!axis->between)
        return WEIR_OK;
    double *next = calloc(count, sizeof *next);
    weir_status_t status =
        next ? read_positions(axis, start + 1, stride, count, next) : fail_memory();
    for (size_t i = 0; status == WEIR_OK && i < count; i++)
        out[i] = (out[i] + next[i]) / 2;
    free(next);
    return status;
}
