#include "array/engine/file/opener.h"

static void *run(void *argument)
{
    const opener_t *opener = argument;
    (void)opener->open(opener->file);
    return NULL;
}

void opener_start(opener_t *opener, weir_status_t (*open)(void *file), void *file)
{
    opener->open = open;
    opener->file = file;
    opener->is_running = thread_start(&opener->thread, "weir-open", run, opener) == WEIR_OK;
}

void opener_await(opener_t *opener)
{
    if (opener->is_running)
        pthread_join(opener->thread, NULL);
    opener->is_running = false;
}
