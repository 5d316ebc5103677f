/* A few large buffers that an endpoint keeps. The C library would give their pages back to the
 * system after each long message, and faulting them in again costs more than the message does. */
#ifndef WEIR_NET_SPARE_H
#define WEIR_NET_SPARE_H

#include <weir/base.h>

enum { SPARE_LEAST = 128 << 10, SPARE_MOST = 8 << 20 };

/* One each for a message that is leaving, one that is arriving, and a reply. All zeros is none. */
typedef struct spares {
    weir_buffer_t buffers[3];
} spares_t;

void spares_swap_in(spares_t *spares, weir_buffer_t *buffer, size_t size);

/* For a buffer that is about to grow to `size`: moves it into a spare, if there is one that big. */
static inline void spares_offer(spares_t *spares, weir_buffer_t *buffer, size_t size)
{
    if (size >= SPARE_LEAST && size > buffer->capacity)
        spares_swap_in(spares, buffer, size);
}

/* In place of weir_buffer_free(). */
void spares_take_back(spares_t *spares, weir_buffer_t *buffer);

void spares_free(spares_t *spares);

#endif
