/* The directory in etcd, through its v3 JSON gateway. Under PREFIX/1/, where 1 is the version:
 *
 *   e/PATH          an entry's metadata. Every change writes it, so its revision is the epoch
 *   m/PATH \1 NAME  a member. Its revision is the incarnation
 *   a/PATH \1 NAME  empty, and bound to the member's etcd lease
 *   d/PATH          a delegation
 *   superseded      written by a later version that takes the prefix over; this one then refuses it
 *
 * An expiry leaves no revision that a later reader could see. So it removes only the `a` key, and
 * whoever notices that removes the member, in a change like any other. */
#ifndef WEIR_DIR_ETCD_H
#define WEIR_DIR_ETCD_H

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

#include <weir/keeper.h>

enum { PREFIX_MAX = 256, SERVERS_MAX = 16, SERVER_MAX = 300 };

#define TRY(call)                                                                                  \
    do {                                                                                           \
        weir_status_t tried_ = (call);                                                             \
        if (tried_ != WEIR_OK)                                                                     \
            return tried_;                                                                         \
    } while (0)

#define JSON_OWNED __attribute__((cleanup(json_decrefp))) json_t

extern const weir_keeper_services_t *_Atomic weir;

typedef struct etcd_settings {
    const char *prefix, *ca, *cert, *key;
} etcd_settings_t;

typedef struct etcd {
    const etcd_settings_t *settings;
    char servers[SERVERS_MAX][SERVER_MAX]; /* HOST:PORT */
    unsigned server_count;
    atomic_uint current; /* the server in use */
    int stop;            /* an eventfd */
    pthread_mutex_t mutex;
    struct line *idle; /* connections kept for the next request */
} etcd_t;

/* ---- gateway.c ---- */

double time_now(void);

typedef struct post {
    const char *method; /* such as "kv/txn" */
    const json_t *body;
    double deadline;
    bool once; /* it may not be repeated if it may have arrived */

    /* For a stream: the first result that `ends` it is the reply, and after `hold` there is none.
     */
    bool (*ends)(const json_t *result);
    double hold;
} post_t;

/* Tries the servers in turn. The caller frees *reply. A NULL body stands for a failed allocation.
 */
weir_status_t gateway_post(etcd_t *etcd, const post_t *post, json_t **reply);
void gateway_free(etcd_t *etcd);

/* ---- keys.c: the gateway's spelling of keys, values, conditions and operations ---- */

typedef struct etcd_key {
    char s[PREFIX_MAX + WEIR_DIR_PATH_MAX + WEIR_DIR_NAME_MAX + 8];
} etcd_key_t;

#define NAME_MARK "\1"

/* PREFIX/1/, then the three. */
etcd_key_t key_of(const etcd_t *etcd, const char *kind, const char *path, const char *tail);
etcd_key_t member_key(const etcd_t *etcd, const char *kind, const char *path, const char *name);

/* The object's key, from its path on. Empty if it is not one of the directory's. */
etcd_key_t key_read(const etcd_t *etcd, const json_t *object);

/* The object's value, for the caller to free; NULL if out of memory. */
void *value_read(const json_t *object, size_t *size);

json_t *number_write(uint64_t number);
/* 0 if it is absent, which is how the gateway writes 0. */
uint64_t number_read(const json_t *object, const char *field);
uint64_t revision_of(const json_t *reply);

/* A span is one key, or all that begin with it. The functions that take a span use it up. */
json_t *span_one(etcd_key_t key);
json_t *span_from(etcd_key_t key);

json_t *if_absent(json_t *span);
json_t *if_present(json_t *span);
json_t *if_at(json_t *span, uint64_t revision);

json_t *do_read(json_t *span, bool values);
json_t *do_write(json_t *span, weir_bytes_t value, uint64_t lease);
json_t *do_touch(json_t *span);
json_t *do_delete(json_t *span);

/* ---- transaction.c ---- */

/* Answers any request but a renewal or one for changes. `lease` is for a join. */
weir_status_t transact(etcd_t *etcd, const weir_keeper_request_t *request, uint64_t lease,
                       double deadline, weir_keeper_answer_t *answer);

#endif
