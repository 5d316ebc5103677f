/* The limit for long values: one copy, to or from an array in the client's own memory. */
#include "contender.h"

static char *values;

static void open_array(void)
{
    values = own_memory(job.keys * job.bytes);
}

static void put(const item_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(values + items[i].index * job.bytes, items[i].data, job.bytes);
}

static void get(item_t *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(items[i].data, values + items[i].index * job.bytes, job.bytes);
}

const contender_t contender = {.open = open_array, .put = put, .get = get};
