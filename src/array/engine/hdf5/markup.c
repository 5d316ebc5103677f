/* A grid is always given in three dimensions, since readers disagree on where a plane lies. */
#include <inttypes.h>

#include "xdmf.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/.+-"

/* The bytes of the first character, or 0 if XML cannot hold it. */
static size_t character_size(const unsigned char *text)
{
    static const uint32_t least[] = {0, ' ', 0x80, 0x800, 0x10000};
    size_t size = *text < 0x80   ? 1
                  : *text < 0xc0 ? 0
                  : *text < 0xe0 ? 2
                  : *text < 0xf0 ? 3
                  : *text < 0xf8 ? 4
                                 : 0;
    uint32_t code = size == 1 ? *text : *text & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool is_forbidden =
        (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
    return code < least[size] || is_forbidden ? 0 : size;
}

void markup_text(FILE *out, const char *text)
{
    for (size_t size; *text; text += MAX(size, 1)) {
        size = character_size((const unsigned char *)text);
        if (strchr("<>&\"'\t\n\r", *text))
            fprintf(out, "&#%d;", *text);
        else if (size)
            fwrite(text, 1, size, out);
        else
            fputs("&#xFFFD;", out);
    }
}

static void put_numbers(FILE *out, int count, const uint64_t *numbers)
{
    for (int i = 0; i < count; i++)
        fprintf(out, i ? " %" PRIu64 : "%" PRIu64, numbers[i]);
}

static void open_item(FILE *out, const char *kind, weir_type_t type, int ndim,
                      const uint64_t *shape)
{
    /* The older of VTK's readers cuts an unsigned number to 32 bits. */
    type = type == WEIR_U64 ? WEIR_I64 : type;
    const char *number = type >= WEIR_F32  ? "Float"
                         : type == WEIR_I8 ? "Char"
                         : type == WEIR_U8 ? "UChar"
                         : type >= WEIR_U8 ? "UInt"
                                           : "Int";
    fprintf(out, "<DataItem %s NumberType=\"%s\" Precision=\"%zu\" Dimensions=\"", kind, number,
            host->type_size(type));
    put_numbers(out, ndim, shape);
    fputs("\">", out);
}

/* As an array with `flat` dimensions of 1 before its own. */
static void put_reference(markup_t *markup, const view_t *view, const char *group, const char *path,
                          int flat)
{
    uint64_t shape[2 * AXES] = {1, 1};
    memcpy(shape + flat, view->shape, (size_t)view->ndim * sizeof *shape);
    open_item(markup->out, "Format=\"HDF\"", view->type, flat + view->ndim, shape);
    markup_text(markup->out, basename(markup->views.store->draft.path));
    fprintf(markup->out, ":%s/%s</DataItem>", group, path);
}

/* This step's values of one variable, or of several side by side. */
static void put_array(markup_t *markup, const weir_variable_t *const *variables, int count,
                      int flat)
{
    const field_t *fields[AXES] = {store_field(markup->views.store, variables[0]->name)},
                  *first = fields[0];
    for (int i = 1; i < count; i++)
        fields[i] = store_field(markup->views.store, variables[i]->name);
    view_t view = {.type = first->type, .ndim = first->ndim};
    memcpy(view.shape, first->shape, sizeof view.shape);
    /* Readers cut a reference at colons and blanks. */
    if (count == 1 && !first->stepped && !first->path[strspn(first->path, PLAIN)])
        put_reference(markup, &view, first->group.s, first->path, flat);
    else if (markup->status == WEIR_OK &&
             (markup->status = views_show(&markup->views, fields, count, &view)) == WEIR_OK)
        put_reference(markup, &view, "", view.path, flat);
}

/* Each particle is a cell of its own, or some readers would draw nothing. */
static void put_cells(markup_t *markup, const grid_t *grid)
{
    view_t view;
    if (grid->cells)
        put_array(markup, &grid->cells, 1, 0);
    else if (markup->status == WEIR_OK &&
             (markup->status = views_count(&markup->views, grid->points[0], &view)) == WEIR_OK)
        put_reference(markup, &view, "", view.path, 0);
}

/* In the order z, y, x. */
static void put_triple(FILE *out, const double *values, double absent)
{
    open_item(out, "Format=\"XML\"", WEIR_F64, 1, (uint64_t[]){AXES});
    for (int axis = AXES - 1; axis >= 0; axis--)
        fprintf(out, "%.17g%s", values[axis] != 0 ? values[axis] : absent,
                axis ? " " : "</DataItem>");
}

static int flat_dimensions(const grid_t *grid)
{
    return grid->mesh.kind == WEIR_UNSTRUCTURED ? 0 : AXES - grid->ndim;
}

static void put_topology(markup_t *markup, const grid_t *grid)
{
    static const char *const grids[] = {[WEIR_UNIFORM] = "CoRectMesh",
                                        [WEIR_RECTILINEAR] = "RectMesh",
                                        [WEIR_STRUCTURED] = "SMesh"};
    static const char *const cells[] = {
        [WEIR_NO_CELLS] = "Polyvertex",    [WEIR_LINES] = "Polyline",
        [WEIR_TRIANGLES] = "Triangle",     [WEIR_QUADRILATERALS] = "Quadrilateral",
        [WEIR_TETRAHEDRA] = "Tetrahedron", [WEIR_PYRAMIDS] = "Pyramid",
        [WEIR_WEDGES] = "Wedge",           [WEIR_HEXAHEDRA] = "Hexahedron"};
    FILE *out = markup->out;
    if (grid->mesh.kind == WEIR_UNSTRUCTURED) {
        fprintf(out,
                "<Topology TopologyType=\"%s\" NodesPerElement=\"%d\" NumberOfElements=\"%" PRIu64
                "\">",
                cells[grid->mesh.cell_shape], grid->corners,
                grid->cells ? grid->cells->shape[0] : grid->points[0]);
        put_cells(markup, grid);
    } else {
        fprintf(out, "<Topology TopologyType=\"3D%s\" Dimensions=\"%.*s", grids[grid->mesh.kind],
                2 * flat_dimensions(grid), "1 1 ");
        put_numbers(out, grid->ndim, grid->points);
        fputs("\">", out);
    }
    fputs("</Topology>\n", out);
}

static const char *geometry_type(const grid_t *grid)
{
    if (grid->mesh.kind == WEIR_UNIFORM)
        return "ORIGIN_DXDYDZ";
    if (grid->mesh.kind == WEIR_RECTILINEAR)
        return "VXVYVZ";
    if (grid->arrays == 1)
        return grid->coordinates[0]->shape[grid->ndim] == AXES ? "XYZ" : "XY";
    return grid->arrays == AXES ? "XYZ" : "XY";
}

void markup_geometry(markup_t *markup, const grid_t *grid)
{
    FILE *out = markup->out;
    bool is_rectilinear = grid->mesh.kind == WEIR_RECTILINEAR;
    put_topology(markup, grid);
    fprintf(out, "<Geometry GeometryType=\"%s\">", geometry_type(grid));
    if (grid->mesh.kind == WEIR_UNIFORM) {
        put_triple(out, grid->mesh.origin, 0);
        put_triple(out, grid->mesh.spacing, 1);
    }
    if (grid->arrays && !is_rectilinear)
        put_array(markup, grid->coordinates, grid->arrays, flat_dimensions(grid));
    for (int axis = 0; is_rectilinear && axis < grid->arrays; axis++)
        put_array(markup, &grid->coordinates[axis], 1, 0);
    for (int axis = grid->arrays; is_rectilinear && axis < AXES; axis++) {
        open_item(out, "Format=\"XML\"", WEIR_F64, 1, (uint64_t[]){1});
        fputs("0</DataItem>", out);
    }
    fputs("</Geometry>\n", out);
}

void markup_variable(markup_t *markup, const grid_t *grid, const weir_variable_t *variable,
                     weir_centering_t centering, uint64_t components)
{
    FILE *out = markup->out;
    const char *type = components == 1 ? "Scalar" : components <= AXES ? "Vector" : "Tensor";
    fprintf(out, "<Attribute AttributeType=\"%s\" Center=\"%s\" Name=\"", type,
            centering == WEIR_ON_POINTS ? "Node" : "Cell");
    markup_text(out, variable->name);
    fputs("\">", out);
    put_array(markup, &variable, 1, flat_dimensions(grid));
    fputs("</Attribute>\n", out);
}
