/* The directory: paths such as /job7/rack2/pool resolve to members and metadata.
 *
 * Order. Every change to an entry gives it a higher epoch. All clients see one history, also across
 * a change of host, and an entry that is removed and made again goes on above its old epochs.
 *
 * Threads. Any thread may make any call. Calls wait for the directory unless marked "never waits",
 * and only those so marked may be made from a callback or under the lock of `endpoint`.
 *
 * Failures. A call that waits fails with WEIR_PEER_LOST if nobody hosts the directory, and with
 * WEIR_TIMEOUT if the host is silent. After either, and after WEIR_NO_MEMORY, a change may or may
 * not take effect; it never does so twice. WEIR_NOT_FOUND always means that the entry is absent. */
#ifndef WEIR_DIR_H
#define WEIR_DIR_H

#include <weir/net.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_dir weir_dir_t;
typedef struct weir_dir_lease weir_dir_lease_t;
typedef struct weir_dir_watch weir_dir_watch_t;

enum {
    WEIR_DIR_PATH_MAX = 1024,            /* bytes in a path or a location, with its closing zero */
    WEIR_DIR_DEPTH_MAX = 32,             /* parts in a path */
    WEIR_DIR_NAME_MAX = 256,             /* bytes in a member's name, with its closing zero */
    WEIR_DIR_METADATA_MAX = 256 << 10,   /* bytes of an entry's metadata */
    WEIR_DIR_MEMBER_METADATA_MAX = 4096, /* bytes of a member's */
    WEIR_DIR_HOPS_MAX = 8                /* delegations on the way to a path */
};

/* ---- Opening ---- */

typedef struct weir_dir_options {
    size_t size; /* sizeof(weir_dir_options_t) */

    /* Callbacks run on this endpoint's loop, under its lock. It must outlast the directory.
     * NULL: they run on a thread of the directory's. */
    weir_endpoint_t *endpoint;
    double timeout; /* how long a call waits for the directory, or WEIR_FOREVER */
    double lease;   /* how long this process may be silent, as a member or as the host */

    /* Host a state folder whenever nobody else does. With etcd this means nothing. */
    bool host;
    const char *listen; /* for the host; these four are as in weir_endpoint_options_t */
    uint16_t port_first, port_last;
    const char *contact_group;
} weir_dir_options_t;

#define WEIR_DIR_OPTIONS_INIT                                                                      \
    {                                                                                              \
        .size = sizeof(weir_dir_options_t), .timeout = 30, .lease = 10                             \
    }

/* `location` is a state folder or etcd://HOST:PORT. NULL is $WEIR_DIRECTORY, or else ./.weir.
 * `options` may be NULL, and is not kept. This does not wait for a host to appear. */
WEIR_API weir_status_t weir_dir_open(weir_dir_t **dir, const char *location,
                                     const weir_dir_options_t *options);

/* Gives up and frees the leases and watches that remain, and stops hosting. Callbacks that are
 * still due do not run. No other thread may be using the directory. NULL is ignored. */
WEIR_API void weir_dir_close(weir_dir_t *dir);

/* The location in force, with a folder as an absolute path. Never waits. */
WEIR_API const char *weir_dir_location(const weir_dir_t *dir);

/* Whether this handle hosts the state folder, as far as it knows. Never waits. */
WEIR_API bool weir_dir_hosting(weir_dir_t *dir);

/* ---- Entries ----
 *
 * A path starts with a slash; repeated and trailing slashes are ignored. Its parts hold no control
 * character, and none is "." or "..". Its parents need not exist. */

typedef struct weir_dir_member {
    const char *name;
    uint64_t incarnation; /* the epoch that its joining made; a rejoin has a higher one */
    weir_contact_t contact;
    weir_bytes_t metadata;
} weir_dir_member_t;

/* An entry at one epoch. It never changes, and is valid until released, even after the close. */
typedef struct weir_dir_entry {
    const char *path;
    uint64_t epoch; /* never 0; it may rise by more than 1 */
    weir_bytes_t metadata;
    size_t member_count;
    const weir_dir_member_t *const *members; /* oldest incarnation first */
} weir_dir_entry_t;

/* These never wait. Retaining returns its argument, and NULL is ignored. */
WEIR_API const weir_dir_entry_t *weir_dir_entry_retain(const weir_dir_entry_t *entry);
WEIR_API void weir_dir_entry_release(const weir_dir_entry_t *entry);

/* Each call with an `entry` argument gives one for the caller to release, or NULL if it fails. The
 * argument itself may be NULL. */

/* Creates the entry if it is absent. Otherwise this fails with WEIR_BUSY, yet gives the entry. */
WEIR_API weir_status_t weir_dir_create(weir_dir_t *dir, const char *path, weir_bytes_t metadata,
                                       const weir_dir_entry_t **entry);

/* Replaces the metadata if the entry is still at `epoch`. Otherwise this fails with WEIR_BUSY, yet
 * gives the entry as it is now. */
WEIR_API weir_status_t weir_dir_update(weir_dir_t *dir, const char *path, uint64_t epoch,
                                       weir_bytes_t metadata, const weir_dir_entry_t **entry);

/* `entry` is lent until the callback returns. weir_last_error() describes a failure. */
typedef void weir_dir_done_fn(weir_status_t status, const weir_dir_entry_t *entry, void *context);

/* Starts weir_dir_update(), and never waits. Updates are made in the order started. Unless this
 * call fails, `done` (which may be NULL) is called once, later. */
WEIR_API weir_status_t weir_dir_update_start(weir_dir_t *dir, const char *path, uint64_t epoch,
                                             weir_bytes_t metadata, weir_dir_done_fn *done,
                                             void *context);

/* Removes an entry, but none below it. Fails with WEIR_BUSY while it has members. */
WEIR_API weir_status_t weir_dir_remove(weir_dir_t *dir, const char *path);

/* Asks the directory: the answer reflects every change that was acknowledged before the call. */
WEIR_API weir_status_t weir_dir_fetch(weir_dir_t *dir, const char *path,
                                      const weir_dir_entry_t **entry);

/* Answers from the cache, with no message, once the path has been looked up or watched; otherwise,
 * or if the cache has it as absent, fetches. The cache follows changes in the background. It may
 * lag, but never goes back behind what this handle has given. */
WEIR_API weir_status_t weir_dir_lookup(weir_dir_t *dir, const char *path,
                                       const weir_dir_entry_t **entry);

/* The same, but never waits: NULL if the entry is absent, or not in the cache yet. */
WEIR_API const weir_dir_entry_t *weir_dir_cached(weir_dir_t *dir, const char *path);

/* Waits until the entry exists with at least `members`, and if need be for a host. Fails with
 * WEIR_TIMEOUT, saying what was missing. */
WEIR_API weir_status_t weir_dir_wait(weir_dir_t *dir, const char *path, size_t members,
                                     double timeout, const weir_dir_entry_t **entry);

typedef struct weir_dir_item {
    const char *path;
    uint64_t epoch;
    size_t member_count;
    const char *delegate; /* NULL for an entry; otherwise the location that has this subtree */
} weir_dir_item_t;

typedef void weir_dir_item_fn(const weir_dir_item_t *item, void *context);

/* Calls `visit`, on this thread, for each entry and delegation at or below `path`, in the byte
 * order of their paths. It does not go into the delegations below `path`. */
WEIR_API weir_status_t weir_dir_list(weir_dir_t *dir, const char *path, weir_dir_item_fn *visit,
                                     void *context);

/* Hands `path` and all below it to the directory at `location`, where they keep their full paths.
 * Fails with WEIR_BUSY if anything is there already. A NULL `location` takes the subtree back.
 * Epochs from different directories cannot be compared. */
WEIR_API weir_status_t weir_dir_delegate(weir_dir_t *dir, const char *path, const char *location);

/* ---- Members ---- */

/* Joins an entry that exists, under a lease that a thread renews. A NULL `name` makes a unique one.
 * If a member has the name, this waits `timeout` for it to go, and then fails with WEIR_BUSY.
 *
 * A member goes when it leaves or its lease runs out; and at once if it dies on the node that hosts
 * the state folder. */
WEIR_API weir_status_t weir_dir_join(weir_dir_t *dir, const char *path, const char *name,
                                     const weir_contact_t *contact, weir_bytes_t metadata,
                                     weir_dir_lease_t **lease);

/* Leaves, and frees the lease whatever the outcome. NULL is ignored. */
WEIR_API weir_status_t weir_dir_leave(weir_dir_lease_t *lease);

/* The rest never wait. */
WEIR_API const char *weir_dir_lease_name(const weir_dir_lease_t *lease);
WEIR_API uint64_t weir_dir_lease_incarnation(const weir_dir_lease_t *lease);

/* True only if the member was surely in its entry when the call began, so that nobody had seen it
 * go. It costs one reading of this node's clock, which runs on while the process is stopped. False
 * may pass, if a renewal gets through before the directory gives up on the member. */
WEIR_API bool weir_dir_lease_valid(const weir_dir_lease_t *lease);

/* Whether the member is known to be gone for good: leave, and join again. A watch may show that a
 * moment sooner. */
WEIR_API bool weir_dir_lease_lost(const weir_dir_lease_t *lease);

/* ---- Watches ---- */

/* `entry` is NULL if the path is absent, and is lent until the callback returns. */
typedef void weir_dir_watch_fn(const weir_dir_entry_t *entry, void *context);

/* Has `changed` called once the entry's state is known, and after changes; never from inside this
 * call. Epochs rise, and changes in quick succession may come as one, up to a millisecond late
 * for each member. A watch outlives any loss of the host. Never waits. */
WEIR_API weir_status_t weir_dir_watch(weir_dir_t *dir, const char *path, weir_dir_watch_fn *changed,
                                      void *context, weir_dir_watch_t **watch);

/* Frees the watch, also from its own callback, which does not run afterwards. Never waits. NULL is
 * ignored. */
WEIR_API void weir_dir_unwatch(weir_dir_watch_t *watch);

#ifdef __cplusplus
}
#endif

#endif
