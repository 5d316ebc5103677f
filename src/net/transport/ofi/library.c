#include "library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

libfabric_t libfabric;

static char load_failure[256];

static bool find(void *handle, const char *name, void *function)
{
    void *address = dlsym(handle, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

/* The first question also starts the library. */
static bool has_providers(void)
{
    struct fi_info *all = NULL;
    int code = libfabric.getinfo(OFI_VERSION, NULL, NULL, FI_PROV_ATTR_ONLY, NULL, &all);
    libfabric.freeinfo(all);
    return code == 0;
}

static void load(void)
{
    static const int taken[] = {SIGINT, SIGTERM, SIGABRT, SIGILL, SIGSEGV, SIGBUS};
    enum { COUNT = sizeof taken / sizeof *taken };
    struct sigaction before[COUNT];
    for (int i = 0; i < COUNT; i++)
        sigaction(taken[i], NULL, &before[i]);
    void *handle = dlopen("libfabric.so.1", RTLD_NOW);
    if (!handle)
        handle = dlopen(LIBFABRIC_DIR "/libfabric.so.1", RTLD_NOW);
    for (int i = 0; i < COUNT; i++)
        sigaction(taken[i], &before[i], NULL);

    if (!handle || !find(handle, "fi_getinfo", &libfabric.getinfo) ||
        !find(handle, "fi_dupinfo", &libfabric.dupinfo) ||
        !find(handle, "fi_freeinfo", &libfabric.freeinfo) ||
        !find(handle, "fi_fabric", &libfabric.fabric) ||
        !find(handle, "fi_strerror", &libfabric.strerror))
        snprintf(load_failure, sizeof load_failure, "libfabric does not load (%s)", dlerror());
    else if (!has_providers())
        snprintf(load_failure, sizeof load_failure, "libfabric has no provider (see FI_PROVIDER)");
}

const char *libfabric_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return *load_failure ? load_failure : NULL;
}

const char *libfabric_explain(const char *call, long code)
{
    static _Thread_local char text[160];
    if (code == 0)
        return NULL;
    snprintf(text, sizeof text, "%s: %s", call, libfabric.strerror((int)labs(code)));
    return text;
}
