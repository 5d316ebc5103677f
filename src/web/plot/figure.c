#include "web/plot/figure.h"

#include <float.h>

#include "web/plot/colours.h"

enum { FRAME = 0x6B7280, GRID = 0xE8EAEE, LINE = 0x1F62C4, BAND = 0xC9DCF7 };
enum { MOST_TICKS = 24 };

typedef struct scale {
    double low, high;
    double from, to; /* their places */
    int tick_count;
    double ticks[MOST_TICKS];
    char labels[MOST_TICKS][32];
    double label_width;
} scale_t;

typedef struct chart {
    double size; /* of the lettering */
    rectangle_t area;
    scale_t x, y;
} chart_t;

/* Halves, since the difference of two doubles may be too large for one. */
static double share_of(const scale_t *scale, double value)
{
    return (value / 2 - scale->low / 2) / (scale->high / 2 - scale->low / 2);
}

static double place_of(const scale_t *scale, double value)
{
    return scale->from + fmin(fmax(share_of(scale, value), -50), 50) * (scale->to - scale->from);
}

/* With ticks at round numbers, about `wanted` of them. */
static scale_t scale_of(double low, double high, double wanted, double size)
{
    if (!isfinite(low) || !isfinite(high))
        low = high = 0;
    double largest = fmax(fabs(low), fabs(high));
    if (high - low <= fmax(largest * 1e-13, 1e-300)) {
        double margin = largest > 1e-290 ? largest / 20 : 1;
        low = fmax(low - margin, -DBL_MAX);
        high = fmin(high + margin, DBL_MAX);
        largest = fmax(fabs(low), fabs(high));
    }
    scale_t scale = {.low = low, .high = high};
    wanted = fmin(fmax(wanted, 3), 12);
    double rough = high / wanted - low / wanted, power = pow(10, floor(log10(rough)));
    double step = power * (rough > 7 * power     ? 10
                           : rough > 3 * power   ? 5
                           : rough > 1.5 * power ? 2
                                                 : 1);
    int digits = (int)(floor(log10(largest)) - floor(log10(step))) + 1;
    double first = ceil(low / step - 1e-9);
    for (int i = 0; i < MOST_TICKS && (first + i) * step - high <= step * 1e-9; i++) {
        scale.ticks[i] = (first + i) * step + 0.0;
        snprintf(scale.labels[i], sizeof *scale.labels, "%.*g", MIN(MAX(digits, 6), 16),
                 scale.ticks[i]);
        scale.label_width = fmax(scale.label_width, text_width(scale.labels[i], size));
        scale.tick_count++;
    }
    return scale;
}

static void outline(canvas_t *canvas, rectangle_t a)
{
    canvas_fill(canvas, (rectangle_t){a.left - 1, a.top - 1, a.right + 1, a.top}, FRAME);
    canvas_fill(canvas, (rectangle_t){a.left - 1, a.bottom, a.right + 1, a.bottom + 1}, FRAME);
    canvas_fill(canvas, (rectangle_t){a.left - 1, a.top, a.left, a.bottom}, FRAME);
    canvas_fill(canvas, (rectangle_t){a.right, a.top, a.right + 1, a.bottom}, FRAME);
}

static double lettering_size(const canvas_t *canvas)
{
    return fmax(fmin(canvas->width / 72.0, canvas->height / 54.0), 7);
}

/* Draws all but the contents. `bounds` has the ends of x and then of y. */
static chart_t draw_chart(canvas_t *canvas, const figure_t *figure, const double *bounds,
                          double right_margin)
{
    double size = lettering_size(canvas);
    chart_t chart = {.size = size};
    rectangle_t *area = &chart.area;
    chart.y = scale_of(bounds[2], bounds[3], canvas->height / (8 * size), size);
    *area = (rectangle_t){(int)(4.5 * size + chart.y.label_width), (int)(4 * size),
                          (int)(canvas->width - right_margin), (int)(canvas->height - 5.5 * size)};
    area->right = MAX(area->right, area->left + 1);
    double width = area->right - area->left, height = area->bottom - area->top;
    chart.x = scale_of(bounds[0], bounds[1], width / (8 * size), size);
    if (chart.x.label_width > 4 * size)
        chart.x = scale_of(bounds[0], bounds[1], width / (2.2 * chart.x.label_width), size);
    chart.x.from = area->left, chart.x.to = area->right;
    chart.y.from = figure->y_points_down ? area->top : area->bottom;
    chart.y.to = figure->y_points_down ? area->bottom : area->top;

    for (int i = 0; i < chart.x.tick_count; i++) {
        int x = (int)place_of(&chart.x, chart.x.ticks[i]);
        canvas_fill(canvas, (rectangle_t){x, area->top, x + 1, area->bottom}, GRID);
        canvas_fill(canvas, (rectangle_t){x, area->bottom, x + 1, area->bottom + 5}, FRAME);
        canvas_text(canvas, x + 0.5, area->bottom + 1.5 * size, chart.x.labels[i],
                    (lettering_t){size, .anchor = 0.5});
    }
    for (int i = 0; i < chart.y.tick_count; i++) {
        int y = (int)place_of(&chart.y, chart.y.ticks[i]);
        canvas_fill(canvas, (rectangle_t){area->left, y, area->right, y + 1}, GRID);
        canvas_fill(canvas, (rectangle_t){area->left - 5, y, area->left, y + 1}, FRAME);
        canvas_text(canvas, area->left - size, y + 0.5, chart.y.labels[i],
                    (lettering_t){size, .anchor = 1});
    }
    outline(canvas, *area);
    canvas_text(canvas, area->left, 2 * size, figure->title,
                (lettering_t){1.2 * size, .room = canvas->width - area->left - size});
    canvas_text(canvas, area->left + width / 2, area->bottom + 3.7 * size, figure->x_label,
                (lettering_t){size, 0.5, false, width});
    canvas_text(canvas, 1.7 * size, area->top + height / 2, figure->y_label,
                (lettering_t){size, 0.5, true, height});
    return chart;
}

/* ---- Lines ---- */

static void draw_curve(canvas_t *canvas, const chart_t *chart, const figure_t *figure,
                       const double *values, double width, uint32_t colour)
{
    for (size_t i = 0; i < figure->columns; i++) {
        if (!isfinite(values[i]) || !isfinite(figure->x[i]))
            continue;
        size_t from = i > 0 && isfinite(values[i - 1]) && isfinite(figure->x[i - 1]) ? i - 1 : i;
        bool is_alone = from == i && (i + 1 == figure->columns || !isfinite(values[i + 1]));
        canvas_stroke(canvas, place_of(&chart->x, figure->x[from]),
                      place_of(&chart->y, values[from]), place_of(&chart->x, figure->x[i]),
                      place_of(&chart->y, values[i]), is_alone ? 3 * width : width);
    }
    canvas_paint(canvas, colour, &chart->area);
}

static void draw_band(canvas_t *canvas, const chart_t *chart, const figure_t *figure)
{
    const double *low = figure->low, *high = figure->high;
    for (size_t i = 1; i < figure->columns; i++) {
        double from = place_of(&chart->x, figure->x[i - 1]), to = place_of(&chart->x, figure->x[i]);
        if (!isfinite(low[i - 1] + low[i] + high[i - 1] + high[i] + figure->x[i - 1] +
                      figure->x[i]))
            continue;
        for (int x = (int)fmin(from, to); x <= (int)fmax(from, to); x++) {
            double t = fmin(fmax((x + 0.5 - from) / (to - from), 0), 1);
            double top = place_of(&chart->y, high[i - 1] * (1 - t) + high[i] * t);
            double bottom = place_of(&chart->y, low[i - 1] * (1 - t) + low[i] * t);
            canvas_fill(canvas,
                        (rectangle_t){x, MAX((int)top, chart->area.top),
                                      MIN(x + 1, chart->area.right),
                                      MIN((int)bottom + 1, chart->area.bottom)},
                        BAND);
        }
    }
    draw_curve(canvas, chart, figure, low, chart->size / 10, 0x7FA8E3);
    draw_curve(canvas, chart, figure, high, chart->size / 10, 0x7FA8E3);
}

static void draw_legend(canvas_t *canvas, const chart_t *chart)
{
    double size = chart->size, y = chart->area.bottom + 3.7 * size;
    double x = chart->area.right - text_width("min to max", size);
    canvas_text(canvas, x, y, "min to max", (lettering_t){.size = size});
    canvas_fill(canvas,
                (rectangle_t){(int)(x - 2 * size), (int)(y - size / 2), (int)(x - size / 2),
                              (int)(y + size / 2)},
                BAND);
    x -= 3 * size + text_width("mean", size);
    canvas_text(canvas, x, y, "mean", (lettering_t){.size = size});
    canvas_stroke(canvas, x - 2 * size, y, x - size / 2, y, size / 5.5);
    canvas_paint(canvas, LINE, NULL);
}

void figure_draw_line(canvas_t *canvas, const figure_t *figure)
{
    double margin = figure->max / 25 - figure->min / 25;
    double bounds[] = {NAN, NAN, figure->min - margin, figure->max + margin};
    for (size_t i = 0; i < figure->columns; i++) {
        bounds[0] = fmin(bounds[0], figure->x[i]);
        bounds[1] = fmax(bounds[1], figure->x[i]);
    }
    chart_t chart = draw_chart(canvas, figure, bounds, 3 * lettering_size(canvas));
    if (figure->low)
        draw_band(canvas, &chart, figure);
    draw_curve(canvas, &chart, figure, figure->values, chart.size / 5.5, LINE);
    if (figure->has_legend)
        draw_legend(canvas, &chart);
}

/* ---- Fields ---- */

/* Half a cell beyond the first and the last coordinate, which rise or fall throughout. */
static void cell_bounds(const double *centres, size_t count, double *bounds)
{
    double first = centres[0], last = centres[count - 1];
    first -= count > 1 ? (centres[1] - centres[0]) / 2 : 0.5;
    last += count > 1 ? (centres[count - 1] - centres[count - 2]) / 2 : 0.5;
    bounds[0] = fmin(first, last);
    bounds[1] = fmax(first, last);
}

/* The cell nearest to a pixel, looking from that of its neighbour. */
static size_t cell_at(const scale_t *scale, const double *centres, size_t count, int pixel,
                      size_t cell)
{
    double share = (pixel + 0.5 - scale->from) / (scale->to - scale->from);
    double value = scale->low + share * (scale->high - scale->low);
    while (cell + 1 < count && fabs(centres[cell + 1] - value) < fabs(centres[cell] - value))
        cell++;
    while (cell > 0 && fabs(centres[cell - 1] - value) < fabs(centres[cell] - value))
        cell--;
    return cell;
}

static void draw_colour_bar(canvas_t *canvas, const chart_t *chart, scale_t *scale, int map,
                            const char *label)
{
    double size = chart->size;
    rectangle_t bar = chart->area;
    bar.left = bar.right + (int)(1.5 * size);
    bar.right = bar.left + (int)(1.5 * size);
    scale->from = bar.bottom, scale->to = bar.top;
    for (int y = bar.top; y < bar.bottom; y++)
        canvas_fill(canvas, (rectangle_t){bar.left, y, bar.right, y + 1},
                    colour_of(map, (bar.bottom - y - 0.5) / (bar.bottom - bar.top)));
    outline(canvas, bar);
    for (int i = 0; i < scale->tick_count; i++) {
        int y = (int)place_of(scale, scale->ticks[i]);
        canvas_fill(canvas, (rectangle_t){bar.right, y, bar.right + 5, y + 1}, FRAME);
        canvas_text(canvas, bar.right + size, y + 0.5, scale->labels[i],
                    (lettering_t){.size = size});
    }
    canvas_text(canvas, canvas->width - 1.7 * size, (bar.top + bar.bottom) / 2.0, label,
                (lettering_t){size, 0.5, true, bar.bottom - bar.top});
}

void figure_draw_field(canvas_t *canvas, const figure_t *figure, int colour_map)
{
    double bounds[4], size = lettering_size(canvas);
    cell_bounds(figure->x, figure->columns, bounds);
    cell_bounds(figure->y, figure->rows, bounds + 2);
    scale_t shades = scale_of(figure->min, figure->max, canvas->height / (8 * size), size);
    chart_t chart = draw_chart(canvas, figure, bounds, 7.5 * size + shades.label_width);
    size_t row = 0, column = 0;
    for (int y = chart.area.top; y < chart.area.bottom; y++) {
        row = cell_at(&chart.y, figure->y, figure->rows, y, row);
        for (int x = chart.area.left; x < chart.area.right; x++) {
            column = cell_at(&chart.x, figure->x, figure->columns, x, column);
            double value = figure->values[row * figure->columns + column];
            canvas_fill(canvas, (rectangle_t){x, y, x + 1, y + 1},
                        colour_of(colour_map, share_of(&shades, value)));
        }
    }
    draw_colour_bar(canvas, &chart, &shades, colour_map, figure->value_label);
}
