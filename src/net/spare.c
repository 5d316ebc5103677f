#include "net/spare.h"

#include "base/support.h"

void spares_swap_in(spares_t *spares, weir_buffer_t *buffer, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(spares->buffers) && !buffer->failed; i++) {
        weir_buffer_t spare = spares->buffers[i];
        if (spare.capacity < size)
            continue;
        spares->buffers[i] = (weir_buffer_t){0};
        weir_buffer_raw(&spare, buffer->data, buffer->size);
        spares_take_back(spares, buffer);
        *buffer = spare;
        return;
    }
}

void spares_take_back(spares_t *spares, weir_buffer_t *buffer)
{
    if (buffer->capacity >= SPARE_LEAST && buffer->capacity <= SPARE_MOST) {
        weir_buffer_clear(buffer);
        /* Each place keeps the larger, so the smallest of them all is the one that goes. */
        for (size_t i = 0; i < COUNT_OF(spares->buffers); i++) {
            weir_buffer_t held = spares->buffers[i];
            if (held.capacity < buffer->capacity) {
                spares->buffers[i] = *buffer;
                *buffer = held;
            }
        }
    }
    weir_buffer_free(buffer);
}

void spares_free(spares_t *spares)
{
    for (size_t i = 0; i < COUNT_OF(spares->buffers); i++)
        weir_buffer_free(&spares->buffers[i]);
}
