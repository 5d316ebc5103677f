/* A workflow: what its file says, and the graph of tasks that this unrolls into. */
#ifndef WEIR_FLOW_PLAN_MODEL_H
#define WEIR_FLOW_PLAN_MODEL_H

#include <setjmp.h>

#include <weir/expression.h>
#include <weir/flow.h>

#include "base/support.h"

enum { TASKS_MAX = 1000000, PROBLEMS_MAX = 50, POOLS_MAX = 64, NO_TASK = INT32_MAX };

#define TUPLE_SERVER "ielTupleServer"
#define TUPLE_POOL "/tuples"
#define USUAL_DRIVER "driver"

/* A list that has its final length. */
#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
    }

/* ---- The file ---- */

typedef struct pair {
    const char *name; /* NULL for an item of a plain list */
    const char *value;
    int line;
} pair_t;

typedef LIST_OF(pair_t) pairs_t;

typedef struct parameter {
    const char *name;
    uint64_t count;
    const char *const *values; /* or NULL for a range */
    double from, by;
} parameter_t;

typedef struct sweep {
    LIST_OF(parameter_t) parameters; /* the last varies fastest */
    uint64_t points;
} sweep_t;

typedef struct condition {
    const char *text;
    weir_expression_t *expression;
    int line;
} condition_t;

typedef struct rule {
    const condition_t *when;
    pairs_t switches, steering;
} rule_t;

typedef enum policy { POLICY_STOP, POLICY_ABORT, POLICY_IGNORE } policy_t;

/* What `defaults` can set too. */
typedef struct manner {
    const char *launcher, *host, *folder; /* each may be NULL */
    const char *const *launcher_command;
    pairs_t environment;
    int cores, retries;
    double retry_delay, time_limit;
    policy_t on_failure;
    bool tunnel; /* if it goes by ssh */
} manner_t;

typedef struct module {
    weir_module_t public;
    uint32_t index;
    int writes_line;
    pair_t program; /* the word that names its program, library or driver */
    const manner_t *manner;
    pairs_t inputs, outputs, depends;
    const pair_t *each_step;
    const sweep_t *sweep;
    const condition_t *when;
    LIST_OF(rule_t) rules;
    int parallel; /* firings at once */
    bool rejoin;
    bool shares_pool;     /* for keys, so that it may wait for another module */
    uint64_t fingerprint; /* of what decides its results, and its tasks' names */

    uint32_t mentions; /* in the groups' orders */
    uint32_t tasks;
    uint32_t end;             /* the joint that follows all its tasks, if anything depends on it */
    struct module *neighbour; /* the one that stands for all that share boundaries, or NULL */
    uint32_t neighbours;      /* of that one: how many they are, with itself */
} module_t;

/* What sets and groups have in common. */
typedef struct loop {
    const char *path; /* of its setting, or NULL if the file has no `workflow` */
    const sweep_t *sweep;
    const condition_t *when, *until;
    pairs_t depends;
    size_t awaited; /* of a set: its groups' `depends` begin with so many that are the set's */
    uint32_t end;   /* of a group: the joint that follows all its rounds */
} loop_t;

typedef struct module_set {
    weir_module_set_t public;
    loop_t loop;
} set_t;

typedef struct module_group {
    weir_module_group_t public;
    loop_t loop;
    uint32_t first, last; /* its joints in the run that is being unrolled */
} module_group_t;

typedef struct pool_plan {
    const char *path, *memory, *persist; /* the last two may be NULL */
    int servers, replicas;
    LIST_OF(const char *) hosts; /* that take the servers in turn; none: the runner's */
} pool_plan_t;

typedef enum hook_event { ON_START, ON_RETRY, ON_FAILURE, ON_RULE, ON_END } hook_event_t;
#define HOOK_EVENTS "start|retry|failure|rule|end"

typedef struct hook {
    unsigned events; /* a bit each */
    const char *const *command;
    int line;
} hook_t;

/* ---- The graph ---- */

typedef enum scope_kind { SCOPE_POINT, SCOPE_RUN, SCOPE_ITERATION } scope_kind_t;

/* One point of a sweep, or one round of a loop. A set or group that sweeps nothing has a point too,
 * if it has a condition that could close it. */
typedef struct scope {
    const struct scope *outer;
    const sweep_t *sweep;
    uint32_t id, number;
    uint8_t kind;
    bool named;     /* it is one of several, so tasks' names show it */
    bool of_module; /* a point of a module's own sweep */
} scope_t;

typedef enum medium { MEDIUM_FILE, MEDIUM_STREAM, MEDIUM_POOL, MEDIUM_BOUNDARY } medium_t;

/* Somewhere that tasks write or read. */
typedef struct place {
    const char *key; /* a digit for the medium, and then the path */
    uint32_t id;
    uint32_t first_use, last_use;
} place_t;

/* A use keeps the last two as ROLE_WRITE and ROLE_READ, and is then incidental. */
typedef enum role {
    ROLE_WRITE,
    ROLE_READ,
    ROLE_OBSERVE,
    ROLE_FIRE,
    ROLE_SWITCH,
    ROLE_EXECUTE
} role_t;

typedef struct use {
    const place_t *place;
    const pair_t *port;
    uint32_t task;
    uint32_t next;   /* of this place, or NO_TASK */
    int32_t readers; /* of a stream that it writes, within the workflow; -1 if nothing is wired */
    uint8_t role;
    bool is_incidental; /* a rule may switch to the place, or it is the program */
} use_t;

typedef enum task_kind {
    TASK_MODULE,
    TASK_TRIGGER, /* stands for all its firings. The joint before it lets them begin */
    TASK_JOINT,
    TASK_WHEN, /* closes its scope unless the condition holds */
    TASK_UNTIL /* closes the scope around its own if it does */
} task_kind_t;

typedef struct task {
    union {
        const module_t *module;
        const loop_t *loop; /* of a condition */
    };
    const module_group_t *group;
    const scope_t *scope;
    uint32_t gang;      /* the first of the tasks that start with it, which may be itself */
    uint32_t next;      /* in the gang, or NO_TASK */
    uint32_t round;     /* of its group, counted through all runs of the set */
    uint32_t position;  /* in its group's order; for a test, whether it is its loop's last */
    uint32_t first_use; /* its uses end where the next task's begin */
    uint32_t first_edge;
    uint32_t awaited; /* of a gang's first: the edges that lead to any of them */
    uint8_t kind;
} task_t;

typedef enum link_kind {
    LINK_FILE = MEDIUM_FILE,
    LINK_STREAM = MEDIUM_STREAM,
    LINK_POOL = MEDIUM_POOL,
    LINK_BOUNDARY = MEDIUM_BOUNDARY,
    LINK_STEP,
    LINK_ORDER,
    LINK_DEPENDS
} link_kind_t;

typedef struct edge {
    uint32_t from, to;
    int line;
    uint8_t kind;
} edge_t;

/* What joins two modules, for a picture. */
typedef struct link {
    const module_t *from, *to;
    const char *label;
    link_kind_t kind;
} link_t;

typedef enum resource { RESOURCE_CORES, RESOURCE_JOBS, RESOURCE_COUNT } resource_t;

typedef struct workflow {
    weir_workflow_t public;
    scratch_t memory;
    jmp_buf out_of_memory; /* while it is being read */
    weir_buffer_t work;
    weir_problem_t *problems[PROBLEMS_MAX];
    weir_problem_t beyond_driver;

    const char *driver;
    uint64_t budget[RESOURCE_COUNT];
    manner_t defaults;
    LIST_OF(module_t) modules;
    LIST_OF(set_t) sets;
    LIST_OF(hook_t) hooks;
    ARRAY_OF(pool_plan_t) pools;
    ARRAY_OF(condition_t *) conditions;
    names_t module_names, group_names, place_keys, link_keys;
    names_t programs; /* that have been looked for */
    names_t watched;  /* the names that conditions mention */

    ARRAY_OF(task_t) tasks; /* one more follows them, to end the last one's uses and edges */
    ARRAY_OF(edge_t) edges; /* by `from`, once the plan is made */
    ARRAY_OF(use_t) uses;
    ARRAY_OF(place_t *) places;
    ARRAY_OF(link_t) links;
    uint32_t scope_count, module_tasks, firing_pairs;
    uint32_t *order; /* of all tasks, such that edges lead forward */
} workflow_t;

static inline medium_t place_medium(const place_t *place)
{
    return (medium_t)(place->key[0] - '0');
}

static inline const char *place_path(const place_t *place)
{
    return place->key + 1;
}

static inline bool task_has_module(const task_t *task)
{
    return task->kind == TASK_MODULE || task->kind == TASK_TRIGGER;
}

/* What a task of this module holds while it runs: cores here, or one of the jobs elsewhere. */
resource_t module_resource(const module_t *module);
uint64_t module_cost(const module_t *module);
const char *module_launcher(const module_t *module);

#endif
