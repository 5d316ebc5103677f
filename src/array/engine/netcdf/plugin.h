/* What the parts of the NetCDF engine share. docs/netcdf.md gives the mapping. */
#ifndef WEIR_NETCDF_PLUGIN_H
#define WEIR_NETCDF_PLUGIN_H

#include <netcdf.h>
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

typedef struct settings {
    int mode;
    int sync;
    int deflate;
    int skip_unsupported;
} settings_t;

extern const weir_host_t *host;
extern const weir_engine_writer_t netcdf_writer;
extern const weir_engine_reader_t netcdf_reader;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried_ = (call);                                                             \
        if (tried_ != WEIR_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

#define fail(status, ...) (host->fail(status, __VA_ARGS__), status)
#define fail_memory() fail(WEIR_NO_MEMORY, "out of memory")

/* Turns a result of libnetcdf, or an errno, into a status, with "ACTION 'NAME': " before its text.
 */
weir_status_t failure_of(int code, const char *action, const char *name);

static inline weir_status_t check(int code, const char *action, const char *name)
{
    if (code == NC_NOERR)
        return WEIR_OK;
    weir_status_t status = failure_of(code, action, name);
    return status == WEIR_OK ? WEIR_IO : status;
}

/* libnetcdf is not thread-safe, so every call into it is made between these two. library_leave()
 * returns `status`. */
void library_enter(void);
weir_status_t library_leave(weir_status_t status);

/* A path to the open file. libnetcdf is given no other kind: it would fetch a name that looks like
 * a URL, and it rewrites backslashes. */
typedef struct descriptor_path {
    char s[32];
} descriptor_path_t;
descriptor_path_t descriptor_path(int fd);

/* Whether the file bears the lock that HDF5 takes to write, where the file system has locks. */
bool is_being_written(int fd);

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

#endif
