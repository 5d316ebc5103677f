/* Workflows: reading a workflow.cfg, and running it. Link with -lweir-flow.
 * docs/workflows.md describes the file. */
#ifndef WEIR_FLOW_H
#define WEIR_FLOW_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What a file says ----
 *
 * Weir owns these structs and may add fields at their ends. They last until the workflow is freed.
 * A list of words ends with NULL, and is never NULL itself. */

typedef struct weir_span {
    uint64_t first, last; /* both are included */
} weir_span_t;

typedef struct weir_module {
    const char *name; /* which is its function's, unless it has its own */
    int line;
    int size; /* ranks */
    const char *const *command;

    /* A module with no command is a function: in the driver, or with `dynamic` in `library`. */
    const char *function;
    const char *const *arguments;
    const char *library; /* may be NULL */
    bool dynamic;
    bool tuple_server; /* it is the built-in ielTupleServer */
    size_t read_count, write_count;
    const weir_span_t *reads, *writes; /* of the shared boundary: sorted, and apart */

    const char *each_step; /* the place that it fires on, or NULL */
} weir_module_t;

typedef struct weir_module_group {
    const char *name;
    int line;
    const struct weir_module_set *set;
    uint64_t iterations;
    size_t module_count;
    const weir_module_t *const *modules; /* in order */
    size_t depend_count;
    const struct weir_module_group *const *depends; /* of this set or others */
} weir_module_group_t;

typedef struct weir_module_set {
    const char *name;
    int line;
    uint64_t runs;
    size_t group_count;
    const weir_module_group_t *const *groups;
} weir_module_set_t;

typedef struct weir_problem {
    int line;            /* 0 if it is of the whole file */
    const char *setting; /* such as "modules.[2].size", or "" */
    const char *text;
} weir_problem_t;

typedef struct weir_workflow {
    const char *path;
    const char *folder; /* absolute: where the file is, and its modules run */
    const char *name;   /* the file's, without its ending */
    const char *text;

    size_t problem_count; /* unless this is 0, what follows may be incomplete */
    const weir_problem_t *const *problems;

    uint64_t shared_bc_size; /* num_shared_bc. A range may end at it, so it has one element more */
    int tuple_servers;       /* tuple_space_size */
    const char *listen;      /* where its runner and its servers accept peers, or NULL */
    size_t module_count;
    const weir_module_t *const *modules;
    size_t set_count;
    const weir_module_set_t *const *sets;
    /* The first setting that only `weir run` can act on, such as a command or a sweep; or NULL. */
    const weir_problem_t *beyond_driver;
} weir_workflow_t;

typedef struct weir_workflow_options {
    size_t size;        /* sizeof(weir_workflow_options_t) */
    const char *text;   /* to use in place of the file's, which then need not exist */
    bool skip_programs; /* do not check that the programs and input files exist */
    unsigned cores;     /* in place of the file's `cores`, unless 0 */
} weir_workflow_options_t;

#define WEIR_WORKFLOW(...) WEIR_SIZED(weir_workflow_options_t, __VA_ARGS__)

/* Reads, checks and plans a workflow. `options` may be NULL.
 *
 * Fails with WEIR_INVALID if it has problems, of which the error gives the first as "PATH:LINE:
 * TEXT". *workflow then lists up to 50, and must be freed too. After other failures it is NULL. */
WEIR_API weir_status_t weir_workflow_read(weir_workflow_t **workflow, const char *path,
                                          const weir_workflow_options_t *options);
WEIR_API void weir_workflow_free(weir_workflow_t *workflow);

typedef enum weir_plan_format {
    WEIR_PLAN_TEXT = 0, /* every task, in an order in which they could run */
    WEIR_PLAN_DOT = 1,  /* the modules, and what joins them */
    WEIR_PLAN_JSON = 2  /* the same graph; docs/workflows.md has its form */
} weir_plan_format_t;

/* Appends the plan of a workflow that has no problems, without a zero byte. */
WEIR_API weir_status_t weir_workflow_plan(const weir_workflow_t *workflow,
                                          weir_plan_format_t format, weir_buffer_t *out);

/* ---- Running ---- */

/* Each run has a folder in this one, beside the workflow's file: NAME.1, NAME.2 and so on. */
#define WEIR_RUNS_FOLDER "weir-runs"

typedef struct weir_task_counts {
    uint64_t waiting, running, done, failed, skipped, stopped;
} weir_task_counts_t;

/* Valid until the callback returns. Weir may add fields at the end. */
typedef struct weir_run_status {
    const char *folder;
    double elapsed;
    weir_task_counts_t tasks;
    const weir_task_counts_t *const *modules; /* in the workflow's order */
} weir_run_status_t;

typedef struct weir_run_options {
    size_t size;         /* sizeof(weir_run_options_t) */
    bool resume;         /* go on with the workflow's last run, if it has one */
    const char *program; /* the weir command, which serves the pools; NULL: found on $PATH */

    /* Each may be NULL. `watch` is called ten times a second and at the end. If it gives false,
     * the run stops its tasks and fails with WEIR_CANCELLED. `tell` gets a line of news. */
    bool (*watch)(const weir_run_status_t *status, void *context);
    void (*tell)(const char *line, bool trouble, void *context);
    void *context;
} weir_run_options_t;

#define WEIR_RUN(...) WEIR_SIZED(weir_run_options_t, __VA_ARGS__)

/* Runs a workflow to its end. Its tasks outlive a caller that is killed, and `resume` finds them.
 *
 * Fails with WEIR_PEER_LOST if a task failed, WEIR_BUSY if the last run is still going, and
 * WEIR_INVALID if `resume` meets a file that has changed what was done. */
WEIR_API weir_status_t weir_workflow_run(const weir_workflow_t *workflow,
                                         const weir_run_options_t *options);

/* The folder of the workflow's last run, for the caller to free. Fails with WEIR_NOT_FOUND. */
WEIR_API weir_status_t weir_last_run(const char *workflow_path, char **folder);

/* WEIR_OK if a runner is at work on the run in `folder`, and WEIR_NOT_FOUND if none is. */
WEIR_API weir_status_t weir_run_check(const char *folder);

/* Stops a run's tasks and waits for their end, whether or not its runner lives. Fails with
 * WEIR_NOT_FOUND if nothing of it is running. */
WEIR_API weir_status_t weir_run_stop(const char *folder);

#ifdef __cplusplus
}
#endif

#endif
