/* A server's life, and the calls that its owner makes. */

#include "store/compute/builtin.h"
#include "store/server/persist.h"

void server_settle(weir_server_t *server)
{
    for (bool again = true; again;) {
        again = false;
        TAILQ_EACH (member, &server->members, node) {
            if (member->unblocked) {
                member->unblocked = false;
                member_stir(member);
            }
        }
        park_run_woken(server);
        while (!TAILQ_EMPTY(&server->unflushed_peers))
            peer_flush(TAILQ_FIRST(&server->unflushed_peers));
        TAILQ_EACH (member, &server->members, node) {
            if (member->persister)
                persist_advance(member->persister);
            again |= member->unblocked;
        }
    }
    while (!TAILQ_EMPTY(&server->unflushed_sessions))
        session_flush(TAILQ_FIRST(&server->unflushed_sessions));
}

/* ---- Opening and closing ---- */

static weir_status_t create(weir_server_t **created)
{
    weir_server_t *server = *created = calloc(1, sizeof *server);
    if (!server)
        return fail_memory();
    server->name = process_text();
    TAILQ_INIT(&server->members);
    TAILQ_INIT(&server->stretches);
    TAILQ_INIT(&server->woken);
    TAILQ_INIT(&server->unflushed_sessions);
    TAILQ_INIT(&server->unflushed_peers);
    return WEIR_OK;
}

static weir_status_t start_serving(weir_server_t *server, uint64_t budget)
{
    TRY(choose_budget(&budget));
    TRY(builtin_register(server));
    HOLDING(server->endpoint);
    TRY(heap_open(&server->heap, server->endpoint, budget));
    server->heap.region_gone = sessions_announce_unmap;
    server->heap.context = server;
    TRY(stretches_open(server));
    return weir_channel_open(server->endpoint, CHANNEL_TO_MEMBER, &session_channel, server);
}

weir_status_t server_embed(weir_server_t **server, weir_endpoint_t *endpoint, uint64_t budget)
{
    TRY(create(server));
    (*server)->endpoint = endpoint;
    TRY(start_serving(*server, budget));
    member_t *member;
    TRY(member_create(*server, "", (applicant_t){.id = SOLE_MEMBER}, &member));
    layout_t layout;
    layout_of_sole_member(&layout);
    return member_adopt(member, &layout);
}

static weir_status_t start(weir_server_t *server, const weir_server_options_t *options)
{
    server->lease = options->lease;
    server->timeout = options->timeout;
    weir_endpoint_options_t net = store_endpoint_options();
    net.transport = options->transport;
    net.listen = options->listen;
    net.port_first = options->port_first;
    net.port_last = options->port_last;
    net.contact_group = options->contact_group;
    net.timeout = options->timeout;
    net.thread = options->thread;
    TRY(weir_endpoint_open(&server->endpoint, &net));
    TRY(start_serving(server, options->memory));
    TRY(weir_channel_open(server->endpoint, CHANNEL_FROM_MEMBER, &peer_channel, server));

    weir_dir_options_t dir = WEIR_DIR_OPTIONS_INIT;
    dir.endpoint = server->endpoint;
    dir.timeout = options->timeout;
    dir.lease = options->lease;
    dir.host = options->host_directory;
    dir.listen = options->listen;
    dir.port_first = options->port_first;
    dir.port_last = options->port_last;
    dir.contact_group = options->contact_group;
    return weir_dir_open(&server->dir, options->directory, &dir);
}

weir_status_t weir_server_open(weir_server_t **server, const weir_server_options_t *given)
{
    *server = NULL;
    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_SERVER_OPTIONS_INIT"));
    TRY(create(server));
    weir_status_t status = start(*server, &options);
    if (status != WEIR_OK) {
        weir_server_close(*server);
        *server = NULL;
    }
    return status_context(status, "cannot start a server");
}

void server_stop(weir_server_t *server)
{
    weir_timer_free(server->deferral.timer);
    TAILQ_EACH (member, &server->members, node)
        member_free(member);
    if (server->heap.endpoint)
        heap_close(&server->heap);
    if (server->stretch_heap.endpoint)
        heap_close(&server->stretch_heap);
}

void server_free(weir_server_t *server)
{
    for (size_t i = 0; i < server->registered.count; i++)
        free(server->registered.items[i]);
    free(server->registered.items);
    names_free(&server->operators);
    free(server->edits.items);
    free(server->blobs.items);
    weir_buffer_free(&server->reply);
    free(server);
}

static void leave(member_t *member)
{
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    persist_stop(member);
    membership_end(member);
    HOLDING(member->server->endpoint);
    member_free(member);
    failure_raise(&earlier);
}

void weir_server_close(weir_server_t *server)
{
    const double for_last_answers = 1;
    if (!server)
        return;
    TAILQ_EACH (member, &server->members, node)
        leave(member);
    weir_dir_close(server->dir);
    if (server->endpoint) {
        HOLDING(server->endpoint);
        server_stop(server);
    }
    weir_endpoint_close(server->endpoint, for_last_answers);
    server_free(server);
}

/* ---- Operators ---- */

weir_status_t weir_server_register(weir_server_t *server, const char *name, weir_operator_fn *run,
                                   void *context)
{
    if (!name || !*name || strlen(name) > WEIR_OPERATOR_NAME_MAX || !run)
        return fail(WEIR_INVALID, "an operator needs a function, and a name of 1 to %d bytes",
                    WEIR_OPERATOR_NAME_MAX);
    HOLDING(server->endpoint);
    registered_t *registered = names_find(&server->operators, name);
    if (!registered) {
        if (!ARRAY_RESERVE(server->registered, server->registered.count + 1) ||
            !(registered = malloc(sizeof *registered + strlen(name) + 1)))
            return fail_memory();
        server->registered.items[server->registered.count++] = registered;
        memcpy(registered->name, name, strlen(name) + 1);
        TRY(names_set(&server->operators, registered->name, registered));
    }
    registered->run = run;
    registered->context = context;
    return WEIR_OK;
}

weir_status_t weir_server_load(weir_server_t *server, const char *plugin)
{
    plugin_t loaded;
    TRY(plugin_load_named("operator", plugin, "weir_operator_plugin", &loaded));
    weir_operator_plugin_fn *list = (weir_operator_plugin_fn *)loaded.entry;
    for (const weir_operator_t *each = list(); each && each->name; each++)
        TRY(weir_server_register(server, each->name, each->run, each->context));
    return WEIR_OK;
}

/* ---- Pools ---- */

/* As the directory has it: repeated and trailing slashes do not count. */
static bool same_path(const char *a, const char *b)
{
    for (;;) {
        a += strspn(a, "/");
        b += strspn(b, "/");
        size_t length = strcspn(a, "/");
        if (length != strcspn(b, "/") || memcmp(a, b, length) != 0)
            return false;
        if (length == 0)
            return true;
        a += length;
        b += length;
    }
}

/* With a NULL path, any. One that another thread is joining or leaving does not count. */
static member_t *find_member(const weir_server_t *server, const char *path)
{
    TAILQ_EACH (member, &server->members, node)
        if (member->joined && (!path || same_path(member->path, path)))
            return member;
    return NULL;
}

static weir_status_t enlist(weir_server_t *server, const char *path,
                            const weir_serve_options_t *options, member_t **member)
{
    if (options->seat < WEIR_ANY_SEAT || options->seat >= WEIR_SEATS)
        return fail(WEIR_INVALID, "a seat is from 0 to %d", WEIR_SEATS - 1);
    if (options->replicas > WEIR_SEATS && options->replicas != WEIR_EVERY_MEMBER)
        return fail(WEIR_INVALID, "a pool has at most %d replicas", WEIR_SEATS);
    applicant_t self = {0, options->seat, options->replicas, server->name.s, 0};
    TRY(random_identity(&self.id));
    HOLDING(server->endpoint);
    if (find_member(server, path))
        return fail(WEIR_BUSY, "this server is a member already");
    return member_create(server, path, self, member);
}

weir_status_t weir_server_join(weir_server_t *server, const char *path,
                               const weir_serve_options_t *given)
{
    weir_serve_options_t options = WEIR_SERVE_OPTIONS_INIT;
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_SERVE_OPTIONS_INIT"));
    if (!path)
        return fail(WEIR_INVALID, "name the pool to join, such as /job7/pool");
    member_t *member = NULL;
    weir_status_t status = enlist(server, path, &options, &member);
    if (status == WEIR_OK && ((status = persist_open(member, &options)) != WEIR_OK ||
                              (status = membership_start(member)) != WEIR_OK))
        leave(member);
    if (status != WEIR_OK)
        return status_context(status, "cannot join pool '%s'", path);
    HOLDING(server->endpoint);
    member->joined = true;
    return WEIR_OK;
}

typedef struct drain {
    weir_server_t *server;
    const char *path;
} drain_t;

static bool is_chosen(const drain_t *drain, const member_t *member)
{
    return member->joined && (!drain->path || same_path(member->path, drain->path));
}

static weir_status_t check_may_leave(const member_t *member)
{
    TRY(save_check_finished(member));
    if (!member->gone)
        return fail(WEIR_TIMEOUT, "this server's rows are still on their way to the other members");
    return WEIR_OK;
}

static bool is_handed_over(void *context)
{
    const drain_t *drain = context;
    TAILQ_EACH (member, &drain->server->members, node)
        if (is_chosen(drain, member) && check_may_leave(member) != WEIR_OK)
            return false;
    return true;
}

static weir_status_t fail_no_member(const char *path)
{
    return fail(WEIR_NOT_FOUND, "this server is not a member of pool '%s'", path ? path : "");
}

static weir_status_t hand_over(drain_t *drain, double timeout)
{
    weir_server_t *server = drain->server;
    HOLDING(server->endpoint);
    if (drain->path && !find_member(server, drain->path))
        return fail_no_member(drain->path);
    TAILQ_EACH (member, &server->members, node) {
        if (is_chosen(drain, member)) {
            member->leaving = true;
            member_review_soon(member);
        }
    }
    weir_status_t status = weir_endpoint_wait(server->endpoint, is_handed_over, drain, timeout);
    TAILQ_EACH (member, &server->members, node)
        if (status == WEIR_TIMEOUT && is_chosen(drain, member))
            TRY(check_may_leave(member));
    return status == WEIR_TIMEOUT ? WEIR_OK : status;
}

static member_t *take_gone(const drain_t *drain)
{
    HOLDING(drain->server->endpoint);
    TAILQ_EACH (member, &drain->server->members, node) {
        if (is_chosen(drain, member) && check_may_leave(member) == WEIR_OK) {
            member->joined = false;
            return member;
        }
    }
    return NULL;
}

weir_status_t weir_server_drain(weir_server_t *server, const char *path, double timeout)
{
    drain_t drain = {server, path};
    failure_t failure = {0};
    failure_keep(&failure, hand_over(&drain, timeout));
    for (member_t *member; (member = take_gone(&drain));) {
        if (member->stranded)
            failure_keep(
                &failure,
                fail(WEIR_PEER_LOST,
                     "left pool '%s' without handing its rows over: the directory is silent",
                     member->path));
        leave(member);
    }
    return failure_raise(&failure);
}

weir_status_t weir_server_status(weir_server_t *server, const char *path,
                                 weir_member_t *description)
{
    HOLDING(server->endpoint);
    const member_t *member = path ? find_member(server, path) : NULL;
    if (!member)
        return fail_no_member(path);
    member_describe(member, description);
    return WEIR_OK;
}

static bool is_interrupted(void *server)
{
    return ((weir_server_t *)server)->interrupted;
}

void weir_server_run(weir_server_t *server, double seconds)
{
    HOLDING(server->endpoint);
    weir_endpoint_wait(server->endpoint, is_interrupted, server, seconds);
    server->interrupted = false;
}

void weir_server_interrupt(weir_server_t *server)
{
    HOLDING(server->endpoint);
    server->interrupted = true;
}
