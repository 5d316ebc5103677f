/* Threads that run handlers, and the queue of calls before them. The endpoint's lock guards it. */
#include <semaphore.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "rpc/rpc.h"

enum { THREADS_MAX = 4096, JOB_OVERHEAD = 512 /* the job, its deferred call and their watch */ };

typedef struct job {
    STAILQ_ENTRY(job) link;
    weir_call_t *call;
    weir_handler_fn *run;
    void *context;
    weir_bytes_t name;
    size_t size;
    _Alignas(8) unsigned char arguments[];
} job_t;

struct weir_workers {
    weir_endpoint_t *endpoint;
    rpc_t *rpc;
    STAILQ_HEAD(, job) queue;
    size_t queued_bytes, queue_limit;
    bool holding_back; /* a connection is stalled for want of room */
    sem_t turns;       /* one for each job and, at the end, one for each thread */
    unsigned thread_count;
    pthread_t threads[];
};

static weir_status_t enqueue(const handler_t *handler, weir_call_t *call, weir_bytes_t arguments)
{
    job_t *job = malloc(sizeof *job + arguments.size);
    if (!job)
        return fail_memory();
    *job = (job_t){.run = handler->run,
                   .context = handler->context,
                   .name = {handler->name, handler->length},
                   .size = arguments.size};
    weir_status_t status = weir_call_defer(call, &job->call);
    if (status != WEIR_OK) {
        free(job);
        return status;
    }
    memcpy(job->arguments, arguments.data, arguments.size);
    weir_workers_t *workers = handler->workers;
    STAILQ_INSERT_TAIL(&workers->queue, job, link);
    workers->queued_bytes += JOB_OVERHEAD + job->size;
    sem_post(&workers->turns);
    return WEIR_OK;
}

weir_status_t workers_submit(const handler_t *handler, weir_call_t *call, weir_bytes_t arguments)
{
    weir_workers_t *workers = handler->workers;
    if (workers->queued_bytes >= workers->queue_limit &&
        !weir_connection_awaits(call->connection)) {
        workers->holding_back = true;
        return WEIR_BUSY;
    }
    weir_status_t status =
        workers->queued_bytes / 2 < workers->queue_limit
            ? enqueue(handler, call, arguments)
            : fail(WEIR_BUSY, "%s has %s of calls queued; try '%s' later, or raise queue_limit",
                   process_text().s, size_text(workers->queued_bytes).s, handler->name);
    if (status != WEIR_OK && !call->wants_answer)
        return WEIR_FULL; /* its sender must learn of the loss, and this is the only way */
    if (status != WEIR_OK)
        weir_reply_error(call, status);
    return WEIR_OK;
}

/* NULL when it is time to stop. The job holds a reference to its connection. */
static job_t *await_job(weir_workers_t *workers)
{
    while (sem_wait(&workers->turns) != 0)
        continue;
    weir_endpoint_lock(workers->endpoint);
    job_t *job = STAILQ_FIRST(&workers->queue);
    if (job) {
        STAILQ_REMOVE_HEAD(&workers->queue, link);
        workers->queued_bytes -= JOB_OVERHEAD + job->size;
        weir_connection_retain(job->call->connection);
    }
    /* Resuming costs system calls, so it waits until there is room for a batch. */
    if (workers->holding_back && workers->queued_bytes <= workers->queue_limit / 2) {
        workers->holding_back = false;
        weir_channel_resume(workers->endpoint);
    }
    weir_endpoint_unlock(workers->endpoint);
    return job;
}

static void *work(void *workers)
{
    for (job_t *job; (job = await_job(workers)); free(job)) {
        weir_call_t call = *job->call;
        call.deferred = false;
        call.queued = job->call;
        weir_status_t status = call.wants_answer ? weir_call_status(&call) : WEIR_OK;
        if (status == WEIR_OK)
            status = rpc_run(job->run, job->context, &call, job->name,
                             (weir_bytes_t){job->arguments, job->size});
        rpc_conclude(&call, job->name, status);
        weir_connection_release(call.connection);
    }
    return NULL;
}

static weir_status_t enrol(weir_workers_t *workers)
{
    weir_endpoint_lock(workers->endpoint);
    weir_status_t status = rpc_of(workers->endpoint, &workers->rpc);
    if (status == WEIR_OK && !ARRAY_PUSH(workers->rpc->workers, workers))
        status = fail_memory();
    weir_endpoint_unlock(workers->endpoint);
    return status;
}

static void withdraw(weir_workers_t *workers)
{
    rpc_t *rpc = workers->rpc;
    weir_endpoint_lock(workers->endpoint);
    for (size_t i = 0; i < rpc->handlers.count; i++) {
        handler_t *handler = rpc->handlers.items[i];
        if (handler->workers == workers) {
            handler->run = NULL;
            handler->workers = NULL;
        }
    }
    for (size_t i = 0; i < rpc->workers.count; i++)
        if (rpc->workers.items[i] == workers)
            rpc->workers.items[i] = rpc->workers.items[--rpc->workers.count];
    weir_endpoint_unlock(workers->endpoint);
}

weir_status_t weir_workers_start(weir_endpoint_t *endpoint, const weir_workers_options_t *given,
                                 weir_workers_t **started)
{
    *started = NULL;
    weir_workers_options_t options = WEIR_WORKERS_OPTIONS_INIT;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_WORKERS_OPTIONS_INIT"));
    if (options.threads == 0 || options.threads > THREADS_MAX)
        return fail(WEIR_INVALID, "threads must be from 1 to %d", THREADS_MAX);
    if (options.queue_limit == 0)
        return fail(WEIR_INVALID, "queue_limit must be more than 0");
    weir_workers_t *workers = calloc(1, sizeof *workers + options.threads * sizeof(pthread_t));
    if (!workers)
        return fail_memory();
    workers->endpoint = endpoint;
    workers->queue_limit = options.queue_limit;
    STAILQ_INIT(&workers->queue);
    sem_init(&workers->turns, 0, 0);

    weir_status_t status = enrol(workers);
    while (status == WEIR_OK && workers->thread_count < options.threads) {
        status = thread_start(&workers->threads[workers->thread_count], "weir-rpc", work, workers);
        workers->thread_count += status == WEIR_OK;
    }
    if (status == WEIR_OK)
        *started = workers;
    else
        weir_workers_stop(workers);
    return status;
}

weir_status_t weir_workers_register(weir_workers_t *workers, const char *name,
                                    weir_handler_fn *handler, void *context)
{
    return rpc_register(workers->endpoint, name,
                        &(handler_t){handler, context, .workers = workers});
}

void weir_workers_stop(weir_workers_t *workers)
{
    if (!workers)
        return;
    if (workers->rpc)
        withdraw(workers);
    for (unsigned i = 0; i < workers->thread_count; i++)
        sem_post(&workers->turns);
    for (unsigned i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    sem_destroy(&workers->turns);
    free(workers);
}
