/* OpenDIEL's tuple space is the pool /tuples, with a seat for each server. */
#ifndef WEIR_IEL_TUPLES_H
#define WEIR_IEL_TUPLES_H

#include <weir/tuples.h>

#include "driver.h"

#define TUPLE_POOL "/tuples"

/* ---- servers.c ---- */

/* Both are collective, and serve nothing under `weir run`. Stop even after a failure to start. */
weir_status_t servers_start(void);
void servers_stop(void);
int server_count(void);
/* The state folder that only this driver knows, or NULL if other programs may use the pool. */
const char *servers_private_folder(void);

/* ---- tuples.c ---- */

typedef struct queue {
    int seat; /* WEIR_ANY_SEAT for striped tuples */
    char tag[WEIR_KEY_MAX];
} queue_t;

typedef struct getting {
    bool takes;
    size_t *size;
    void **data;
} getting_t;

weir_status_t queue_at(queue_t *queue, int tag, int server);
weir_status_t queue_named(queue_t *queue, const char *tag);

weir_status_t tuple_put(const queue_t *queue, weir_bytes_t bytes, bool critical);
/* Unless it is patient, it fails with WEIR_NOT_FOUND where it would wait. */
weir_status_t tuple_get(const queue_t *queue, getting_t getting, bool patient);

weir_status_t tuples_connect(weir_pool_t **pool);
void tuples_disconnect(void);

/* ---- requests.c ---- */

bool requests_are_putting(void);
/* Waits for the puts that are under way, holds their failures against the module, and frees all. */
void requests_finish(void);

#endif
