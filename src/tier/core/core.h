/* What the service and the programs of a node share. It needs only libc, since it is loaded into
 * programs that know nothing of Weir; so failure is false or -1, with errno.
 *
 * A file is *held* while its name on the slow tier is a symbolic link to a *copy* on a fast one.
 * That link is the truth, and the journal says where to look for it. See docs/formats/tiers.md. */
#ifndef WEIR_TIER_CORE_H
#define WEIR_TIER_CORE_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/support.h" /* of which it has only path_of() and what is inline */

#define LIVE_MAGIC "weir-tier live 1"
#define OWN_PREFIX ".weir-tier" /* of every name that Weir adds to a managed folder */
#define ID "%016" PRIx64

enum { TIERS_MAX = 4, SLOW = TIERS_MAX, FOLDERS_MAX = 8, ROOT_MAX = 512, WORD_MAX = 101 };
enum { SLOTS = 1024, CHUNK = 4 << 20 };
enum { FOLDER_MOVES = 0 }; /* the id, which no file has, of the slot for renaming folders */

/* ---- node.c: the memory that they share ---- */

typedef struct settings {
    char node[WORD_MAX], session[WORD_MAX], filesystem[WORD_MAX];
    int tier_count, folder_count;
    struct {
        char name[WORD_MAX], path[ROOT_MAX];
        uint64_t capacity;
    } tiers[TIERS_MAX];
    struct {
        char real[ROOT_MAX], typed[ROOT_MAX];
    } folders[FOLDERS_MAX];
    uint64_t rate, stripe_count, stripe_size;
    double settle, timeout;
    int sync_stays; /* fsync leaves a file on its tier */
    bool replace, cache;
} settings_t;

/* Guards the files whose ids leave this remainder. */
typedef struct slot {
    pthread_mutex_t mutex;
    uint64_t moves;
    _Atomic bool awaited;
    double looked; /* when a program last asked for a file's inode, which a move changes */
} slot_t;

typedef struct live {
    char magic[sizeof LIVE_MAGIC];
    settings_t settings;
    _Atomic uint64_t next_id, used[TIERS_MAX], drained, spills, hits, share, calls;
    _Atomic double full_until[TIERS_MAX], hurry_until;
    _Atomic int load; /* of the slow tier: a weir_level_t, up to CRITICAL */
    slot_t slots[1 + SLOTS];
} live_t;

typedef struct node {
    live_t *live;
    const settings_t *settings;
    char state[ROOT_MAX];
} node_t;

const char *last_name(const char *path);
bool is_under(const char *path, const char *folder);
/* From the root, with no link before the last name. */
path_t path_resolve(int at, const char *path);
path_t path_of_descriptor(int fd);
void close_quietly(int fd);
bool sync_path(const char *path);
/* With its slash. */
path_t folder_of(const char *path);
double tier_now(void);
void tier_sleep(double seconds);

/* `state`, or else $WEIR_TIER_STATE, or else the usual folder. */
path_t node_state(const char *state);
path_t node_live_path(const char *state);
bool node_map(node_t *node, const char *state);
/* The managed folder that has this resolved path, or NULL. */
const char *node_folder(const node_t *node, const char *path);

slot_t *slot_of(const node_t *node, uint64_t id);
/* The lock is recursive, and outlives a killed owner. */
void slot_lock(const node_t *node, uint64_t id);
bool slot_try(const node_t *node, uint64_t id, int seconds);
void slot_unlock(const node_t *node, uint64_t id);

/* Counts the tier's bytes afresh, dropping cached files while there are more than `most`. */
uint64_t tier_count(const node_t *node, int tier, uint64_t most);
/* Charges the bytes, if they fit. */
bool tier_take(const node_t *node, int tier, uint64_t bytes);
path_t cache_path(const node_t *node, int tier, const struct stat *original);

/* ---- journal.c: links and records. Change a record only under its lock ---- */

typedef enum link_kind { LINK_NONE, LINK_OWN, LINK_FOREIGN } link_kind_t;

typedef struct link {
    link_kind_t kind;
    uint64_t id;
    int tier; /* -1 if it is none of this node's */
    char node[WORD_MAX];
} link_t;

enum { DRAINED = 1, REMOVED = 2, PINNED = 4 };

typedef struct record {
    uint64_t id, flags, error;
    uint64_t successor;         /* the inode that is about to replace the link, or has */
    uint64_t stamps[TIERS_MAX]; /* each copy's stamp_of() when it was left */
    char job[WORD_MAX];
    path_t path;
} record_t;

link_t link_parse(const node_t *node, const char *target);
link_t link_read(const node_t *node, int at, const char *path);
path_t copy_path(const node_t *node, int tier, uint64_t id);
path_t draft_path(const char *path, uint64_t id);
bool is_draft(const char *name);
path_t record_path(const node_t *node, uint64_t id);
uint64_t stamp_of(const struct stat *info);

bool record_read(const node_t *node, uint64_t id, record_t *record);
bool record_write(const node_t *node, const record_t *record, bool durable);
/* The tier that the file's name leads to; SLOW once it has drained or been removed; or -1. */
int record_tier(const node_t *node, record_t *record);
/* Reads the record of a link that was met at `path`, and corrects it if the link has moved. */
bool record_meet(const node_t *node, uint64_t id, const char *path, record_t *record);
/* Takes the next id from a listing, which may be NULL. At the end it closes the listing. */
bool next_id(DIR *listing, uint64_t *id);
DIR *journal_list(const node_t *node);

/* ---- move.c ---- */

typedef struct move {
    int in, out, from, to;
    struct stat before;
    off_t offset, hole; /* how far it has come, and where that stretch of data ends */
} move_t;

/* Copies up to `most` bytes, passing over holes. Gives how many, and 0 at the end. */
ssize_t move_step(move_t *move, size_t most);
bool move_attributes(const move_t *move);
bool move_is_fresh(const move_t *move);
void move_close(move_t *move);

/* A move is these in turn, with its steps, attributes and fsync() after the first. Those need
 * no lock. */
bool move_begin(const node_t *node, const record_t *record, int from, int to, move_t *move);

bool move_publish(const node_t *node, record_t *record, move_t *move);
/* Once the folder is flushed. */
void move_confirm(const node_t *node, record_t *record, const move_t *move);
/* The whole move at once, even of an open file. True also if it is there or beyond already. */
bool move_now(const node_t *node, uint64_t id, int to);
/* Whether nobody has a copy open: for writing with F_RDLCK, and at all with F_WRLCK. */
bool is_unused(int fd, int lease);

/* ---- client.c, links.c, open.c and names.c: a program's side ---- */

enum { DESCRIPTORS_MAX = 4096 };
/* VIEWED is of a held file, for reading only. Like CACHED, it needs no lock and does not move. */
enum { PLAIN, HELD, VIEWED, CACHED };

extern node_t client;
extern _Atomic unsigned char client_kinds[DESCRIPTORS_MAX];
/* Above zero while the thread is in this code, whose own calls must not be interposed on. */
extern _Thread_local int client_depth __attribute__((tls_model("initial-exec")));

static inline int client_kind(int fd)
{
    return (unsigned)fd < DESCRIPTORS_MAX ? client_kinds[fd] : PLAIN;
}

bool client_start(void);
bool client_track(int fd, int kind, uint64_t id, int tier);
void client_track_cached(int fd, const struct stat *original, const char *path);
const struct stat *client_original(int fd);
void client_forget(int fd);
void client_duplicate(int fd, int twin);
void client_note_lock(int fd, int operation);

/* Every call on a HELD descriptor stands between these two. The first points it at wherever the
 * file is now, and makes room for `bytes`. The second is true if the call is to be repeated. */
bool client_enter(int fd, uint64_t bytes);
bool client_leave(int fd, bool failed);
/* Before a use that cannot be followed: moves the file to the slow tier, or else pins it. */
bool client_release(int fd);
/* Before a use that a copy for reading cannot stand in for: points it at the file itself. */
bool client_return(int fd);
/* Releases every HELD descriptor of one file, or with 0 of all. */
void client_release_all(uint64_t id);
void client_follow_all(void);
int client_sync(int fd);
ssize_t client_write(int fd, const void *data, size_t size, const off_t *offset);

/* False if the path is plainly outside the managed folders. */
bool client_may_manage(int at, const char *path);
void client_changed_folder(void);
/* Whether the path begins as a managed folder's does. */
bool client_starts_managed(const char *path);
/* Gives a link of this node with its lock taken and its record read, or LINK_NONE; or, if another
 * node would not give the file up, LINK_FOREIGN. */
link_t take_link(int at, const char *path, record_t *record);
void drop_link(link_t link);
/* Whether this node holds the file. One that another node holds is first called to the slow tier.
 * -1 if that fails. */
int client_holds(int at, const char *path);
/* Whether the path is a user's link to a file that another node held, and has now given up. */
bool client_reach(int at, const char *path);
bool client_drain(int at, const char *path);
/* Before a mode with less than all of its owner's rights, which may keep the service from draining
 * the file, or a folder's files. An empty path stands for `at`. */
void client_before_mode(int at, const char *path, mode_t mode);
int client_open(int at, const char *path, int flags, mode_t mode);
int client_unlink(int at, const char *path);
/* False if it is plainly no held file, nor a folder that may have some. */
bool client_may_hold(int at, const char *path);
int client_rename(int at, const char *path, int to_at, const char *to, unsigned flags);

#endif
