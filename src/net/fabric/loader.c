/* The transports that are plugins. Each is tcp, until the handshake has proved the peer. */
#include "net/fabric/port.h"
#include "net/transport/socket.h"

static weir_status_t check(const weir_transport_t *transport)
{
    const weir_fabric_t *table;
    TRY(tcp_transport.check());
    return fabric_load(transport, &table);
}

static weir_status_t check_ucx(void)
{
    return check(&ucx_transport);
}

static weir_status_t check_ofi(void)
{
    return check(&ofi_transport);
}

static weir_status_t listen_by_tcp(const weir_endpoint_options_t *options, int *listener,
                                   char *routes, size_t capacity)
{
    return tcp_transport.listen(options, listener, routes, capacity);
}

static weir_status_t dial_by_tcp(const char *route, bool nearby, int *socket)
{
    return tcp_transport.dial(route, nearby, socket);
}

#define PLUGIN_TRANSPORT(NAME)                                                                     \
    {                                                                                              \
        .size = sizeof(weir_transport_t), .name = #NAME, .check = check_##NAME,                    \
        .listen = listen_by_tcp, .dial = dial_by_tcp, .attach = link_attach,                       \
        .detach = link_detach, .send = parcel_send, .send_file = parcel_send_file,                 \
        .receive = parcel_receive, .undelivered = link_undelivered                                 \
    }

const weir_transport_t ucx_transport = PLUGIN_TRANSPORT(ucx);
const weir_transport_t ofi_transport = PLUGIN_TRANSPORT(ofi);

bool transport_is_fabric(const weir_transport_t *transport)
{
    return transport->attach == link_attach;
}

weir_status_t fabric_load(const weir_transport_t *transport, const weir_fabric_t **table)
{
    const char *package = transport == &ucx_transport ? "libucx-dev" : "libfabric-dev";
    plugin_t plugin;
    TRY(plugin_load("transport", transport->name, "weir_transport_plugin", package, &plugin));
    const char *failure = "";
    const weir_transport_t *loaded = ((__typeof__(weir_transport_plugin) *)plugin.entry)(&failure);
    if (!loaded)
        return fail(WEIR_UNSUPPORTED, "%s; it needs %s", failure, package);
    if (loaded->size < sizeof *loaded || !loaded->fabric || loaded->fabric->size < sizeof **table)
        return fail(WEIR_UNSUPPORTED, "%s is of an earlier Weir; build it again", plugin.path);
    *table = loaded->fabric;
    return WEIR_OK;
}
