/* Writing filters for the overlay's streams; docs/overlay/filters.md is the guide. A filter library
 * is a shared object that exports weir_filter_plugin(), and imports no Weir symbol. */
#ifndef WEIR_FILTER_H
#define WEIR_FILTER_H

#include <weir/overlay.h>

#ifdef __cplusplus
extern "C" {
#endif

/* DATA_TOP puts out an array of these, greatest first. */
typedef struct weir_tree_top {
    weir_number_t value;
    weir_tree_id_t from;
} weir_tree_top_t;

/* A filter that follows a reducing one or a join runs at the root, whatever its kind. */
typedef enum weir_filter_kind {
    /* Runs on each buffer alone, once, at the first daemon that the buffer meets. */
    WEIR_FILTER_MAP = 1,
    /* Runs on a set at every daemon, where it also meets its own results from other daemons. */
    WEIR_FILTER_REDUCE = 2,
    /* Runs on a set, at the root only. */
    WEIR_FILTER_ROOT = 3
} weir_filter_kind_t;

/* A buffer, which lasts until run() returns. */
typedef struct weir_filter_input {
    weir_bytes_t data; /* aligned to 16 bytes */
    weir_tree_set_t from;
    uint64_t weight; /* how many of the members' buffers it stands for */
    uint32_t tag;
    bool is_partial; /* this filter made it, at another daemon */
} weir_filter_input_t;

/* One vertex of one stream's graph, at one daemon. One thread at a time calls into an instance, but
 * different instances may run at once. */
typedef struct weir_filter_instance weir_filter_instance_t;

struct weir_filter_instance {
    size_t size; /* of this struct, in the Weir that is running */
    void *state; /* the filter's own; NULL at first */
    bool is_upstream;
    bool at_root; /* during run(); upstream, results must then be in their final form */

    /* For run(): logs why inputs[index] is of no use. Later results do not stand for it. */
    void (*leave_out)(weir_filter_instance_t *instance, size_t index, const char *why);
    /* For run(): puts out a copy of the bytes, as the result of all the inputs that have not been
     * left out, if there are any. Fails with WEIR_FULL above WEIR_TREE_BUFFER_MAX. */
    weir_status_t (*emit)(weir_filter_instance_t *instance, uint32_t tag, const void *data,
                          size_t size);
    weir_status_t (*fail)(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);
};

typedef struct weir_filter {
    size_t size; /* sizeof(weir_filter_t) */
    /* Letters, digits and _, in any case; not beginning with SYNC_ or DATA_. */
    const char *name;
    weir_filter_kind_t kind;

    /* Gets what stands between the commas of NAME(a, b), until it returns. A failure refuses the
     * graph. If it is NULL, the filter takes no parameters. */
    weir_status_t (*open)(weir_filter_instance_t *instance, const char *const *parameters,
                          size_t count);
    /* There is at least one input. A failure is logged, and discards what this call put out. */
    weir_status_t (*run)(weir_filter_instance_t *instance, const weir_filter_input_t *inputs,
                         size_t count);
    /* Once, unless open() failed. May be NULL. */
    void (*close)(void *state);
} weir_filter_t;

/* A library's entry point: its filters, and then NULL. They last as long as the process. */
WEIR_API const weir_filter_t *const *weir_filter_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
