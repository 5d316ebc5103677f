/* Putting and getting one tuple, for as long as that can succeed. */
#include "tuples.h"
#include "watch.h"

/* `weir run` puts there the name of a module that has failed. */
static const char failure_row[] = "iel:failed";
static const double between_looks = 0.1, patience = 60;

static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
static weir_pool_t *connection;

static weir_status_t check_space(void)
{
    if (!driver.module)
        return weir_fail(WEIR_INVALID, "only a running module can use the tuple space");
    return server_count() > 0 ? WEIR_OK
                              : weir_fail(WEIR_INVALID,
                                          "%s has no tuple space; set "
                                          "tuple_space_size = 1",
                                          driver.workflow->path);
}

static weir_status_t open_pool(void)
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.directory = servers_private_folder();
    options.timeout = patience;
    TRY(weir_pool_open(&connection, TUPLE_POOL, &options));
    return weir_pool_wait(connection, (size_t)server_count(), patience);
}

weir_status_t tuples_connect(weir_pool_t **pool)
{
    TRY(check_space());
    pthread_mutex_lock(&opening);
    weir_status_t status = connection ? WEIR_OK : open_pool();
    *pool = connection;
    pthread_mutex_unlock(&opening);
    return status == WEIR_OK ? status
                             : weir_fail(WEIR_PEER_LOST, "tuple servers: %s", weir_last_error());
}

void tuples_disconnect(void)
{
    weir_pool_close(connection);
    connection = NULL;
}

weir_status_t queue_at(queue_t *queue, int tag, int server)
{
    TRY(check_space());
    if (server < 0 || server >= server_count())
        return weir_fail(WEIR_INVALID,
                         "there is no server %d: tuple_space_size is %d, and they "
                         "count from 0",
                         server, server_count());
    queue->seat = server;
    snprintf(queue->tag, sizeof queue->tag, "%d", tag);
    return WEIR_OK;
}

weir_status_t queue_named(queue_t *queue, const char *tag)
{
    TRY(check_space());
    queue->seat = WEIR_ANY_SEAT;
    if (!tag || (size_t)snprintf(queue->tag, sizeof queue->tag, "%s", tag) >= sizeof queue->tag)
        return weir_fail(WEIR_INVALID, "the tag is %s", tag ? "too long" : "NULL");
    return WEIR_OK;
}

weir_status_t tuple_put(const queue_t *queue, weir_bytes_t bytes, bool critical)
{
    weir_pool_t *pool = NULL;
    TRY(tuples_connect(&pool));
    unsigned flags = (queue->seat == WEIR_ANY_SEAT ? WEIR_TUPLE_STRIPED : 0) |
                     (critical ? WEIR_TUPLE_CRITICAL : 0);
    return weir_tuple_put(pool, queue->seat, queue->tag, bytes.data, bytes.size, flags);
}

static weir_status_t try_get(weir_pool_t *pool, const queue_t *queue, getting_t getting,
                             double wait)
{
    double began = seconds_now();
    weir_status_t status = weir_tuple_copy(pool, queue->seat, queue->tag, wait, getting.takes,
                                           getting.data, getting.size);
    /* A pool that is silent times out too. */
    return status == WEIR_TIMEOUT && seconds_now() - began < patience ? WEIR_NOT_FOUND : status;
}

/* Nothing says who was to put a tuple, so any module's failure ends the wait for it. */
static weir_status_t check_modules(weir_pool_t *pool, const queue_t *queue)
{
    char name[256] = "";
    const weir_module_t *casualty = driver.casualty;
    if (casualty)
        snprintf(name, sizeof name, "%s", casualty->name);
    else if (!driver.directed ||
             weir_get(pool, weir_key(failure_row, NULL), name, sizeof name - 1, NULL) != WEIR_OK)
        return WEIR_OK;
    return weir_fail(WEIR_END, "there is no tuple '%s', and module '%s' has failed", queue->tag,
                     name);
}

static weir_status_t look_around(wait_t *wait, const queue_t *queue, bool patient)
{
    reason_t reason = !patient || requests_are_putting() ? WAIT_UNDER_WAY
                      : driver.directed                  ? WAIT_FOR_OTHERS
                      : servers_private_folder()         ? WAIT_IN_CALL
                                                         : WAIT_UNDER_WAY;
    if (!pthread_equal(pthread_self(), driver.thread) || watch(wait, reason) == WEIR_OK)
        return WEIR_OK;
    return weir_fail(WEIR_CANCELLED,
                     "no tuple '%s' will come: every module is waiting or has ended", queue->tag);
}

weir_status_t tuple_get(const queue_t *queue, getting_t getting, bool patient)
{
    weir_pool_t *pool = NULL;
    TRY(tuples_connect(&pool));
    for (wait_t wait = {0};;) {
        weir_status_t status = try_get(pool, queue, getting, patient ? between_looks : 0);
        if (status != WEIR_NOT_FOUND)
            return status;
        TRY(look_around(&wait, queue, patient));
        if (check_modules(pool, queue) != WEIR_OK) {
            /* It may have been put since, and before the failure. */
            status = try_get(pool, queue, getting, 0);
            return status == WEIR_NOT_FOUND ? check_modules(pool, queue) ?: WEIR_END : status;
        }
        if (!patient)
            return WEIR_NOT_FOUND;
    }
}
