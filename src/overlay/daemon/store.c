/* A session's key-value space is a pool, which the first heirs of its first domain serve. */
#include <stdio.h>
#include <xxhash.h>

#include "overlay/daemon/daemon.h"

enum { MOST_SERVERS = 3 };

weir_status_t store_join(weir_daemon_t *daemon)
{
    const charter_t *charter = &daemon->charter;
    const session_settings_t *session = &charter->session;
    if (session->store == 0)
        return WEIR_OK;
    if (session->directory)
        snprintf(daemon->directory.s, PATH_MAX, "%s", session->directory);
    else
        snprintf(daemon->directory.s, PATH_MAX, "%.4000s/.directory", daemon->folder.session.s);
    /* With a new secret, it is not the pool of an earlier session's dead servers. */
    snprintf(daemon->pool, sizeof daemon->pool, "/tree/%s/%04x", session->name,
             (unsigned)(XXH3_64bits(&charter->secret, sizeof charter->secret) & 0xffff));
    if (charter->domain_index > 0 ||
        own_place(daemon)->order >= MIN(charter->domain.heirs, MOST_SERVERS))
        return WEIR_OK;

    weir_server_options_t options = WEIR_SERVER_OPTIONS_INIT;
    options.memory = session->store;
    options.directory = daemon->directory.s;
    options.lease = MAX(session->timeout, 1);
    options.listen = charter->domain.listen;
    options.contact_group = session->group;
    weir_serve_options_t pool = WEIR_SERVE_OPTIONS_INIT;
    pool.replicas = WEIR_EVERY_MEMBER;
    weir_status_t status = weir_server_open(&daemon->server, &options);
    if (status == WEIR_OK)
        status = weir_server_join(daemon->server, daemon->pool, &pool);
    return status_context(status, "cannot serve the session's store");
}
