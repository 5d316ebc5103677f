/* What the store's clients and servers share besides their protocol. */
#ifndef WEIR_STORE_COMMON_H
#define WEIR_STORE_COMMON_H

#include <stdlib.h>
#include <sys/queue.h>

#include <weir/store.h>

#include "base/support.h"

static inline void store_unlock(weir_endpoint_t *const *endpoint)
{
    weir_endpoint_unlock(*endpoint);
}

/* Holds the endpoint's lock until the end of the enclosing block. */
#define HOLDING(endpoint)                                                                          \
    __attribute__((cleanup(store_unlock), unused)) weir_endpoint_t *const held_ =                  \
        (weir_endpoint_lock(endpoint), (endpoint))

/* Visits each item of a TAILQ. The body may remove the item it is given, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TAILQ_EACH(item, head, field)                                                              \
    for (__typeof__(&*TAILQ_FIRST(head)) item = TAILQ_FIRST(head), next_;                          \
         (item) && (next_ = TAILQ_NEXT(item, field), true); (item) = next_)
/* NOLINTEND(bugprone-macro-parentheses) */

/* As memcpy(), but `from` may be NULL when there is nothing to copy. Returns the end of the copy.
 */
static inline void *append_bytes(void *to, weir_bytes_t from)
{
    /* NOLINTNEXTLINE(*.NonNullParamChecker) */
    return from.size > 0 ? mempcpy(to, from.data, from.size) : to;
}

static inline int compare_names(weir_bytes_t a, weir_bytes_t b)
{
    size_t common = MIN(a.size, b.size);
    int order = common > 0 ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool has_prefix(weir_bytes_t name, weir_bytes_t prefix)
{
    return name.size >= prefix.size &&
           (prefix.size == 0 || memcmp(name.data, prefix.data, prefix.size) == 0);
}

/* Pads a buffer with zeros to a multiple of 8 bytes. */
static inline void buffer_align(weir_buffer_t *buffer)
{
    if (buffer->size % 8 != 0)
        weir_buffer_raw(buffer, &(uint64_t){0}, 8 - buffer->size % 8);
}

/* As weir_buffer_extend(), with no call while there is room. */
static inline void *buffer_take(weir_buffer_t *buffer, size_t size)
{
    if (buffer->failed || size >= buffer->capacity - buffer->size)
        return weir_buffer_extend(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

/* Empties a buffer, keeping its memory unless that is much. */
static inline void buffer_recycle(weir_buffer_t *buffer)
{
    if (buffer->capacity > 256 * KIB || buffer->failed)
        weir_buffer_free(buffer);
    buffer->size = 0;
}

/* Copies a value with the stores that suit its size. */
void copy_value(void *to, const void *from, size_t size);

uint64_t hash_name(weir_bytes_t name, uint64_t seed);

/* "'row'" or "'row', 'column'", shortened, with a ? for each control character. */
short_text_t key_text(weir_key_t key);

/* A random number that is not 0. */
weir_status_t random_identity(uint64_t *identity);

/* `budget`, or for 0 half the node's memory. Fails if it is too small to be of use. */
weir_status_t choose_budget(uint64_t *budget);

#endif
