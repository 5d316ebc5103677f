/* Opening a daemon: its endpoints, its place in the tree, its contact file and its children. */
#include "overlay/daemon/daemon.h"

#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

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
                                  .settle = daemon_settle};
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
        is_starting = daemon->is_seeking = !daemon_has_its_place(daemon);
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
    daemon->machine = daemon_machine();
    daemon->agent.machine.alarm = daemon->alone_since = INFINITY;
    daemon->epoll = daemon->wake = -1;
    failure_t failure = {0};
    if (failure_keep(&failure, start(daemon, &options)) == WEIR_OK)
        *opened = daemon;
    else
        weir_daemon_close(daemon);
    return failure_raise(&failure);
}
