#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

double shim_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void shim_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void shim_unlock(void)
{
    int code = errno;
    pthread_mutex_unlock(&mutex);
    errno = code;
}

static void become_another_client(void)
{
    contents_after_fork();
    names_forget();
    shim_unlock();
}

__attribute__((constructor)) static void start(void)
{
    pthread_atfork(shim_lock, shim_unlock, become_another_client);
}

/* AddressSanitizer would refuse to be loaded after another library. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
