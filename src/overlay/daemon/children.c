/* Starts a daemon's children, and keeps the reason of the first that fails to start, or dies. */
#include "overlay/daemon/daemon.h"

static void note_trouble(weir_daemon_t *daemon)
{
    log_warning("%s", weir_last_error());
    if (!daemon->trouble)
        daemon->trouble = strdup(weir_last_error());
}

static void stirred(weir_daemon_t *daemon, watched_t *watched)
{
    child_t *child = (child_t *)watched;
    weir_exit_t exit = {0};
    bool has_ended = weir_process_wait(watched->process, 0, &exit) != WEIR_TIMEOUT;
    child->has_greeted |= greeting_find(weir_process_output(watched->process)) != NULL;
    if (has_ended && !child->has_greeted) {
        daemon_failed(watched->process, exit, child->host);
        note_trouble(daemon);
    } else if (has_ended && (exit.code != 0 || exit.signal != 0)) {
        fail(WEIR_PEER_LOST, "the daemon on %s has died (%s)", child->host, exit_text(exit).s);
        note_trouble(daemon);
    }
    if (has_ended)
        daemon_unwatch(daemon, watched);
}

static void guest_stirred(weir_daemon_t *daemon, watched_t *watched)
{
    (void)daemon;
    child_t *child = (child_t *)watched;
    if (weir_daemon_progress(child->guest) != WEIR_OK) {
        weir_daemon_close(child->guest);
        child->guest = NULL;
    }
}

/* A tree that lasts for one command is all on this host, and to start a process for each of its
 * leaves would take several times as long as to start the commands. */
static bool can_be_guest(const weir_daemon_t *daemon, size_t place)
{
    const size_t most = 64;
    return daemon->charter.is_transient && daemon->charter.places.items[place].descendants == 0 &&
           daemon->child_count < most;
}

static weir_status_t launch(weir_daemon_t *daemon, size_t place, weir_buffer_t *bytes)
{
    charter_t charter = daemon->charter;
    bool is_guest = can_be_guest(daemon, place);
    if (is_guest)
        charter.domain.receive_threads = 0;
    acquaintance_t parent = daemon->node.settings.self;
    unsigned lane = (unsigned)(daemon->child_count % daemon->tree_lanes);
    parent.address = weir_endpoint_address(harbor_endpoint(daemon->harbor, lane));
    parent.ring_address = "";
    child_t *child = &daemon->children[daemon->child_count++];
    *child = (child_t){{is_guest ? guest_stirred : stirred, NULL},
                       .host = charter.places.items[place].host};
    weir_buffer_clear(bytes);
    charter_encode_child(&charter, place, &parent, bytes);
    TRY(weir_buffer_status(bytes));
    if (!is_guest) {
        TRY(daemon_launch(&charter, child->host, buffer_contents(bytes), &child->watched.process));
        return daemon_watch(daemon, &child->watched);
    }
    TRY(weir_daemon_open(&child->guest, WEIR_DAEMON(.charter = buffer_contents(bytes))));
    TRY(weir_daemon_progress(child->guest));
    return daemon_watch_descriptor(daemon, weir_daemon_descriptor(child->guest), &child->watched);
}

weir_status_t children_launch(weir_daemon_t *daemon)
{
    const place_t *places = daemon->charter.places.items;
    size_t count = 0;
    for (size_t i = 1; i <= places->descendants; i += places[i].descendants + 1)
        count++;
    if (count > 0 && !(daemon->children = calloc(count, sizeof *daemon->children)))
        return fail_memory();
    weir_buffer_t bytes = {0};
    for (size_t i = 1; i <= places->descendants; i += places[i].descendants + 1) {
        if (launch(daemon, i, &bytes) != WEIR_OK)
            note_trouble(daemon);
    }
    weir_buffer_free(&bytes);
    return WEIR_OK;
}

void children_free(weir_daemon_t *daemon)
{
    for (size_t i = 0; i < daemon->child_count; i++) {
        daemon_unwatch(daemon, &daemon->children[i].watched);
        weir_daemon_close(daemon->children[i].guest);
    }
    free(daemon->children);
    free(daemon->trouble);
}
