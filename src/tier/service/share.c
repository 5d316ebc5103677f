/* The services of a session share the slow tier. The member with the lowest id is the arbiter: each
 * node that holds files tells it which jobs are draining there, and it divides the rate equally
 * among jobs, and a job's part equally among its nodes. It keeps nothing that the next arbiter does
 * not learn in a tick, and no file's safety rests on it. */
#include "tier/service/service.h"

#define TICK 0.2

enum {
    DEMAND = 1, /* to the arbiter: a node's name, then its jobs' */
    SHARES,     /* from it: each job's name and share */
    CALL,       /* to it: the name of a node whose file another node wants */
    WAKE        /* from it, to that node: look at the requests now */
};

weir_status_t share_open(service_t *service)
{
    const char *session = service->node.settings->session;
    service->node.live->load = 0;
    if (!*session)
        return WEIR_OK;
    TRY(weir_tree_attach(&service->overlay, session, "tier", WEIR_TREE_BACK, NULL));
    return weir_monitor_open(&service->monitor, session, NULL);
}

static void leave_session(service_t *service)
{
    weir_monitor_close(service->monitor);
    weir_tree_detach(service->overlay, 1);
    service->monitor = NULL;
    service->overlay = NULL;
}

/* The worse of this host's level and the slow tier's. A load that is not known counts as none, so
 * that a dead monitor holds nothing back. */
static void ask_load(service_t *service, double now)
{
    live_t *live = service->node.live;
    const char *subjects[] = {NULL, live->settings.filesystem};
    int worst = WEIR_LEVEL_OK;
    service->load_due = now + 10;
    for (int i = 0; i < (*live->settings.filesystem ? 2 : 1); i++) {
        weir_load_t load = WEIR_LOAD_INIT;
        weir_status_t status = weir_monitor_load(service->monitor, subjects[i], 0.1, &load);
        if (status == WEIR_TIMEOUT && now < service->load_until)
            return;
        if (status == WEIR_OK && load.level <= WEIR_LEVEL_CRITICAL)
            worst = MAX(worst, (int)load.level);
    }
    service->load_until = now + 10;
    live->load = worst;
}

void share_close(service_t *service)
{
    leave_session(service);
    for (size_t i = 0; i < service->peers.count; i++) {
        weir_buffer_free(&service->peers.items[i]->jobs);
        free(service->peers.items[i]);
    }
    free(service->peers.items);
    names_free(&service->peer_names);
}

/* A letter that fails is made good by the next tick's. */
static void tell(service_t *service, weir_tree_id_t to, uint32_t tag, weir_buffer_t *letter)
{
    if (!letter->failed &&
        weir_tree_tell(service->overlay, to, tag, letter->data, letter->size, 0) == WEIR_NOT_FOUND)
        service->members_due = 0;
    weir_buffer_free(letter);
}

static void arbitrate(service_t *service, double now)
{
    names_t nodes = {0}; /* how many each job has */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < service->peers.count; i++) {
            const peer_t *peer = service->peers.items[i];
            weir_buffer_t letter = {0};
            weir_cursor_t in = weir_cursor(peer->jobs.data, peer->jobs.size);
            while (now - peer->heard < 5 * TICK && in.left && !in.failed) {
                const char *job = weir_cursor_text(&in);
                uintptr_t count = (uintptr_t)names_find(&nodes, job);
                if (pass == 0) {
                    names_set(&nodes, job, (void *)(count + 1));
                    continue;
                }
                weir_buffer_text(&letter, job);
                weir_buffer_f64(&letter, 1.0 / (double)MAX(nodes.count * count, 1));
            }
            if (letter.size)
                tell(service, peer->id, SHARES, &letter);
        }
    }
    names_free(&nodes);
}

static void note_demand(service_t *service, weir_tree_id_t sender, weir_cursor_t *in)
{
    const char *name = weir_cursor_text(in);
    peer_t *peer = names_find(&service->peer_names, name);
    if (!peer) {
        peer = calloc(1, sizeof *peer);
        if (!peer || !ARRAY_PUSH(service->peers, peer)) {
            free(peer);
            return;
        }
        snprintf(peer->name, sizeof peer->name, "%s", name);
        names_set(&service->peer_names, peer->name, peer);
    }
    peer->id = sender;
    peer->heard = tier_now();
    weir_buffer_clear(&peer->jobs);
    buffer_append(&peer->jobs, (weir_bytes_t){in->next, in->left});
}

static void hear(service_t *service, const weir_tree_message_t *letter)
{
    weir_cursor_t in = weir_cursor(letter->data.data, letter->data.size);
    if (letter->tag == DEMAND)
        note_demand(service, letter->sender, &in);
    if (letter->tag == WAKE)
        service->mail_due = 0;
    const peer_t *holder =
        letter->tag == CALL ? names_find(&service->peer_names, weir_cursor_text(&in)) : NULL;
    if (holder)
        tell(service, holder->id, WAKE, &(weir_buffer_t){0});
    while (letter->tag == SHARES && in.left && !in.failed) {
        const char *name = weir_cursor_text(&in);
        double share = weir_cursor_f64(&in);
        for (job_t *job = service->jobs; job < service->jobs + service->job_count; job++) {
            if (strcmp(job->name, name) == 0 && share > 0 && share <= 1) {
                job->share = share;
                job->share_until = tier_now() + 10;
            }
        }
    }
}

static void tick(service_t *service, double now)
{
    const node_t *node = &service->node;
    weir_tree_members_t *members;
    arbitrate(service, now);
    if (service->holds)
        service->load_due = MIN(service->load_due, now + 1);
    if (service->monitor && now > service->load_due)
        ask_load(service, now);
    uint64_t calls = node->live->calls;
    if (!service->holds && calls == service->calls)
        return;
    if (now > service->members_due &&
        weir_tree_members(service->overlay, 1, 0.1, &members) == WEIR_OK) {
        service->arbiter = members->backs.ranges[0].first;
        service->members_due = now + 2;
        free(members);
    }
    weir_buffer_t letter = {0};
    weir_buffer_text(&letter, node->settings->node);
    for (int i = 0; i < service->job_count; i++)
        weir_buffer_text(&letter, service->jobs[i].name);
    tell(service, service->arbiter, DEMAND, &letter);
    service->calls = calls;
    DIR *listing = opendir(path_of("%s/calls", node->state).s);
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (unlinkat(dirfd(listing), entry->d_name, 0) == 0) {
            weir_buffer_text(&letter, entry->d_name);
            tell(service, service->arbiter, CALL, &letter);
        }
    }
    if (listing)
        closedir(listing);
}

void share_serve(service_t *service, double until)
{
    double now = tier_now();
    if (!service->overlay && now > service->members_due) {
        service->members_due = now + 10;
        share_open(service);
    }
    if (!service->overlay) {
        tier_sleep(until - now);
        return;
    }
    if (now > service->tick_due) {
        service->tick_due = now + TICK;
        tick(service, now);
    }
    const weir_tree_message_t *letter;
    weir_status_t status = weir_tree_hear(service->overlay, clock_left(until), &letter);
    for (; status == WEIR_OK; status = weir_tree_hear(service->overlay, 0, &letter)) {
        hear(service, letter);
        weir_tree_release(letter);
    }
    if (status != WEIR_TIMEOUT) {
        log_warning("draining alone until the session is back: %s", weir_last_error());
        leave_session(service);
    }
}
