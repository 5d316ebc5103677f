#include "array/engine/file/partner.h"

#include <unistd.h>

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
    bool started = thread_start(&partner->thread, "weir-file", run, partner) == WEIR_OK;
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
