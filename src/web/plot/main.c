/* The program behind `weir plot`. web/handover.h says how it gets its arguments. */
#include "web/data/sample.h"
#include "web/data/series.h"
#include "web/handover.h"
#include "web/plot/colours.h"
#include "web/plot/figure.h"

#define STREAM_PATIENCE 60.0 /* seconds */

enum { LEAST_SIDE = 160, LARGEST_SIDE = 8192, LARGEST_FIELD = 1440, EXIT_USAGE = 2 };

typedef struct job {
    char **words;
    uint64_t step, block, width, height;
    double min, max; /* NaN: by the data */
    int colour_map;
    quantity_t quantity;
    canvas_t canvas;
} job_t;

static const char *word(const job_t *job, const char *name)
{
    return handed_value(job->words, name);
}

static weir_status_t open_location(void *context, const char *name, source_t **source)
{
    (void)context;
    TRY(source_open(source, name, name, NULL));
    (*source)->patience = STREAM_PATIENCE;
    return WEIR_OK;
}

static void close_location(source_t *source, bool sound)
{
    (void)sound;
    source_close(source);
}

static weir_status_t read_option(const job_t *job, weir_option_t option, void *field)
{
    const char *text = word(job, option.key);
    if (!text || weir_option_parse(&option, text, field) == WEIR_OK)
        return WEIR_OK;
    return fail(WEIR_INVALID, "--%s", weir_last_error());
}

static weir_status_t read_limit(const job_t *job, const char *name, double *limit)
{
    const char *text = word(job, name);
    char *end;
    *limit = text ? strtod(text, &end) : NAN;
    return text && (end == text || *end || !isfinite(*limit))
               ? fail(WEIR_INVALID, "--%s takes a number, not '%s'", name, text)
               : WEIR_OK;
}

static weir_status_t read_options(job_t *job)
{
    TRY(read_option(job, (weir_option_t){"step", .kind = WEIR_OPTION_COUNT}, &job->step));
    TRY(read_option(job, (weir_option_t){"block", .kind = WEIR_OPTION_COUNT}, &job->block));
    TRY(read_option(job, (weir_option_t){"colormap", WEIR_OPTION_CHOICE, .choices = COLOUR_MAPS},
                    &job->colour_map));
    TRY(read_limit(job, "min", &job->min));
    TRY(read_limit(job, "max", &job->max));
    if (job->min >= job->max)
        return fail(WEIR_INVALID, "--min must be below --max");
    const char *size = word(job, "pixels");
    if (size &&
        !(take_count(&size, &job->width) && ascii_lower(*size++) == 'x' &&
          take_count(&size, &job->height) && !*size && MIN(job->width, job->height) >= LEAST_SIDE &&
          MAX(job->width, job->height) <= LARGEST_SIDE))
        return fail(WEIR_INVALID, "--pixels is WIDTHxHEIGHT, each from %d to %d", LEAST_SIDE,
                    LARGEST_SIDE);
    const char *output = word(job, "output");
    if (!output || !(is_among(ending_of(output), "png") || strcmp(output, "-") == 0))
        return fail(WEIR_INVALID, "name the image with -o FILE.png, or -o - for standard output");
    if (word(job, "series") && word(job, "select"))
        return fail(WEIR_INVALID, "a series is of the whole variable, and takes no --select");
    return WEIR_OK;
}

static path_t label_of(const char *name, const char *units)
{
    return units && *units ? path_of("%.300s (%.300s)", name, units) : path_of("%.300s", name);
}

static path_t value_label(const quantity_t *quantity)
{
    return label_of(quantity->name, variable_text(quantity_variable(quantity), "units"));
}

static void draw(job_t *job, figure_t *figure)
{
    figure->title = word(job, "title") ? word(job, "title") : figure->title;
    figure->min = isnan(job->min) ? fmin(figure->min, job->max) : job->min;
    figure->max = isnan(job->max) ? fmax(figure->max, job->min) : job->max;
    if (figure->y && job->colour_map == MAP_BLUE_RED && isnan(job->min) && isnan(job->max) &&
        figure->min < 0 && figure->max > 0) {
        figure->max = fmax(figure->max, -figure->min);
        figure->min = -figure->max;
    }
    if (figure->y)
        figure_draw_field(&job->canvas, figure, job->colour_map);
    else
        figure_draw_line(&job->canvas, figure);
}

static void draw_series(job_t *job, const series_table_t *table)
{
    const quantity_t *quantity = &job->quantity;
    double *const *columns = table->columns;
    figure_t figure = {.min = NAN, .max = NAN, .columns = table->count};
    bool has_times = true;
    for (size_t i = 0; i < table->count; i++) {
        has_times &= !isnan(columns[SERIES_TIME][i]);
        figure.has_legend |= columns[SERIES_MIN][i] < columns[SERIES_MAX][i];
        for (int c = SERIES_MIN; c <= SERIES_MAX; c++) {
            figure.min = isfinite(columns[c][i]) ? fmin(figure.min, columns[c][i]) : figure.min;
            figure.max = isfinite(columns[c][i]) ? fmax(figure.max, columns[c][i]) : figure.max;
        }
    }
    axis_t steps = has_times ? axis_of_steps(quantity->sources[0]) : (axis_t){.name = "step"};
    path_t x_label = label_of(steps.name, steps.units), y_label = value_label(quantity);
    path_t title = path_of("%.300s in %.300s", quantity->name, quantity->sources[0]->name);
    figure.title = title.s, figure.x_label = x_label.s, figure.y_label = y_label.s;
    figure.x = columns[has_times ? SERIES_TIME : SERIES_STEP];
    figure.values = columns[SERIES_MEAN];
    figure.low = figure.has_legend ? columns[SERIES_MIN] : NULL;
    figure.high = columns[SERIES_MAX];
    draw(job, &figure);
}

/* Up to the step that was asked for. */
static weir_status_t plot_series(job_t *job)
{
    uint64_t end = job->quantity.step + 1;
    series_t series = {0};
    series_table_t table = {0};
    weir_status_t status = series_extend(&series, &job->quantity, end, INFINITY);
    if (status == WEIR_OK)
        status = series_reduce(&series, (steps_t){0, end}, job->width, &table);
    if (status == WEIR_OK)
        draw_series(job, &table);
    series_table_free(&table);
    free(series.points.items);
    return status;
}

static weir_status_t put_title(const quantity_t *quantity, const region_t *region,
                               weir_buffer_t *title)
{
    const char *long_name = variable_text(quantity_variable(quantity), "long_name");
    buffer_print(title, "%s, step %" PRIu64, long_name ? long_name : quantity->name,
                 quantity->step);
    if (!isnan(quantity->time))
        buffer_print(title, ", %s = %g", axis_of_steps(quantity->sources[0]).name, quantity->time);
    for (int d = 0; d < quantity->ndim; d++) {
        if (d == region->kept[0] || d == region->kept[region->kept_count - 1])
            continue;
        axis_t axis = axis_of(quantity, d);
        double place;
        TRY(axis_read(&axis, region->box.start[d], 1, 1, &place));
        buffer_print(title, ", %s = %g", axis.name, place);
    }
    return weir_buffer_status(title);
}

/* A field's cells cannot be laid out by coordinates that turn back, so those give way to indices.
 */
static void put_in_order(sample_t *sample, int k)
{
    const region_t *region = &sample->region;
    int d = region->kept[k];
    double *places = sample->coordinates[k];
    bool rises = isfinite(places[0]), falls = rises;
    for (size_t i = 1; i < region->box.count[d]; i++) {
        rises &= places[i] > places[i - 1] && isfinite(places[i]);
        falls &= places[i] < places[i - 1] && isfinite(places[i]);
    }
    if (rises || falls)
        return;
    sample->axes[k] = (axis_t){.name = sample->axes[k].name, .units = "index", .spacing = 1};
    (void)axis_read(&sample->axes[k], region->box.start[d], region->stride[d], region->box.count[d],
                    places);
}

static void draw_sample(job_t *job, sample_t *sample, const char *title)
{
    const region_t *region = &sample->region;
    int last = region->kept_count - 1;
    for (int k = 0; last > 0 && k <= last; k++)
        put_in_order(sample, k);
    path_t values = value_label(&job->quantity);
    path_t x_label = label_of(sample->axes[last].name, sample->axes[last].units);
    path_t y_label = last ? label_of(sample->axes[0].name, sample->axes[0].units) : values;
    figure_t figure = {title,
                       x_label.s,
                       y_label.s,
                       values.s,
                       sample->min,
                       sample->max,
                       .columns = region->box.count[region->kept[last]],
                       .rows = region->box.count[region->kept[0]],
                       .x = sample->coordinates[last],
                       .y = last ? sample->coordinates[0] : NULL,
                       .values = sample->values,
                       .low = sample->low,
                       .high = sample->high};
    const char *positive = variable_text(sample->axes[0].positions, "positive");
    figure.y_points_down = last > 0 && positive && is_among(positive, "down");
    draw(job, &figure);
}

static weir_status_t plot_step(job_t *job)
{
    quantity_t *quantity = &job->quantity;
    region_t region;
    TRY(region_parse(&region, quantity->ndim, quantity->shape, word(job, "select"), 2));
    if (region.kept_count < 1 || region.kept_count > 2)
        return fail(WEIR_INVALID, "--select must keep one or two dimensions, as in 5,:,:");
    if (region_volume(&region) == 0)
        return fail(WEIR_INVALID, "there are no elements to plot");
    uint64_t field[] = {MIN(job->height, LARGEST_FIELD), MIN(job->width, LARGEST_FIELD)};
    sample_t sample;
    weir_buffer_t title = {0};
    weir_status_t status =
        sample_take(&sample, quantity, &region, region.kept_count > 1 ? field : &job->width, false);
    if (status == WEIR_OK)
        status = put_title(quantity, &region, &title);
    if (status == WEIR_OK)
        draw_sample(job, &sample, (char *)title.data);
    weir_buffer_free(&title);
    sample_free(&sample);
    return status;
}

/* An observer may miss the step that it waits for. */
static weir_status_t enter(job_t *job)
{
    quantity_t *quantity = &job->quantity;
    source_t *source = quantity->sources[0];
    if (!source->is_stream && word(job, "series"))
        return quantity_enter_last(quantity, job->step, UINT64_MAX);
    if (!source->is_stream || job->step == NEWEST_STEP)
        return quantity_enter(quantity, job->step);
    while (quantity->steps.first < job->step) {
        TRY(weir_next_step(source->reader, WEIR_FOREVER));
        quantity->steps.first = weir_current_step(source->reader)->index;
        quantity->steps.end = quantity->steps.first + 1;
    }
    if (quantity->steps.first > job->step)
        return fail(WEIR_NOT_FOUND, "%s has passed step %" PRIu64 "; it is at %" PRIu64,
                    source->name, job->step, quantity->steps.first);
    return quantity_enter(quantity, job->step);
}

/* What is no variable's name is an expression. */
static weir_status_t open_quantity(job_t *job)
{
    static const opener_t opener = {.open = open_location, .close = close_location};
    subject_t subject = {word(job, "0"), .var = word(job, "1"), .block = job->block};
    TRY(quantity_open(&job->quantity, &opener, &subject));
    weir_status_t status = enter(job);
    if (status != WEIR_NOT_FOUND || !strpbrk(subject.var, "+-*/%^()<>=!&|:\"'` "))
        return status;
    quantity_close(&job->quantity, status);
    subject.expr = subject.var;
    subject.var = NULL;
    TRY(quantity_open(&job->quantity, &opener, &subject));
    return enter(job);
}

static weir_status_t plot(job_t *job)
{
    TRY(open_quantity(job));
    TRY(canvas_open(&job->canvas, (int)job->width, (int)job->height));
    TRY(word(job, "series") || job->quantity.ndim == 0 ? plot_series(job) : plot_step(job));
    return canvas_save(&job->canvas, word(job, "output"));
}

int main(int argc, char **argv)
{
    job_t job = {argv + 1, .step = NEWEST_STEP, .width = 800, .height = 600};
    if (argc < 3 || !word(&job, "0") || !word(&job, "1"))
        return handed_exit(fail(WEIR_INVALID, "run this as `weir plot`"), EXIT_USAGE);
    if (read_options(&job) != WEIR_OK)
        return handed_exit(WEIR_INVALID, EXIT_USAGE);
    int exit_status = handed_exit(plot(&job), EXIT_FAILURE);
    quantity_close(&job.quantity, WEIR_OK);
    canvas_close(&job.canvas);
    return exit_status;
}
