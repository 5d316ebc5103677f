/* Growing arrays, and memory that is freed all at once. */
#ifndef WEIR_BASE_MEMORY_H
#define WEIR_BASE_MEMORY_H

#include <sys/param.h> /* MIN and MAX */

#include <weir/base.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

static inline weir_bytes_t buffer_contents(const weir_buffer_t *buffer)
{
    return (weir_bytes_t){buffer->data, buffer->size};
}

static inline void buffer_append(weir_buffer_t *buffer, weir_bytes_t bytes)
{
    if (bytes.size > 0)
        weir_buffer_raw(buffer, bytes.data, bytes.size);
}

bool bytes_equal(weir_bytes_t a, weir_bytes_t b);

/* Makes room for `needed` items in the array that `*items` points to. False if out of memory. */
bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

static inline bool array_reserve(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    return needed <= *capacity || array_grow(items, capacity, needed, item_size);
}

/* A growing array; all zeros is an empty one, and free(items) frees it. */
#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_RESERVE(array, needed)                                                               \
    array_reserve(&(array).items, &(array).capacity, needed, sizeof(__typeof__(*(array).items)))

/* Appends an item. False if out of memory. */
#define ARRAY_PUSH(array, ...)                                                                     \
    (ARRAY_RESERVE(array, (array).count + 1) &&                                                    \
     ((array).items[(array).count++] = (__VA_ARGS__), true))

/* Declares `at` as the first position below `count` for which `is_before`, an expression in `at`,
 * is false, or else as `count`. Those for which it is true come first. */
#define BISECT(at, count, is_before)                                                               \
    size_t at = 0; /* NOLINT(bugprone-macro-parentheses) */                                        \
    for (size_t low_ = 0, high_ = (count); ((at) = low_ + (high_ - low_) / 2) < high_;)            \
    (void)((is_before) ? (low_ = (at) + 1) : (high_ = (at)))

/* Allocations that never move and are freed together. All zeros is an empty one. */
typedef struct scratch {
    struct scratch_chunk *chunks;
    size_t used; /* of the first chunk */
} scratch_t;

/* Unset memory, aligned to 16 bytes, or to 64 if `size` is a multiple of 64. NULL if out of memory.
 */
void *scratch_take(scratch_t *scratch, size_t size);
void *scratch_copy(scratch_t *scratch, const void *data, size_t size);
char *scratch_text(scratch_t *scratch, const char *text);

/* Frees everything taken, but keeps as much memory as was in use, so that the same work done again
 * allocates and faults nothing. */
void scratch_reset(scratch_t *scratch);
void scratch_free(scratch_t *scratch);

#endif
