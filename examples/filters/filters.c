/* A library of two filters for the overlay. Build it with
 *
 *     cc -shared -fPIC $(pkg-config --cflags weir) filters.c -o filters.so -lm
 *
 * name it in a domain's `filters`, and give a stream of doubles this graph:
 *
 *     digraph { SRC -> SYNC_WAVE -> kelvin -> norm -> SNK;
 *               kelvin [filter="SHIFT(273.15)"]; norm [filter="NORM"] }
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <weir/filter.h>

/* ---- SHIFT(offset) adds to every number. Each buffer goes through it once. ---- */

static weir_status_t shift_open(weir_filter_instance_t *self, const char *const *parameters,
                                size_t count)
{
    char *end = NULL;
    double offset = count == 1 ? strtod(parameters[0], &end) : 0;
    if (!end || end == parameters[0] || *end)
        return self->fail(WEIR_INVALID, "expected one number, as in SHIFT(273.15)");
    if (!(self->state = malloc(sizeof offset)))
        return self->fail(WEIR_NO_MEMORY, "out of memory");
    memcpy(self->state, &offset, sizeof offset);
    return WEIR_OK;
}

static weir_status_t shift_run(weir_filter_instance_t *self, const weir_filter_input_t *input,
                               size_t count)
{
    (void)count; /* always 1 */
    size_t size = input->data.size;
    if (size == 0 || size % sizeof(double) != 0)
        return self->fail(WEIR_INVALID, "%zu bytes are not an array of doubles", size);
    double *shifted = malloc(size);
    if (!shifted)
        return self->fail(WEIR_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < size / sizeof(double); i++)
        shifted[i] = ((const double *)input->data.data)[i] + *(const double *)self->state;
    weir_status_t status = self->emit(self, input->tag, shifted, size);
    free(shifted);
    return status;
}

/* ---- NORM gives the Euclidean norm of all the numbers. Below the root, it is their sum of
 * squares.
 * ---- */

static weir_status_t norm_run(weir_filter_instance_t *self, const weir_filter_input_t *inputs,
                              size_t count)
{
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double *values = inputs[i].data.data;
        if (inputs[i].data.size % sizeof(double) != 0) {
            self->leave_out(self, i, "it is not an array of doubles");
            continue;
        }
        for (size_t j = 0; j < inputs[i].data.size / sizeof(double); j++)
            squares += inputs[i].is_partial ? values[j] : values[j] * values[j];
    }
    double result = self->at_root ? sqrt(squares) : squares;
    return self->emit(self, inputs[0].tag, &result, sizeof result);
}

const weir_filter_t *const *weir_filter_plugin(void)
{
    static const weir_filter_t shift = {
        .size = sizeof shift,
        .name = "SHIFT",
        .kind = WEIR_FILTER_MAP,
        .open = shift_open,
        .run = shift_run,
        .close = free,
    };
    static const weir_filter_t norm = {
        .size = sizeof norm,
        .name = "NORM",
        .kind = WEIR_FILTER_REDUCE,
        .run = norm_run,
    };
    static const weir_filter_t *const filters[] = {&shift, &norm, NULL};
    return filters;
}
