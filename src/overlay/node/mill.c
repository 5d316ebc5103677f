/* Runs a stream's graphs: at once, or in order on the driver's threads. */
#include "overlay/node/inside.h"

typedef struct task {
    job_t job;
    stream_t *stream;
    mill_t *mill;
    record_t head;
    turn_t turn;
    bundle_t in, out;
    double deadline;
    weir_status_t status;
    char *trouble;
} task_t;

/* A lack of memory is this daemon's failure and not the graph's: the work is done again elsewhere.
 */
static void trouble(stream_t *stream, uint64_t version, weir_status_t status, const char *text)
{
    if (!machine_got(&stream->node->machine, status != WEIR_NO_MEMORY && text) ||
        stream->view.trouble || version != stream->view.design.version)
        return;
    const node_settings_t *settings = &stream->node->settings;
    weir_fail(WEIR_INVALID, "at daemon %u of domain %u: %s", settings->rank, settings->self.domain,
              text);
    view_set_trouble(&stream->view, weir_last_error());
    stream_stir(stream);
}

mill_t *mill_open(stream_t *stream, weir_bytes_t plan, uint64_t version)
{
    mill_t *mill = calloc(1, sizeof *mill);
    if (!machine_got(&stream->node->machine, mill))
        return NULL;
    *mill = (mill_t){.references = 1, .version = version};
    weir_status_t status = graph_open(plan, stream->node->settings.filters, &mill->graph);
    if (status == WEIR_OK)
        return mill;
    trouble(stream, version, status, weir_last_error());
    free(mill);
    return NULL;
}

void mill_release(mill_t *mill)
{
    if (mill && --mill->references == 0) {
        graph_free(mill->graph);
        free(mill);
    }
}

static mill_t *mill_for_plan(stream_t *stream, const parcel_t *plan, uint64_t version)
{
    return plan ? mill_open(stream, parcel_bytes(plan), version) : NULL;
}

static void drop_other(stream_t *stream, uint64_t version)
{
    mill_release(table_find(&stream->others, version));
    table_remove(&stream->others, version);
}

/* Takes the mill, which may be NULL. */
static void keep_other(stream_t *stream, mill_t *mill)
{
    const size_t most = 8;
    if (!mill)
        return;
    drop_other(stream, mill->version);
    if (stream->others.count == most)
        drop_other(stream, stream->others.items->key);
    if (!machine_got(&stream->node->machine, table_add(&stream->others, mill->version, mill)))
        mill_release(mill);
}

void mills_fit(stream_t *stream, const design_t *design)
{
    if (design_compare(design, &stream->design) == 0)
        return;
    if (stream->is_holding)
        mills_run_empty(stream, true);
    keep_other(stream, stream->up);
    mill_release(stream->down);
    mill_release(stream->replies);
    design_assign(&stream->design, design);
    stream->up = mill_for_plan(stream, design->up, design->version);
    stream->down = mill_for_plan(stream, design->down, design->version);
    stream->replies = NULL;
}

mill_t *mill_for_data(stream_t *stream, uint64_t version)
{
    const design_t *latest = &stream->view.design;
    if (version == stream->design.version)
        return stream->up;
    if (version == latest->version && !table_find(&stream->others, version))
        keep_other(stream, mill_for_plan(stream, latest->up, version));
    return table_find(&stream->others, version);
}

static void run(job_t *job)
{
    task_t *task = (task_t *)job;
    if (!task->mill)
        return;
    task->status = graph_run(task->mill->graph, task->turn, &task->in, &task->out);
    if (task->status != WEIR_OK)
        task->trouble = strdup(weir_last_error());
    if (task->head.kind == RECORD_DATA)
        task->deadline = graph_deadline(task->mill->graph);
}

static void pass_on(task_t *task)
{
    stream_t *stream = task->stream;
    machine_t *machine = &stream->node->machine;
    record_t record = task->head;
    if (task->status != WEIR_OK)
        trouble(stream, stream->design.version, task->status, task->trouble);
    if (record.kind == RECORD_DATA && task->mill == stream->up) {
        stream->flush_due = task->deadline;
        machine_wake(machine, task->deadline);
    }
    if (record.kind == RECORD_DATA ? task->out.count == 0 : !is_current(stream, &record))
        return;

    weir_buffer_t *body = body_begin(machine);
    buffer_append(body, record.body);
    bundle_encode(&task->out, body);
    record.stream = stream->key;
    record.body = body_end(machine);
    record.parcel = NULL;
    if (record.kind == RECORD_CAST)
        cast_spread(stream, &record);
    else if (record.kind == RECORD_REPLY)
        reply_pass(stream, &record, task->turn.at_root);
    else
        flow_pass(stream, &record, task->turn.at_root);
}

static void task_clear(task_t *task)
{
    bundle_free(&task->in);
    bundle_free(&task->out);
    free(task->trouble);
}

static void task_free(void *item)
{
    task_t *task = item;
    task_clear(task);
    mill_release(task->mill);
    parcel_release(task->head.parcel);
    free(task);
}

/* Its generation is over, and the next brings the same work again. */
static bool is_stale(const task_t *task)
{
    return task && task->head.kind != RECORD_DATA && !is_current(task->stream, &task->head);
}

static void finish(job_t *job)
{
    stream_t *stream = ((task_t *)job)->stream;
    driver_t *driver = stream->node->machine.driver;
    pass_on((task_t *)job);
    do
        task_free(queue_pop(&stream->tasks));
    while (is_stale(queue_at(&stream->tasks, 0)));
    if (stream->tasks.count > 0)
        driver->work(driver, queue_at(&stream->tasks, 0));
    flow_resume(stream);
}

static void hand_over(task_t *made)
{
    stream_t *stream = made->stream;
    machine_t *machine = &stream->node->machine;
    task_t *task = malloc(sizeof *task);
    if (!machine_got(machine, task)) {
        bundle_free(&made->in);
        return;
    }
    *task = *made;
    if (task->mill)
        task->mill->references++;
    if (!machine_got(machine,
                     record_keep(&made->head, &task->head) && queue_push(&stream->tasks, task)))
        task_free(task);
    else if (stream->tasks.count == 1)
        machine->driver->work(machine->driver, &task->job);
}

void grind(stream_t *stream, mill_t *mill, const record_t *head, bundle_t *in, bool flush)
{
    machine_t *machine = &stream->node->machine;
    task_t task = {{run, finish, NULL}, stream, mill, *head, .in = *in, .deadline = INFINITY};
    task.turn = (turn_t){stream->node->is_root, flush, flush ? 0 : machine_now(machine)};
    *in = (bundle_t){0};
    if (head->kind == RECORD_DATA && mill == stream->up)
        stream->is_holding = !flush && graph_may_hold(mill->graph);
    if (machine->driver->work) {
        hand_over(&task);
        return;
    }
    run(&task.job);
    pass_on(&task);
    task_clear(&task);
}

void mills_run_empty(stream_t *stream, bool flush)
{
    if (stream->up)
        grind(stream, stream->up, &(record_t){.kind = RECORD_DATA, .number = stream->up->version},
              &(bundle_t){0}, flush);
}

void mills_free(stream_t *stream)
{
    queue_free(&stream->tasks, task_free);
    FOR_EACH_VALUE (mill_t, mill, stream->others)
        mill_release(mill);
    table_free(&stream->others);
    mill_t *mills[] = {stream->up, stream->down, stream->replies};
    for (size_t i = 0; i < COUNT_OF(mills); i++)
        mill_release(mills[i]);
    design_free(&stream->design);
}
