#include <stdatomic.h>
#include <unistd.h>

#include "base/support.h"

static void *run(void *argument)
{
    partner_t *partner = argument;
    /* It must not end before it is placed: glibc would then move the caller instead. */
    pthread_mutex_lock(&partner->placing);
    pthread_mutex_unlock(&partner->placing);
    partner->work(partner->argument);
    return NULL;
}

bool partner_has_room(int ranks)
{
    return ranks == 1 || 2L * ranks <= sysconf(_SC_NPROCESSORS_ONLN);
}

bool partner_start(partner_t *partner, void (*work)(void *argument), void *argument)
{
    *partner =
        (partner_t){.work = work, .argument = argument, .placing = PTHREAD_MUTEX_INITIALIZER};
    if (sched_getaffinity(0, sizeof partner->cores, &partner->cores) != 0 ||
        CPU_COUNT(&partner->cores) < 2)
        return false;
    /* Left to the scheduler, a new thread often waits behind its parent until the job is done. */
    cpu_set_t others = partner->cores;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_mutex_lock(&partner->placing);
    bool started = thread_start(&partner->thread, "weir-partner", run, partner) == WEIR_OK;
    if (started)
        pthread_setaffinity_np(partner->thread, sizeof others, &others);
    pthread_mutex_unlock(&partner->placing);
    return started;
}

void partner_finish(partner_t *partner)
{
    /* The caller's core is free now, and the others may be busy. */
    pthread_setaffinity_np(partner->thread, sizeof partner->cores, &partner->cores);
    pthread_join(partner->thread, NULL);
}

typedef struct copying {
    char *to;
    const char *from;
    size_t size;
    bool streaming;
    atomic_size_t next;
} copying_t;

/* A huge page at a time, so that the two fault in different ones, and a busy core does less. */
static void copy_parts(void *argument)
{
    const size_t part = 2 * MIB;
    copying_t *job = argument;
    for (size_t at; (at = atomic_fetch_add(&job->next, part)) < job->size;)
        kernel_pass(&(pass_t){.copy = job->to + at, .streaming = job->streaming}, job->from + at,
                    MIN(part, job->size - at));
}

void partner_copy(void *to, const void *from, size_t size, bool streaming)
{
    partner_t partner;
    copying_t job = {to, from, size, streaming, 0};
    bool started = partner_start(&partner, copy_parts, &job);
    copy_parts(&job);
    if (started)
        partner_finish(&partner);
}
