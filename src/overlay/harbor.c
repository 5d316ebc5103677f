#include <stdlib.h>

#include "overlay/pier.h"

driver_t *harbor_driver(harbor_t *harbor)
{
    return &harbor->driver;
}

weir_endpoint_t *harbor_endpoint(const harbor_t *harbor, unsigned lane)
{
    return harbor->lanes[lane].endpoint;
}

static double now(driver_t *driver)
{
    (void)driver;
    return clock_now();
}

static link_t *dial(driver_t *driver, const char *address, bool ring)
{
    harbor_t *harbor = (harbor_t *)driver;
    return pier_dial(&harbor->lanes[ring ? harbor->ring_lane : 0], address);
}

static void settle(harbor_t *harbor)
{
    if (harbor->machine && harbor->settle)
        harbor->settle(harbor->machine);
}

/* The caller holds the first lane's lock. */
static void arm(harbor_t *harbor, double when)
{
    if (when < harbor->armed) {
        harbor->armed = when;
        weir_timer_set(harbor->timer, clock_left(when));
    }
}

static bool is_due(const lane_t *lane)
{
    const harbor_t *harbor = lane->harbor;
    return !TAILQ_EMPTY(&lane->due) ||
           (lane == harbor->lanes && harbor->machine && harbor->machine->alarm < harbor->armed);
}

static void serve(lane_t *lane)
{
    harbor_t *harbor = lane->harbor;
    while (is_due(lane)) {
        lane_serve(lane);
        settle(harbor);
        if (lane == harbor->lanes && harbor->machine)
            arm(harbor, harbor->machine->alarm);
    }
}

static lane_t *lane_to_serve(harbor_t *harbor)
{
    for (lane_t *lane = harbor->lanes; lane < harbor->lanes + harbor->lane_count; lane++)
        if (!lane->is_taken && is_due(lane))
            return lane;
    return NULL;
}

void harbor_lock(harbor_t *harbor)
{
    if (harbor->has_senders)
        pthread_mutex_lock(&harbor->mutex);
    else
        weir_endpoint_lock(harbor->lanes->endpoint);
}

void harbor_unlock(harbor_t *harbor)
{
    settle(harbor);
    if (harbor->has_senders) {
        if (lane_to_serve(harbor))
            pthread_cond_signal(&harbor->to_send);
        pthread_mutex_unlock(&harbor->mutex);
    } else {
        serve(harbor->lanes);
        weir_endpoint_unlock(harbor->lanes->endpoint);
    }
}

void harbor_unlock_unhurried(harbor_t *harbor)
{
    const double run_gap = 20e-6, delay = 1e-3;
    const size_t batch = 16 * KIB;
    double time = clock_now();
    if (harbor->has_thread && time < harbor->last_unlock + run_gap &&
        harbor->lanes->unsent < batch) {
        harbor->last_unlock = time;
        arm(harbor, MIN(time + delay, harbor->machine->alarm));
        weir_endpoint_unlock(harbor->lanes->endpoint);
        return;
    }
    serve(harbor->lanes);
    harbor->last_unlock = clock_now();
    weir_endpoint_unlock(harbor->lanes->endpoint);
}

weir_status_t harbor_wait(harbor_t *harbor, weir_predicate_fn *ready, void *context, double timeout)
{
    serve(harbor->lanes);
    return weir_endpoint_wait(harbor->lanes->endpoint, ready, context, timeout);
}

static bool is_drained(void *lane)
{
    return !lane_has_unsent(lane);
}

weir_status_t harbor_drain(harbor_t *harbor, double timeout)
{
    return harbor_wait(harbor, is_drained, harbor->lanes, timeout);
}

void harbor_stir(harbor_t *harbor)
{
    arm(harbor, clock_now());
}

static void fire(void *context)
{
    harbor_t *harbor = context;
    harbor_lock(harbor);
    machine_t *machine = harbor->machine;
    harbor->armed = INFINITY;
    if (machine && machine->alarm <= clock_now()) {
        machine->alarm = INFINITY;
        machine->tick(machine);
    }
    harbor_unlock(harbor);
}

/* ---- Threads ---- */

static void *keep_sending(void *context)
{
    harbor_t *harbor = context;
    pthread_mutex_lock(&harbor->mutex);
    for (lane_t *lane; (lane = lane_to_serve(harbor)) || !harbor->stop_sending;) {
        if (!lane) {
            pthread_cond_wait(&harbor->to_send, &harbor->mutex);
            continue;
        }
        lane->is_taken = true;
        if (lane_to_serve(harbor))
            pthread_cond_signal(&harbor->to_send);
        pthread_mutex_unlock(&harbor->mutex);
        weir_endpoint_lock(lane->endpoint);
        pthread_mutex_lock(&harbor->mutex);
        serve(lane);
        lane->is_taken = false;
        pthread_mutex_unlock(&harbor->mutex);
        weir_endpoint_unlock(lane->endpoint);
        pthread_mutex_lock(&harbor->mutex);
    }
    pthread_mutex_unlock(&harbor->mutex);
    return NULL;
}

static void work(driver_t *driver, job_t *job)
{
    harbor_t *harbor = (harbor_t *)driver;
    pthread_mutex_lock(&harbor->job_mutex);
    job->next = NULL;
    *harbor->last_job = job;
    harbor->last_job = &job->next;
    pthread_cond_signal(&harbor->to_work);
    pthread_mutex_unlock(&harbor->job_mutex);
}

static job_t *next_job(harbor_t *harbor)
{
    pthread_mutex_lock(&harbor->job_mutex);
    while (!harbor->first_job && !harbor->stop_working)
        pthread_cond_wait(&harbor->to_work, &harbor->job_mutex);
    job_t *job = harbor->stop_working ? NULL : harbor->first_job;
    if (job && !(harbor->first_job = job->next))
        harbor->last_job = &harbor->first_job;
    pthread_mutex_unlock(&harbor->job_mutex);
    return job;
}

static void *keep_working(void *context)
{
    harbor_t *harbor = context;
    for (job_t *job; (job = next_job(harbor));) {
        job->run(job);
        harbor_lock(harbor);
        job->finish(job);
        harbor_unlock(harbor);
    }
    return NULL;
}

void harbor_stop_work(harbor_t *harbor)
{
    pthread_mutex_lock(&harbor->job_mutex);
    harbor->stop_working = true;
    pthread_cond_broadcast(&harbor->to_work);
    pthread_mutex_unlock(&harbor->job_mutex);
    while (harbor->worker_count > 0)
        pthread_join(harbor->workers[--harbor->worker_count], NULL);
}

/* ---- Opening and closing ---- */

static weir_status_t open_parts(harbor_t *harbor, const harbor_settings_t *settings)
{
    for (unsigned i = 0; i < settings->lane_count; i++) {
        lane_t *lane = &harbor->lanes[i];
        weir_endpoint_options_t options = settings->lanes[i];
        options.on_event = pier_event;
        options.context = lane;
        lane->harbor = harbor;
        TAILQ_INIT(&lane->due);
        TRY(weir_endpoint_open(&lane->endpoint, &options));
    }
    TRY(weir_timer_create(harbor->lanes->endpoint, fire, harbor, &harbor->timer));
    unsigned senders = MIN(MAX(settings->senders, harbor->has_senders), settings->lane_count);
    for (; harbor->sender_count < senders; harbor->sender_count++)
        TRY(thread_start(&harbor->senders[harbor->sender_count], "weir-send", keep_sending,
                         harbor));
    for (; harbor->worker_count < settings->workers; harbor->worker_count++)
        TRY(thread_start(&harbor->workers[harbor->worker_count], "weir-filter", keep_working,
                         harbor));
    return WEIR_OK;
}

weir_status_t harbor_open(harbor_t **opened, const harbor_settings_t *settings)
{
    harbor_t *harbor = calloc(1, sizeof *harbor);
    if (!harbor)
        return fail_memory();
    *harbor = (harbor_t){.driver = {now, dial, settings->workers > 0 ? work : NULL},
                         .settle = settings->settle,
                         .ring_lane = settings->ring_lane,
                         .has_senders = settings->senders > 0 || settings->lane_count > 1,
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .to_send = PTHREAD_COND_INITIALIZER,
                         .job_mutex = PTHREAD_MUTEX_INITIALIZER,
                         .to_work = PTHREAD_COND_INITIALIZER,
                         .last_job = &harbor->first_job,
                         .armed = INFINITY,
                         .has_thread = settings->lanes->thread};
    weir_status_t status = open_parts(harbor, settings);
    if (status != WEIR_OK) {
        failure_t failure = {0};
        failure_keep(&failure, status);
        harbor_close(harbor, 0);
        return failure_raise(&failure);
    }
    harbor_lock(harbor);
    harbor->lane_count = settings->lane_count;
    harbor->machine = settings->machine;
    harbor->is_open = true;
    *opened = harbor;
    return WEIR_OK;
}

void harbor_disown(harbor_t *harbor)
{
    harbor->machine = NULL;
}

static bool has_no_loans(void *context)
{
    lane_t *lane = context;
    harbor_lock(lane->harbor);
    bool has_loans = lane_has_loans(lane);
    harbor_unlock(lane->harbor);
    return !has_loans;
}

void harbor_close(harbor_t *harbor, double timeout)
{
    if (!harbor)
        return;
    double deadline = clock_deadline(timeout);
    harbor_stop_work(harbor);
    pthread_mutex_lock(&harbor->mutex);
    harbor->stop_sending = true;
    pthread_cond_broadcast(&harbor->to_send);
    pthread_mutex_unlock(&harbor->mutex);
    while (harbor->sender_count > 0)
        pthread_join(harbor->senders[--harbor->sender_count], NULL);
    for (lane_t *lane = harbor->lanes; lane < harbor->lanes + COUNT_OF(harbor->lanes); lane++) {
        if (!lane->endpoint)
            continue;
        weir_endpoint_wait(lane->endpoint, has_no_loans, lane, clock_left(deadline));
        weir_endpoint_lock(lane->endpoint);
        pthread_mutex_lock(&harbor->mutex);
        lane_clear(lane);
        pthread_mutex_unlock(&harbor->mutex);
        weir_endpoint_unlock(lane->endpoint);
        weir_endpoint_close(lane->endpoint, clock_left(deadline));
    }
    free(harbor);
}
