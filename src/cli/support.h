/* Small things that every command uses. */
#ifndef WEIR_CLI_SUPPORT_H
#define WEIR_CLI_SUPPORT_H

#include <linux/limits.h>
#include <sys/param.h> /* MIN and MAX */

#include <weir/base.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Returns the status of `call` unless it is WEIR_OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried = (call);                                                              \
        if (tried != WEIR_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

/* Ends the program if a small allocation has failed. Bulk data goes through room_for(). */
void *must(void *allocation) __attribute__((returns_nonnull));

typedef struct library_path {
    char s[PATH_MAX];
} library_path_t;

/* The path of a file that is installed at `name`, from the folder of libweir. */
library_path_t beside_library(const char *name);

/* Seconds since some fixed moment. */
double seconds_now(void);

/* Raises the limit on descriptors to `wanted`, or as near as is allowed. It never lowers it. */
void allow_descriptors(uint64_t wanted);

/* Empties `buffer`, and makes its `data` hold at least `bytes`. */
weir_status_t room_for(weir_buffer_t *buffer, uint64_t bytes);

/* A map from names, which it copies, to values, which it does not own. All zeros is empty. */
typedef struct name_map {
    void *root;
} name_map_t;

void *name_map_find(const name_map_t *map, const char *name);
/* False, changing nothing, if the name is there already. */
bool name_map_add(name_map_t *map, const char *name, void *value);
void name_map_free(name_map_t *map);

#endif
