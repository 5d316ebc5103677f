/* A module's calls on the tuple space. Puts that do not wait are made in order by one thread. Gets
 * that do not wait are made when they are asked about, so a forgotten one has taken nothing. */
#include <signal.h>
#include <sys/queue.h>

#include "tuples.h"

struct IEL_request {
    TAILQ_ENTRY(IEL_request) node;
    const char *call;
    queue_t queue;
    bool puts;
    weir_bytes_t bytes;
    getting_t getting;

    bool busy; /* some thread is working on it */
    weir_status_t status;
    char *error;
};

TAILQ_HEAD(list, IEL_request);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct list putting = TAILQ_HEAD_INITIALIZER(putting),
                   getting = TAILQ_HEAD_INITIALIZER(getting),
                   finished = TAILQ_HEAD_INITIALIZER(finished);
static pthread_t putter;
static bool putter_runs, putter_stops;

/* ---- Under the lock ---- */

static void settle(IEL_request_t request, weir_status_t status)
{
    struct list *list = request->puts ? &putting : &getting;
    TAILQ_REMOVE(list, request, node);
    TAILQ_INSERT_TAIL(&finished, request, node);
    request->status = status;
    request->error = must(strdup(status == WEIR_OK ? "" : weir_last_error()));
    pthread_cond_broadcast(&changed);
}

static void *put_in_order(void *unused)
{
    pthread_mutex_lock(&lock);
    for (IEL_request_t request; (request = TAILQ_FIRST(&putting)) || !putter_stops;) {
        if (!request) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        weir_status_t status = tuple_put(&request->queue, request->bytes, false);
        pthread_mutex_lock(&lock);
        settle(request, status);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static weir_status_t start_putter(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    putter_runs = pthread_create(&putter, NULL, put_in_order, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return putter_runs ? WEIR_OK : weir_fail(WEIR_NO_MEMORY, "cannot start a thread");
}

/* Works on the oldest get of the request's queue. False if that did not finish. */
static bool advance(IEL_request_t request, bool patient)
{
    IEL_request_t oldest = TAILQ_FIRST(&getting);
    while (!request->puts && (oldest->queue.seat != request->queue.seat ||
                              strcmp(oldest->queue.tag, request->queue.tag) != 0))
        oldest = TAILQ_NEXT(oldest, node);
    if (request->puts || oldest->busy)
        return patient && pthread_cond_wait(&changed, &lock) == 0;
    oldest->busy = true;
    pthread_mutex_unlock(&lock);
    weir_status_t status = tuple_get(&oldest->queue, oldest->getting, patient);
    pthread_mutex_lock(&lock);
    oldest->busy = false;
    pthread_cond_broadcast(&changed);
    if (status != WEIR_NOT_FOUND)
        settle(oldest, status);
    return status != WEIR_NOT_FOUND;
}

static int collect(IEL_request_t request)
{
    TAILQ_REMOVE(&finished, request, node);
    int code = request->status == WEIR_OK
                   ? IEL_SUCCESS
                   : conclude(request->call, weir_fail(request->status, "%s", request->error));
    free(request->error);
    free(request);
    return code;
}

/* ---- Requests ---- */

static int start(const struct IEL_request *model, weir_status_t status, IEL_request_t *request)
{
    if (!request)
        return conclude(model->call, weir_fail(WEIR_INVALID, "the request's address is NULL"));
    *request = NULL;
    if (!model->puts && (!model->getting.size || !model->getting.data))
        return conclude(model->call, weir_fail(WEIR_INVALID, "`size` or `data` is NULL"));
    if (!model->bytes.data && model->bytes.size > 0)
        return conclude(model->call,
                        weir_fail(WEIR_INVALID, "`data` is NULL or, in Fortran, has gaps"));
    if (!model->puts) {
        *model->getting.size = 0;
        *model->getting.data = NULL;
    }
    pthread_mutex_lock(&lock);
    if (status == WEIR_OK && model->puts && !putter_runs)
        status = start_putter();
    if (status == WEIR_OK) {
        struct list *list = model->puts ? &putting : &getting;
        *request = memcpy(must(malloc(sizeof *model)), model, sizeof *model);
        TAILQ_INSERT_TAIL(list, *request, node);
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    return conclude(model->call, status);
}

static int complete(IEL_request_t *request, bool patient)
{
    int code = IEL_SUCCESS;
    if (!*request)
        return code;
    pthread_mutex_lock(&lock);
    while (!(*request)->error && advance(*request, patient))
        continue;
    if ((*request)->error) {
        code = collect(*request);
        *request = NULL;
    }
    pthread_mutex_unlock(&lock);
    return code;
}

int IEL_test(IEL_request_t *request, int *done)
{
    if (!request || !done)
        return conclude("IEL_test", weir_fail(WEIR_INVALID, "an argument is NULL"));
    int code = complete(request, false);
    *done = !*request;
    return code;
}

int IEL_wait(IEL_request_t *request)
{
    return request ? complete(request, true)
                   : conclude("IEL_wait", weir_fail(WEIR_INVALID, "its argument is NULL"));
}

bool requests_are_putting(void)
{
    pthread_mutex_lock(&lock);
    bool any = !TAILQ_EMPTY(&putting);
    pthread_mutex_unlock(&lock);
    return any;
}

static void await_puts(void)
{
    pthread_mutex_lock(&lock);
    while (!TAILQ_EMPTY(&putting))
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

void requests_finish(void)
{
    pthread_mutex_lock(&lock);
    putter_stops = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    if (putter_runs)
        pthread_join(putter, NULL);
    putter_runs = putter_stops = false;
    while (!TAILQ_EMPTY(&getting))
        settle(TAILQ_FIRST(&getting), WEIR_OK);
    for (IEL_request_t request = TAILQ_FIRST(&finished), next; request; request = next) {
        next = TAILQ_NEXT(request, node);
        collect(request);
    }
}

/* ---- Calls ---- */

int IEL_itput(size_t size, int tag, int serverRank, const void *data, IEL_request_t *request)
{
    struct IEL_request model = {.call = "IEL_itput", .puts = true, .bytes = {data, size}};
    return start(&model, queue_at(&model.queue, tag, serverRank), request);
}

int IEL_dist_itput(size_t size, const char *tag, const void *data, IEL_request_t *request)
{
    struct IEL_request model = {.call = "IEL_dist_itput", .puts = true, .bytes = {data, size}};
    return start(&model, queue_named(&model.queue, tag), request);
}

int IEL_itget(size_t *size, int tag, int serverRank, unsigned char del, void **data,
              IEL_request_t *request)
{
    struct IEL_request model = {.call = "IEL_itget", .getting = {del, size, data}};
    return start(&model, queue_at(&model.queue, tag, serverRank), request);
}

int IEL_dist_itget(size_t *size, const char *tag, unsigned char del, void **data,
                   IEL_request_t *request)
{
    struct IEL_request model = {.call = "IEL_dist_itget", .getting = {del, size, data}};
    return start(&model, queue_named(&model.queue, tag), request);
}

int IEL_tget(size_t *size, int tag, int serverRank, unsigned char del, void **data)
{
    IEL_request_t request;
    struct IEL_request model = {.call = "IEL_tget", .getting = {del, size, data}};
    return start(&model, queue_at(&model.queue, tag, serverRank), &request) ?: IEL_wait(&request);
}

int IEL_dist_tget(size_t *size, const char *tag, unsigned char del, void **data)
{
    IEL_request_t request;
    struct IEL_request model = {.call = "IEL_dist_tget", .getting = {del, size, data}};
    return start(&model, queue_named(&model.queue, tag), &request) ?: IEL_wait(&request);
}

static weir_status_t put_at(int tag, int server, weir_bytes_t bytes, bool critical)
{
    queue_t queue;
    TRY(queue_at(&queue, tag, server));
    await_puts();
    return tuple_put(&queue, bytes, critical);
}

static weir_status_t put_named(const char *tag, weir_bytes_t bytes, bool critical)
{
    queue_t queue;
    TRY(queue_named(&queue, tag));
    await_puts();
    return tuple_put(&queue, bytes, critical);
}

int IEL_tput(size_t size, int tag, int serverRank, const void *data)
{
    return conclude(__func__, put_at(tag, serverRank, (weir_bytes_t){data, size}, false));
}

int IEL_tput_critical(size_t size, int tag, int serverRank, const void *data)
{
    return conclude(__func__, put_at(tag, serverRank, (weir_bytes_t){data, size}, true));
}

int IEL_dist_tput(size_t size, const char *tag, const void *data)
{
    return conclude(__func__, put_named(tag, (weir_bytes_t){data, size}, false));
}

int IEL_dist_tput_critical(size_t size, const char *tag, const void *data)
{
    return conclude(__func__, put_named(tag, (weir_bytes_t){data, size}, true));
}

static weir_status_t with_file(const char *path,
                               weir_status_t (*act)(weir_pool_t *, const char *, uint64_t *))
{
    weir_pool_t *pool = NULL;
    TRY(tuples_connect(&pool));
    return path ? act(pool, path, NULL) : weir_fail(WEIR_INVALID, "the path is NULL");
}

int IEL_tuple_checkpoint(const char *path)
{
    return conclude(__func__, with_file(path, weir_tuples_checkpoint));
}

int IEL_tuple_restore(const char *path)
{
    return conclude(__func__, with_file(path, weir_tuples_restore));
}
