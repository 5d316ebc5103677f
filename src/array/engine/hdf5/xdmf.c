#include "xdmf.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#define HEAD                                                                                       \
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- Written by Weir -->\n<Xdmf "                 \
    "Version=\"2.0\">\n<Domain>\n<Grid Name=\"steps\" GridType=\"Collection\" "                    \
    "CollectionType=\"Temporal\">\n"
#define TAIL "</Grid>\n</Domain>\n</Xdmf>\n"

enum { MOST_WARNINGS = 20 };

struct xdmf {
    markup_t markup;
    char *path;
    int fd;
    off_t end;  /* where the tail begins */
    char *text; /* of the step */
    size_t size;
    fields_t warned; /* the names that have had their warning */
    bool failed;
};

weir_status_t xdmf_open(xdmf_t **opened, store_t *store)
{
    xdmf_t *xdmf = *opened = calloc(1, sizeof *xdmf);
    if (!xdmf)
        return fail_memory();
    *xdmf = (xdmf_t){.markup.views.store = store, .fd = -1};
    const char *path = store->draft.path, *dot = strrchr(basename(path), '.');
    bool has_ending = dot && (strcasecmp(dot, ".h5") == 0 || strcasecmp(dot, ".hdf5") == 0);
    return print_text(&xdmf->path, "%.*s.xmf",
                      (int)(has_ending ? (size_t)(dot - path) : strlen(path)), path);
}

/* Tells the last error, once for each name. */
static void leave_out(xdmf_t *xdmf, const char *name)
{
    field_t *noted;
    if (xdmf->warned.list.count >= MOST_WARNINGS || find_named(&xdmf->warned.by_name, name))
        return;
    host->warn("%s: leaving out '%s': %s", xdmf->path, name, host->last_error());
    (void)fields_add(&xdmf->warned, name, &noted);
}

static bool is_on(const weir_variable_t *variable, const char *mesh, weir_centering_t *centering)
{
    const char *its;
    return host->get_centering(variable, &its, centering) == WEIR_OK && strcmp(its, mesh) == 0;
}

static void put_time(const xdmf_t *xdmf, const weir_step_t *step)
{
    fprintf(xdmf->markup.out, "<Time Value=\"%.17g\"/>\n",
            step->has_time ? step->time : (double)xdmf->markup.views.store->steps);
}

static void put_grid(xdmf_t *xdmf, const weir_step_t *step, const grid_t *grid, bool has_time)
{
    FILE *out = xdmf->markup.out;
    fputs("<Grid GridType=\"Uniform\" Name=\"", out);
    markup_text(out, grid->mesh.name);
    fputs("\">\n", out);
    if (has_time)
        put_time(xdmf, step);
    markup_geometry(&xdmf->markup, grid);
    for (size_t i = 0; i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        weir_centering_t centering;
        uint64_t components;
        if (!is_on(variable, grid->mesh.name, &centering))
            continue;
        if (grid_components(grid, variable, centering, &components) != WEIR_OK)
            leave_out(xdmf, variable->name);
        else if (variable->bytes)
            markup_variable(&xdmf->markup, grid, variable, centering, components);
    }
    fputs("</Grid>\n", out);
}

static void put_mesh(xdmf_t *xdmf, const weir_step_t *step, size_t index, bool is_alone)
{
    grid_t grid = {.mesh.size = sizeof grid.mesh};
    if (host->get_mesh(step, index, &grid.mesh) != WEIR_OK)
        leave_out(xdmf, "a mesh");
    else if (grid_resolve(&grid, step) != WEIR_OK)
        leave_out(xdmf, grid.mesh.name);
    else if (volume_of(grid.ndim, grid.points) && (!grid.cells || grid.cells->bytes))
        put_grid(xdmf, step, &grid, is_alone);
}

static bool is_declared(const weir_step_t *step, const char *name)
{
    weir_mesh_t mesh = {.size = sizeof mesh};
    weir_status_t status;
    for (size_t i = 0; (status = host->get_mesh(step, i, &mesh)) != WEIR_NOT_FOUND; i++)
        if (status != WEIR_OK || strcmp(mesh.name, name) == 0)
            return true;
    return false;
}

static void warn_of_strays(xdmf_t *xdmf, const weir_step_t *step)
{
    for (size_t i = 0; i < step->variable_count; i++) {
        const weir_variable_t *variable = step->variables[i];
        const char *mesh;
        weir_centering_t centering;
        if (variable->attribute_count &&
            host->get_centering(variable, &mesh, &centering) == WEIR_OK &&
            !is_declared(step, mesh)) {
            (void)fail(WEIR_INVALID, "its mesh '%s' is not declared", mesh);
            leave_out(xdmf, variable->name);
        }
    }
}

weir_status_t xdmf_describe(xdmf_t *xdmf, const weir_step_t *step)
{
    size_t meshes = 0;
    while (host->get_mesh(step, meshes, &(weir_mesh_t){.size = sizeof(weir_mesh_t)}) !=
           WEIR_NOT_FOUND)
        meshes++;
    warn_of_strays(xdmf, step);
    free(xdmf->text);
    xdmf->text = NULL;
    xdmf->size = 0;
    if (!meshes || xdmf->failed)
        return WEIR_OK;
    FILE *out = xdmf->markup.out = open_memstream(&xdmf->text, &xdmf->size);
    /* The program's own locale may write a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!out || !plain)
        return fail_memory();
    locale_t own = uselocale(plain);
    if (meshes > 1) {
        fputs("<Grid Name=\"meshes\" GridType=\"Collection\" CollectionType=\"Spatial\">\n", out);
        put_time(xdmf, step);
    }
    for (size_t i = 0; i < meshes; i++)
        put_mesh(xdmf, step, i, meshes == 1);
    if (meshes > 1)
        fputs("</Grid>\n", out);
    uselocale(own);
    freelocale(plain);
    return fclose(out) == 0 ? xdmf->markup.status : fail_memory();
}

/* That of an earlier run would now describe the wrong file. One that a user wrote is left. */
static void remove_stale(const char *path)
{
    char head[sizeof HEAD] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    if (read(fd, head, sizeof head - 1) > 0 && strcmp(head, HEAD) == 0)
        unlink(path);
    close(fd);
}

static bool put_at(int fd, const char *text, size_t size, off_t at)
{
    errno = ENOSPC; /* what a short write means */
    return pwrite(fd, text, size, at) == (ssize_t)size;
}

static bool append(xdmf_t *xdmf)
{
    if (xdmf->fd < 0) {
        if (strchr(basename(xdmf->markup.views.store->draft.path), ':'))
            host->warn("%s: XDMF readers cannot open a file with a colon in its name", xdmf->path);
        xdmf->fd = open(xdmf->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        xdmf->end = (off_t)strlen(HEAD);
        if (xdmf->fd < 0 || !put_at(xdmf->fd, HEAD TAIL, strlen(HEAD TAIL), 0))
            return false;
    }
    char *whole;
    if (print_text(&whole, "%s" TAIL, xdmf->text) != WEIR_OK)
        return false;
    bool written = put_at(xdmf->fd, whole, strlen(whole), xdmf->end);
    free(whole);
    xdmf->end += (off_t)xdmf->size;
    return written;
}

void xdmf_publish(xdmf_t *xdmf)
{
    if (xdmf->markup.views.store->steps == 1)
        remove_stale(xdmf->path);
    if (xdmf->size && !append(xdmf)) {
        host->warn("%s: %s; the steps go on without it", xdmf->path,
                   errno == EEXIST ? "Weir did not write this file, and leaves it alone"
                                   : strerror(errno));
        xdmf->failed = true;
    }
}

void xdmf_close(xdmf_t *xdmf)
{
    if (!xdmf)
        return;
    if (xdmf->fd >= 0)
        close(xdmf->fd);
    views_free(&xdmf->markup.views);
    fields_free(&xdmf->warned);
    free(xdmf->text);
    free(xdmf->path);
    free(xdmf);
}
