/* For one file of a test that weir_wrap_allocations() links: it decides which allocations fail. */
#ifndef WEIR_TESTS_ALLOCATIONS_H
#define WEIR_TESTS_ALLOCATIONS_H

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

static bool is_refused(void);

#define WRAP(function, parameters, arguments)                                                      \
    void *__real_##function parameters;                                                            \
    void *__wrap_##function parameters;                                                            \
    void *__wrap_##function parameters                                                             \
    {                                                                                              \
        if (!is_refused())                                                                         \
            return __real_##function arguments;                                                    \
        errno = ENOMEM;                                                                            \
        return NULL;                                                                               \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
WRAP(strdup, (const char *text), (text))

#endif
