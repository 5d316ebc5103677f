/* Small things that the whole layer uses. */
#ifndef WEIR_ADIOS1_CONFIG_SUPPORT_H
#define WEIR_ADIOS1_CONFIG_SUPPORT_H

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h> /* MIN and MAX */

#include <weir/array.h>

#include "adios_error.h"
#include "adios_types.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Inside the layer a function gives 0, or an ADIOS code with its message in weir_last_error(). */
#define fail(code, ...) (weir_fail(WEIR_INVALID, __VA_ARGS__), (int)(code))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried = (call);                                                                        \
        if (tried)                                                                                 \
            return tried;                                                                          \
    } while (0)

/* Ends the program if a small allocation has failed, which many ADIOS calls have no way to report.
 * Memory for the program's arrays does not go through this. */
void *must(void *allocation) __attribute__((returns_nonnull));
void *zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *copy_of(const void *data, size_t size) __attribute__((returns_nonnull));

/* These give text that the caller frees. NULL counts as empty. */
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) WEIR_PRINTF(1, 2) __attribute__((returns_nonnull));
char *text_trim(const char *text, size_t length) __attribute__((returns_nonnull));
/* With a backslash before each of `special`. */
char *text_escape(const char *text, const char *special) __attribute__((returns_nonnull));
/* Adds to *text, which may be NULL. */
void text_append(char **text, const char *format, ...) WEIR_PRINTF(2, 3);
bool is_blank(const char *text);
/* Reads all of `text` as a finite number, with a decimal point in every locale. */
bool parse_real(const char *text, double *value);

/* A growing array of pointers. All zeros is empty. */
typedef struct list {
    void **items;
    size_t count;
} list_t;

void *list_add(list_t *list, void *item);
void list_remove(list_t *list, const void *item);
/* `release`, unless NULL, is given each item. */
void list_free(list_t *list, void (*release)(void *item));
/* The trimmed parts of `text` between any of `separators`, less the empty ones. */
list_t list_split(const char *text, const char *separators);

/* A map from names to values, owning neither. All zeros is empty. */
typedef struct map {
    void *root;
} map_t;

void *map_find(const map_t *map, const char *name);
/* Failing that, the name with or without a slash in front. */
void *map_find_path(const map_t *map, const char *name);
/* False, changing nothing, if the name is there already. */
bool map_add(map_t *map, const char *name, void *value);
void map_free(map_t *map);

#endif
