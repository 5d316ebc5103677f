/* The registry of transports. */
#include <strings.h>

#include "net/endpoint.h"
#include "net/fabric/fabric.h"
#include "net/transport/socket.h"

const weir_transport_t *transport_at(size_t index)
{
    static const weir_transport_t *const all[] = {&shm_transport, &tcp_transport, &ucx_transport,
                                                  &ofi_transport};
    return index < COUNT_OF(all) ? all[index] : NULL;
}

weir_status_t transport_find(const char *name, const weir_transport_t **transport)
{
    for (size_t i = 0; (*transport = transport_at(i)); i++)
        if (strcasecmp((*transport)->name, name) == 0)
            return status_context((*transport)->check(), "transport '%s' is not available", name);
    return fail(WEIR_UNSUPPORTED, "transport '%s' is not available; choose shm, tcp, ucx or ofi",
                name);
}

const char *weir_transport_name(size_t index)
{
    const weir_transport_t *transport = transport_at(index);
    return transport ? transport->name : NULL;
}

weir_status_t weir_transport_check(const char *name)
{
    const weir_transport_t *transport;
    return transport_find(name, &transport);
}
