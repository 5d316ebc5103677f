/* The interface between the directory and a keeper, which stores its entries: the state folder, or
 * etcd. The directory checks paths, caches, follows delegations and renews leases; a keeper answers
 * one request at a time, atomically and in one order. Programs do not need this header.
 *
 * A plugin is a shared object, weir-directory-SCHEME.so, that exports weir_keeper_plugin(). It
 * imports no Weir symbol. */
#ifndef WEIR_KEEPER_H
#define WEIR_KEEPER_H

#include <weir/dir.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum weir_keeper_verb {
    WEIR_KEEPER_FETCH = 1,
    WEIR_KEEPER_LIST = 2,   /* answered with items, in any order */
    WEIR_KEEPER_CREATE = 3, /* `value` is the metadata */
    WEIR_KEEPER_UPDATE = 4, /* the same, if the epoch is `number` */
    WEIR_KEEPER_REMOVE = 5, /* an entry without members */
    WEIR_KEEPER_DELEGATE =
        6,                   /* `value` is a location with its zero byte, if the subtree is empty */
    WEIR_KEEPER_RECLAIM = 7, /* ends the delegation at `path` */
    WEIR_KEEPER_JOIN = 8,    /* `name`, if it is free, with `value` for `seconds` */
    WEIR_KEEPER_RENEW = 9,   /* `name`, whose token is `number`; answered with no records */
    WEIR_KEEPER_LEAVE = 10,  /* the same member */
    WEIR_KEEPER_CHANGES = 11 /* waits about `seconds` for changes after the revision `number` */
} weir_keeper_verb_t;

typedef struct weir_keeper_request {
    weir_keeper_verb_t verb;
    const char *path;
    const char *name; /* may be NULL where the verb has none */
    weir_bytes_t value;
    uint64_t number;
    double seconds;
} weir_keeper_request_t;

/* A request within a delegated subtree is answered with a referral alone, unless it reclaims that
 * very subtree. Other answers describe the entry, if it exists, as the request left it or later. */
typedef enum weir_keeper_kind {
    WEIR_KEEPER_ENTRY = 1,    /* `number` is the epoch, and `value` the metadata */
    WEIR_KEEPER_MEMBER = 2,   /* `text` is the name, `number` the incarnation, `value` as joined */
    WEIR_KEEPER_REFERRAL = 3, /* `value` is the location */
    WEIR_KEEPER_ITEM = 4,     /* path `text`, epoch `number`, `count` members or location `value` */
    WEIR_KEEPER_CHANGED = 5   /* anything at or below the path `text` may have changed */
} weir_keeper_kind_t;

typedef struct weir_keeper_record {
    weir_keeper_kind_t kind;
    const char *text; /* may be NULL */
    uint64_t number, count;
    weir_bytes_t value;
} weir_keeper_record_t;

/* All zeros at first. */
typedef struct weir_keeper_answer {
    bool applied;      /* the condition held, and the change or renewal was made */
    uint64_t revision; /* of the whole directory, when it gave this answer */
    uint64_t epoch;    /* that the change made */
    uint64_t token;    /* of a member that joined */
    weir_buffer_t records;
} weir_keeper_answer_t;

typedef struct weir_keeper {
    size_t size; /* sizeof(weir_keeper_t) */

    /* The options that may follow `?` in a location, and the struct that they fill. */
    const weir_option_t *options;
    size_t settings_size;

    /* `place` follows SCHEME:// and precedes the options. It and `settings` outlast the keeper.
     * If this sets *self, close() follows, even after a failure. */
    weir_status_t (*open)(void **self, const char *place, const void *settings,
                          const weir_dir_options_t *options);
    /* Called from many threads at once. A condition that does not hold is no failure. */
    weir_status_t (*ask)(void *self, const weir_keeper_request_t *request, double timeout,
                         weir_keeper_answer_t *answer);
    bool (*hosting)(void *self); /* may be NULL */
    /* Makes every ask(), now and later, fail promptly. */
    void (*stop)(void *self);
    void (*close)(void *self);
} weir_keeper_t;

typedef struct weir_keeper_services {
    size_t size; /* sizeof(weir_keeper_services_t) */
    weir_status_t (*fail)(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);
    /* Copies a record into an answer. */
    void (*add)(weir_keeper_answer_t *answer, const weir_keeper_record_t *record);
} weir_keeper_services_t;

/* A plugin's entry point. `services` and the result last as long as the process. */
WEIR_API const weir_keeper_t *weir_keeper_plugin(const weir_keeper_services_t *services);

#ifdef __cplusplus
}
#endif

#endif
