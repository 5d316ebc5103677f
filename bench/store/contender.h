/* One way to keep values by key. Each program is the driver and one of these. It keeps its state in
 * statics, and exits on failure. */
#ifndef WEIR_BENCH_STORE_CONTENDER_H
#define WEIR_BENCH_STORE_CONTENDER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "../network/common.h"

/* Each trial has a network namespace to itself, so any port is free. */
enum { KEY_BYTES = 16, DEPTH_MAX = 1024, PORT = 6400 };

typedef struct job {
    const char *way; /* the contender's own setting, as its source describes */
    size_t keys, bytes;
} job_t;

typedef struct item {
    char key[KEY_BYTES + 1];
    size_t index; /* of the key, below `keys` */
    uint64_t stamp;
    void *data;
} item_t;

typedef struct contender {
    void (*prepare)(void); /* before there are two processes; may be NULL */
    void (*serve)(void);   /* until it is killed; may be NULL */
    void (*open)(void);    /* may be NULL */
    /* These start all, and then wait for all. */
    void (*put)(const item_t *items, size_t count);
    void (*get)(item_t *items, size_t count); /* may point `data` at memory of its own */
    /* For the way "in-place". They call fill_value() and verify_value() themselves. */
    void (*put_in_place)(const item_t *item);
    void (*get_in_place)(const item_t *item);
} contender_t;

extern const contender_t contender;
extern job_t job;

void fill_value(void *data, const item_t *item);
void verify_value(const void *data, const item_t *item);

/* Zeroed, touched, in huge pages if there are any, and never freed. */
void *own_memory(size_t bytes);

/* Pauses before another try at reaching the server, or exits after too many. */
void await_server(void);

static inline bool way_is(const char *way)
{
    return strcmp(job.way, way) == 0;
}

#endif
