#include "web/plot/canvas.h"

#include <png.h>
#include <unistd.h>

weir_status_t canvas_open(canvas_t *canvas, int width, int height)
{
    size_t count = (size_t)width * (size_t)height;
    *canvas = (canvas_t){width, height, malloc(3 * count), calloc(count, 1), {width, height, 0, 0}};
    if (!canvas->pixels || !canvas->ink)
        return fail_memory();
    memset(canvas->pixels, 0xFF, 3 * count);
    return WEIR_OK;
}

void canvas_close(canvas_t *canvas)
{
    free(canvas->pixels);
    free(canvas->ink);
}

static void blend(canvas_t *canvas, int x, int y, uint32_t colour, unsigned share)
{
    unsigned char *pixel = canvas->pixels + 3 * ((size_t)y * (size_t)canvas->width + (size_t)x);
    for (int c = 0; c < 3; c++)
        pixel[c] = (pixel[c] * (255 - share) + (colour >> (16 - 8 * c) & 0xFF) * share) / 255;
}

void canvas_fill(canvas_t *canvas, rectangle_t area, uint32_t colour)
{
    for (int y = MAX(area.top, 0); y < MIN(area.bottom, canvas->height); y++)
        for (int x = MAX(area.left, 0); x < MIN(area.right, canvas->width); x++)
            blend(canvas, x, y, colour, 255);
}

static int within(double place, int limit)
{
    return (int)fmin(fmax(place, 0), limit);
}

void canvas_stroke(canvas_t *canvas, double x0, double y0, double x1, double y1, double width)
{
    double reach = width / 2 + 0.5, dx = x1 - x0, dy = y1 - y0;
    double squared = fmax(dx * dx + dy * dy, 1e-12);
    rectangle_t box = {within(fmin(x0, x1) - reach, canvas->width),
                       within(fmin(y0, y1) - reach, canvas->height),
                       within(fmax(x0, x1) + reach + 1, canvas->width),
                       within(fmax(y0, y1) + reach + 1, canvas->height)};
    for (int y = box.top; y < box.bottom; y++)
        for (int x = box.left; x < box.right; x++) {
            double u = x + 0.5 - x0, v = y + 0.5 - y0;
            double along = fmin(fmax((u * dx + v * dy) / squared, 0), 1);
            u -= along * dx;
            v -= along * dy;
            int cover = within(255 * (reach - sqrt(u * u + v * v)), 255);
            unsigned char *ink = &canvas->ink[y * canvas->width + x];
            *ink = (unsigned char)MAX(*ink, cover);
        }
    rectangle_t *all = &canvas->inked;
    *all = (rectangle_t){MIN(all->left, box.left), MIN(all->top, box.top),
                         MAX(all->right, box.right), MAX(all->bottom, box.bottom)};
}

void canvas_paint(canvas_t *canvas, uint32_t colour, const rectangle_t *clip)
{
    rectangle_t inked = canvas->inked;
    clip = clip ? clip : &inked;
    for (int y = inked.top; y < inked.bottom; y++)
        for (int x = inked.left; x < inked.right; x++) {
            unsigned char *ink = &canvas->ink[y * canvas->width + x];
            if (*ink && x >= clip->left && x < clip->right && y >= clip->top && y < clip->bottom)
                blend(canvas, x, y, colour, *ink);
            *ink = 0;
        }
    canvas->inked = (rectangle_t){canvas->width, canvas->height, 0, 0};
}

static weir_status_t write_png(const canvas_t *canvas, FILE *file, const char *path)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    bool written = png_image_write_to_stdio(&image, file, 0, canvas->pixels, 0, NULL);
    return fclose(file) == 0 && written ? WEIR_OK : fail_errno("cannot write '%s'", path);
}

weir_status_t canvas_save(const canvas_t *canvas, const char *path)
{
    if (strcmp(path, "-") == 0)
        return write_png(canvas, stdout, "the standard output");
    path_t draft = path_of("%s.%d.draft", path, (int)getpid());
    FILE *file = fopen(draft.s, "we");
    if (!file)
        return fail_errno("cannot write '%s'", path);
    weir_status_t status = write_png(canvas, file, path);
    if (status == WEIR_OK && rename(draft.s, path) != 0)
        status = fail_errno("cannot write '%s'", path);
    if (status != WEIR_OK)
        unlink(draft.s);
    return status;
}
