/* A daemon is a node behind a harbor, and an agent: a member that does what the session's handles
 * ask. The node and the agent's member are under the harbor's lock. The rest is the caller's. */
#ifndef WEIR_OVERLAY_DAEMON_H
#define WEIR_OVERLAY_DAEMON_H

#include <stdlib.h>

#include "overlay/client.h"
#include "overlay/daemon/bridge.h"
#include "overlay/daemon/request.h"
#include "overlay/node/node.h"

/* A process that the daemon has started. */
typedef struct watched {
    void (*stirred)(weir_daemon_t *daemon, struct watched *watched);
    weir_process_t *process;
} watched_t;

typedef struct child {
    watched_t watched;
    const char *host;
    bool has_greeted;
    weir_daemon_t *guest; /* in place of a process */
} child_t;

struct weir_daemon {
    machine_t machine; /* both of those below */
    node_t node;
    member_t agent;
    bridge_t bridge;
    harbor_t *harbor;
    bool is_woken;
    bool is_seeking; /* its first parent, which the caller's thread waits for */
    bool has_programs;
    bool has_had_a_client;
    double alone_since;        /* when it last had what it lives for, or INFINITY */
    weir_status_t end;         /* why it must */
    uint64_t agent_generation; /* that the caller's thread has seen */

    charter_t charter;
    bool is_standalone;
    filters_t *filters;
    folder_t folder;
    path_t contact_path, log_path;
    weir_contact_t contact;
    char greeting[2 * WEIR_ADDRESS_MAX + sizeof GREETING];
    int epoll, wake;
    unsigned tree_lanes, lane_count;

    child_t *children;
    size_t child_count;
    char *trouble;
    table_t programs; /* by serial */
    uint64_t program_serial;

    weir_server_t *server;
    path_t directory;
    char pool[128];
};

static inline const place_t *own_place(const weir_daemon_t *daemon)
{
    return daemon->charter.places.items;
}

weir_status_t daemon_watch_descriptor(weir_daemon_t *daemon, int descriptor, watched_t *watched);
weir_status_t daemon_watch(weir_daemon_t *daemon, watched_t *watched);
/* Frees the process. */
void daemon_unwatch(weir_daemon_t *daemon, watched_t *watched);

/* ---- machine.c ---- */

machine_t daemon_machine(void);
/* These need the harbor's lock. The first is the harbor's `settle`. */
void daemon_settle(machine_t *machine);
bool daemon_has_its_place(const weir_daemon_t *daemon);

/* ---- standalone.c ---- */

weir_status_t standalone_charter(const weir_daemon_options_t *options, charter_t *charter);
/* Counts this start in a file. */
weir_status_t standalone_first_slot(const weir_daemon_t *daemon, uint32_t *slot);

/* ---- store.c ---- */

/* If the session has a key-value space, and this is one of those that hold it. */
weir_status_t store_join(weir_daemon_t *daemon);

/* ---- children.c ---- */

weir_status_t children_launch(weir_daemon_t *daemon);
void children_free(weir_daemon_t *daemon);

/* ---- agent.c and programs.c ---- */

void agent_serve(weir_daemon_t *daemon);
/* Releases the question. With NULL `data`, it declines. */
void agent_reply(weir_daemon_t *daemon, const weir_tree_message_t *question,
                 const weir_bytes_t *data);

/* These take the message. */
void program_run(weir_daemon_t *daemon, const weir_tree_message_t *question);
void program_ask_outcome(weir_daemon_t *daemon, const weir_tree_message_t *question);
void program_cancel(weir_daemon_t *daemon, const weir_tree_message_t *cast);
/* Kills those whose askers are not among `askers`. */
void programs_review(weir_daemon_t *daemon, weir_tree_set_t askers);
void programs_free(weir_daemon_t *daemon);

#endif
