/* What the engines for NetCDF, HDF5 and ADIOS2 share. Each keeps its steps through a library
 * that only rank 0 writes with. format.h lists what such an engine adds. */
#ifndef WEIR_KIT_H
#define WEIR_KIT_H

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <weir/engine.h>

/* A global attribute that counts the committed steps, until the writer closes. */
#define UNCLOSED_MARK "weir_committed_steps"
/* The variable that holds the steps' times, where the step axis's own variable does not. */
#define STEP_TIME "step_time"
#define FILL_VALUE "_FillValue"
#define MISSING_VALUE "missing_value"

extern const weir_host_t *host;
extern const weir_engine_writer_t kit_writer;
extern const weir_engine_reader_t kit_reader;

/* For weir_engine_plugin(): gives `engine`, or NULL if the host is too old. */
const weir_engine_t *kit_start(const weir_host_t *given, const weir_engine_t *engine);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried_ = (call);                                                             \
        if (tried_ != WEIR_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

#define fail(status, ...) (host->fail(status, __VA_ARGS__), status)
#define fail_memory() fail(WEIR_NO_MEMORY, "out of memory")

weir_status_t status_of_errno(int code);

/* Turns an errno, or 0, into a status, with "ACTION 'NAME': " before its text. */
weir_status_t check_errno(int code, const char *action, const char *name);

/* Fails with WEIR_UNSUPPORTED, or only warns if the user asked to `skip` such things. */
weir_status_t cannot_hold(const char *path, bool skip, bool quiet, const char *what,
                          const char *name, const char *reason);

/* As asprintf(), but leaves NULL after a failure. */
weir_status_t print_text(char **text, const char *format, ...) WEIR_PRINTF(2, 3);

/* The elements of a box, or SIZE_MAX if they are more. */
size_t volume_of(int ndim, const uint64_t *count);

/* A path to the open file. libnetcdf is given no other kind: it would fetch a name that looks like
 * a URL, and it rewrites backslashes. */
typedef struct descriptor_path {
    char s[32];
} descriptor_path_t;
descriptor_path_t descriptor_path(int fd);

/* Whether the file bears the lock that HDF5 takes to write, where the file system has locks. */
bool is_being_written(int fd);

double seconds_now(void);

/* Sleeps between two looks for a step. Once `timeout` has passed, fails with WEIR_TIMEOUT and the
 * last error as its reason. */
weir_status_t pause_for_step(double since, double timeout);

/* Passes on the status of a look at a whole file. A caller may go on after WEIR_CORRUPT, and here
 * there is no later step to go on to, so the second time in a row that becomes WEIR_IO. */
weir_status_t damage_once(weir_status_t status, bool *found_damaged);

/* Fails with WEIR_NOT_FOUND unless `step` is among so many. */
weir_status_t check_step(uint64_t step, uint64_t steps);

/* A growing array of structs that each start with a name that they own. All zeros is an empty one.
 */
#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type **items; /* NOLINT(bugprone-macro-parentheses) */                                     \
        size_t count;                                                                              \
    }

/* Appends a new item of all zeros and returns it, or NULL if out of memory. */
#define LIST_ADD(list) list_add((void *)&(list).items, &(list).count, sizeof **(list).items)
void *list_add(void *items, size_t *count, size_t item_size);

/* Frees the items from `keep` on, and their names. */
#define LIST_CUT(list, keep) list_cut((void *)(list).items, &(list).count, keep)
#define LIST_FREE(list) (LIST_CUT(list, 0), free((void *)(list).items))
void list_cut(void *items, size_t *count, size_t keep);

/* For tsearch() and tdestroy() on a list's items. */
int compare_names(const void *a, const void *b);
void leave_alone(void *item);

/* The item of that name in such a tree, or NULL. */
void *find_named(void *const *tree, const char *name);

/* Gives an item, which is NULL if memory ran out, a copy of `name`, and adds it to a tree. */
weir_status_t name_item(void **tree, char **item, const char *name);

/* Memory that only grows. All zeros is an empty one, and free(data) frees it. */
typedef struct parcel {
    unsigned char *data;
    size_t size, capacity;
} parcel_t;

weir_status_t parcel_reserve(parcel_t *parcel, size_t capacity);

#endif
