/* A daemon's life. */
#include "overlay/daemon/daemon.h"

#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ORPHAN_TIMEOUTS = 6 };

/* ---- The machine ---- */

static bool receive(machine_t *machine, link_t *link, const record_t *record)
{
    machine_t *node = &((weir_daemon_t *)machine)->node.machine;
    return node->receive(node, link, record);
}

static void lose(machine_t *machine, link_t *link, loss_t loss, const char *reason)
{
    machine_t *node = &((weir_daemon_t *)machine)->node.machine;
    node->lose(node, link, loss, reason);
}

static void tick(machine_t *machine)
{
    weir_daemon_t *daemon = (weir_daemon_t *)machine;
    machine_t *both[] = {&daemon->node.machine, &daemon->agent.machine};
    for (size_t i = 0; i < COUNT_OF(both) && both[i]->tick; i++) {
        both[i]->alarm = INFINITY;
        both[i]->tick(both[i]);
    }
}

/* How long it may go on as it is, which is without limit unless nobody could ever stop it. */
static double lease(weir_daemon_t *daemon)
{
    const node_t *node = &daemon->node;
    const charter_t *charter = &daemon->charter;
    if (charter->is_transient && charter->lineage.count > 0)
        return node->parents > 0 && !node->seeker.parent ? 0 : INFINITY;
    if (charter->is_transient) {
        bool has_client = daemon->agent.own && daemon->agent.own->view.fronts.ranges.count > 0;
        daemon->has_had_a_client |= has_client;
        return has_client ? INFINITY : daemon->has_had_a_client ? 0 : charter->session.timeout;
    }
    return node->is_root && !node->is_manager && !daemon->is_standalone
               ? ORPHAN_TIMEOUTS * charter->session.timeout
               : INFINITY;
}

static void watch_lease(weir_daemon_t *daemon)
{
    double left = lease(daemon);
    if (isinf(left)) {
        daemon->alone_since = INFINITY;
        return;
    }
    double now = clock_now();
    daemon->alone_since = MIN(daemon->alone_since, now);
    if (now >= daemon->alone_since + left)
        node_bring_down(&daemon->node);
    else
        machine_wake(&daemon->machine, daemon->alone_since + left);
}

static bool has_found_its_place(const weir_daemon_t *daemon)
{
    return daemon->node.parents > 0 || daemon->node.is_root;
}

/* It may have, and programs of theirs to end. */
static bool has_lost_askers(const weir_daemon_t *daemon)
{
    return daemon->has_programs && daemon->agent.own->generation != daemon->agent_generation;
}

static void settle(machine_t *machine)
{
    weir_daemon_t *daemon = (weir_daemon_t *)machine;
    bridge_pump(&daemon->bridge);
    machine->alarm = MIN(daemon->node.machine.alarm, daemon->agent.machine.alarm);
    if (daemon->node.machine.starved || daemon->agent.machine.starved)
        daemon->end = WEIR_NO_MEMORY;
    else
        watch_lease(daemon);
    if (daemon->node.is_down && daemon->end == WEIR_OK)
        daemon->end = WEIR_END;
    const subscription_t *requests = daemon->agent.own;
    if (!daemon->is_woken &&
        (daemon->end != WEIR_OK ||
         (requests && (requests->inbox.count > 0 || has_lost_askers(daemon))) ||
         (daemon->is_seeking && has_found_its_place(daemon)))) {
        daemon->is_woken = true;
        eventfd_write(daemon->wake, 1);
    }
}

/* ---- The caller's thread ---- */

weir_status_t daemon_watch_descriptor(weir_daemon_t *daemon, int descriptor, watched_t *watched)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watched};
    if (epoll_ctl(daemon->epoll, EPOLL_CTL_ADD, descriptor, &event) != 0)
        return fail_errno("cannot watch a descriptor");
    return WEIR_OK;
}

weir_status_t daemon_watch(weir_daemon_t *daemon, watched_t *watched)
{
    return daemon_watch_descriptor(daemon, weir_process_descriptor(watched->process), watched);
}

void daemon_unwatch(weir_daemon_t *daemon, watched_t *watched)
{
    if (!watched->process)
        return;
    epoll_ctl(daemon->epoll, EPOLL_CTL_DEL, weir_process_descriptor(watched->process), NULL);
    weir_process_free(watched->process);
    watched->process = NULL;
}

int weir_daemon_descriptor(const weir_daemon_t *daemon)
{
    return daemon->epoll;
}

weir_status_t weir_daemon_progress(weir_daemon_t *daemon)
{
    struct epoll_event events[64];
    for (int i = epoll_wait(daemon->epoll, events, COUNT_OF(events), 0); i-- > 0;) {
        watched_t *watched = events[i].data.ptr;
        if (watched)
            watched->stirred(daemon, watched);
    }
    if (daemon->agent.own)
        agent_serve(daemon);
    for (unsigned i = 0; i < daemon->lane_count && daemon->charter.domain.receive_threads == 0; i++)
        weir_endpoint_progress(harbor_endpoint(daemon->harbor, i));

    harbor_lock(daemon->harbor);
    weir_status_t end = daemon->end;
    eventfd_t count;
    if (daemon->is_woken)
        eventfd_read(daemon->wake, &count);
    daemon->is_woken = false;
    daemon->has_programs = daemon->programs.count > 0;
    harbor_unlock(daemon->harbor);
    if (end == WEIR_END)
        return fail(WEIR_END, "the session is down");
    return end == WEIR_OK ? WEIR_OK : fail_memory();
}

const char *weir_daemon_greeting(const weir_daemon_t *daemon)
{
    return daemon->greeting;
}

const char *weir_daemon_log(const weir_daemon_t *daemon)
{
    return daemon->charter.is_transient ? "/dev/null" : daemon->log_path.s;
}

static void remove_files(const weir_daemon_t *daemon)
{
    weir_contact_t published;
    struct stat log;
    if (weir_contact_read(daemon->contact_path.s, &published) != WEIR_OK ||
        strcmp(published.address, daemon->contact.address) != 0)
        return;
    unlink(daemon->contact_path.s);
    if (stat(daemon->log_path.s, &log) == 0 && log.st_size == 0)
        unlink(daemon->log_path.s);
}

void weir_daemon_close(weir_daemon_t *daemon)
{
    const double for_last_words = 1;
    if (!daemon)
        return;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    if (*daemon->contact_path.s)
        remove_files(daemon);
    programs_free(daemon);
    children_free(daemon);
    if (daemon->harbor) {
        harbor_stop_work(daemon->harbor);
        harbor_lock(daemon->harbor);
        harbor_disown(daemon->harbor);
        if (daemon->agent.machine.driver)
            member_quit(&daemon->agent);
        node_free(&daemon->node);
        bridge_free(&daemon->bridge);
        harbor_unlock(daemon->harbor);
        harbor_close(daemon->harbor, for_last_words);
    }
    if (daemon->server && daemon->end == WEIR_OK)
        weir_server_drain(daemon->server, NULL, daemon->charter.session.timeout);
    weir_server_close(daemon->server);
    filters_free(daemon->filters);
    charter_free(&daemon->charter);
    if (daemon->epoll >= 0)
        close(daemon->epoll);
    if (daemon->wake >= 0)
        close(daemon->wake);
    free(daemon);
    failure_raise(&earlier);
}

/* ---- Starting ---- */

static bool has_ring_lane(const charter_t *charter)
{
    const domain_settings_t *domain = &charter->domain;
    return charter->domain_count > 1 && charter->places.items->order < domain->heirs &&
           (charter->session.tls_ca || domain->ring_listen || domain->port || domain->transport);
}

static void plan_lanes(weir_daemon_t *daemon, weir_endpoint_options_t *lanes)
{
    const charter_t *charter = &daemon->charter;
    const domain_settings_t *domain = &charter->domain;
    uint16_t port = own_place(daemon)->port;
    weir_endpoint_options_t lane = WEIR_ENDPOINT_OPTIONS_INIT;
    lane.transport = domain->transport;
    lane.listen = domain->listen;
    lane.secret = &charter->secret;
    lane.timeout = charter->session.timeout;
    lane.thread = domain->receive_threads > 0;
    lane.backlog_limit = 256 * MIB;
    if (charter->is_transient) { /* nothing attaches, and no child outlives its parent */
        lane.transport = "shm";
        lane.listening = own_place(daemon)->descendants > 0 || charter->lineage.count == 0;
        lane.rings = 0;
    }
    lane.spin = 0; /* its host's cores are the applications' */
    daemon->tree_lanes = own_place(daemon)->descendants > 0 ? lane_count(domain) : 1;
    for (unsigned i = 0; i < daemon->tree_lanes; i++) {
        lane.port_first = lane.port_last = port ? (uint16_t)(port + i + (i > 0)) : 0;
        lanes[daemon->lane_count++] = lane;
    }
    if (!has_ring_lane(charter))
        return;
    lane.transport = NULL;
    lane.listen = domain->ring_listen ? domain->ring_listen : domain->listen;
    lane.port_first = lane.port_last = port ? (uint16_t)(port + 1) : 0;
    lane.tls_ca = charter->session.tls_ca;
    lane.tls_certificate = domain->tls_certificate;
    lane.tls_key = domain->tls_key;
    lane.tls_name = domain->tls_name;
    lanes[daemon->lane_count++] = lane;
}

static void start_node(weir_daemon_t *daemon, unsigned ring_lane, uint32_t first_slot)
{
    const charter_t *charter = &daemon->charter;
    const place_t *place = own_place(daemon);
    const char *address = weir_endpoint_address(harbor_endpoint(daemon->harbor, 0));
    const char *ring_address = weir_endpoint_address(harbor_endpoint(daemon->harbor, ring_lane));
    snprintf(daemon->greeting, sizeof daemon->greeting, GREETING "%s %s", address, ring_address);
    node_settings_t settings = {
        .self = {charter->domain_index, place->order, address, ring_address},
        .rank = place->rank,
        .heirs = charter->is_transient ? 1 : (uint32_t)charter->domain.heirs,
        .first_slot = first_slot,
        .timeout = charter->session.timeout,
        .grace = charter->session.grace,
        .lineage = charter->lineage.items,
        .lineage_count = charter->lineage.count,
        .known = charter->heirs.items,
        .known_count = charter->heirs.count,
        .filters = daemon->filters};
    node_start(&daemon->node, &settings, harbor_driver(daemon->harbor));
}

/* This comes last, since the session counts a daemon as up once its agent has joined. */
static void start_agent(weir_daemon_t *daemon)
{
    weir_tree_id_t id = id_of(daemon->charter.domain_index, 0, own_place(daemon)->rank);
    harbor_lock(daemon->harbor);
    bridge_start(&daemon->bridge, &daemon->node.machine, &daemon->agent.machine);
    member_start(&daemon->agent,
                 &(member_settings_t){AGENT_SERVICE, WEIR_TREE_BACK, "", INFINITY, &id},
                 &daemon->bridge.driver);
    harbor_unlock(daemon->harbor);
}

static weir_status_t open_harbor(weir_daemon_t *daemon)
{
    const domain_settings_t *domain = &daemon->charter.domain;
    uint32_t first_slot = 0;
    if (daemon->is_standalone)
        TRY(standalone_first_slot(daemon, &first_slot));
    weir_endpoint_options_t lanes[MOST_LANES + 1];
    plan_lanes(daemon, lanes);
    harbor_settings_t settings = {.lanes = lanes,
                                  .lane_count = daemon->lane_count,
                                  .senders = (unsigned)domain->send_threads,
                                  .workers = (unsigned)domain->filter_threads,
                                  .machine = &daemon->machine,
                                  .settle = settle};
    settings.ring_lane = daemon->lane_count > daemon->tree_lanes ? daemon->tree_lanes : 0;
    TRY(harbor_open(&daemon->harbor, &settings));
    start_node(daemon, settings.ring_lane, first_slot);
    harbor_unlock(daemon->harbor);
    for (unsigned i = 0; i < daemon->lane_count && domain->receive_threads == 0; i++)
        TRY(daemon_watch_descriptor(
            daemon, weir_endpoint_descriptor(harbor_endpoint(daemon->harbor, i)), NULL));
    return WEIR_OK;
}

static weir_status_t await_place(weir_daemon_t *daemon)
{
    const charter_t *charter = &daemon->charter;
    for (bool is_starting = true; is_starting;) {
        TRY(weir_daemon_progress(daemon));
        harbor_lock(daemon->harbor);
        is_starting = daemon->is_seeking = !has_found_its_place(daemon);
        const node_t *node = &daemon->node;
        weir_status_t status = WEIR_OK;
        if (!is_starting && node->parents == 0 &&
            (charter->lineage.count > 0 || charter->domain_index > 0))
            status = fail(WEIR_PEER_LOST, "cannot join %s: %s",
                          charter->lineage.count > 0 ? "its parent" : "the ring",
                          node->obstacle ? node->obstacle : "there is no answer");
        harbor_unlock(daemon->harbor);
        TRY(status);
        if (is_starting)
            poll(&(struct pollfd){.fd = daemon->epoll, .events = POLLIN}, 1, -1);
    }
    return WEIR_OK;
}

static weir_status_t publish(weir_daemon_t *daemon)
{
    const charter_t *charter = &daemon->charter;
    unsigned rank = own_place(daemon)->rank;
    TRY(contact_make(daemon->node.settings.self.address, &charter->secret, charter->session.timeout,
                     &daemon->contact));
    daemon->log_path = folder_file(&daemon->folder, "%s.%u.log", charter->domain.name, rank);
    daemon->contact_path =
        folder_file(&daemon->folder, "%s.%u.contact", charter->domain.name, rank);
    return weir_contact_write(daemon->contact_path.s, &daemon->contact, charter->session.group);
}

static weir_status_t start(weir_daemon_t *daemon, const weir_daemon_options_t *options)
{
    const charter_t *charter = &daemon->charter;
    daemon->is_standalone = options->file;
    TRY(options->file ? standalone_charter(options, &daemon->charter)
                      : charter_decode(options->charter, &daemon->charter));
    size_t libraries = 0;
    while (charter->domain.filters && charter->domain.filters[libraries])
        libraries++;
    if (libraries > 0)
        TRY(filters_load(charter->domain.filters, libraries, &daemon->filters));
    if (!charter->is_transient) {
        TRY(folder_find(charter->session.state, charter->session.name, &daemon->folder));
        TRY(folder_make(&daemon->folder, charter->session.group));
    }
    if ((daemon->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (daemon->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return fail_errno("cannot make a descriptor");
    TRY(daemon_watch_descriptor(daemon, daemon->wake, NULL));
    TRY(open_harbor(daemon));
    if (!daemon->is_standalone)
        TRY(await_place(daemon));
    TRY(store_join(daemon));
    if (!charter->is_transient)
        TRY(publish(daemon));
    if (!charter->is_childless)
        TRY(children_launch(daemon));
    start_agent(daemon);
    return WEIR_OK;
}

weir_status_t weir_daemon_open(weir_daemon_t **opened, const weir_daemon_options_t *given)
{
    *opened = NULL;
    weir_daemon_options_t options = {0};
    TRY(sized_adopt(&options, sizeof options, given, "WEIR_DAEMON"));
    weir_daemon_t *daemon = calloc(1, sizeof *daemon);
    if (!daemon)
        return fail_memory();
    daemon->machine = (machine_t){receive, lose, tick, .alarm = INFINITY};
    daemon->agent.machine.alarm = daemon->alone_since = INFINITY;
    daemon->epoll = daemon->wake = -1;
    failure_t failure = {0};
    if (failure_keep(&failure, start(daemon, &options)) == WEIR_OK)
        *opened = daemon;
    else
        weir_daemon_close(daemon);
    return failure_raise(&failure);
}
