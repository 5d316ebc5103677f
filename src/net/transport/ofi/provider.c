#include "provider.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

static struct fi_info *make_hints(const weir_fabric_setup_t *setup, uint64_t capabilities)
{
    struct fi_info *hints = libfabric.dupinfo(NULL);
    if (!hints)
        return NULL;
    hints->caps = FI_MSG | FI_RMA | capabilities;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode =
        FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    if (setup->loopback && !getenv("FI_PROVIDER"))
        hints->fabric_attr->prov_name = strdup("tcp");
    return hints;
}

/* Some providers answer with any address that they like. */
static bool listens_at(const struct fi_info *provider, const char *address)
{
    char text[INET6_ADDRSTRLEN];
    uint32_t format = provider->addr_format;
    return (format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6) &&
           provider->src_addr &&
           getnameinfo(provider->src_addr, (socklen_t)provider->src_addrlen, text, sizeof text,
                       NULL, 0, NI_NUMERICHOST) == 0 &&
           strcmp(text, address) == 0;
}

static struct fi_info *find(const weir_fabric_setup_t *setup, uint64_t capabilities)
{
    struct fi_info *hints = make_hints(setup, capabilities);
    struct fi_info *all = NULL;
    if (hints)
        libfabric.getinfo(OFI_VERSION, setup->address, NULL, setup->address ? FI_SOURCE : 0, hints,
                          &all);
    const struct fi_info *best = all;
    while (best && setup->address && !listens_at(best, setup->address))
        best = best->next;
    struct fi_info *chosen = best ? libfabric.dupinfo(best) : NULL;
    libfabric.freeinfo(all);
    libfabric.freeinfo(hints);
    return chosen;
}

/* The core provider comes first in a name such as "tcp;ofi_rxm". */
static bool is_same_core(const struct fi_info *a, const struct fi_info *b)
{
    size_t length = strcspn(a->fabric_attr->prov_name, ";");
    return length == strcspn(b->fabric_attr->prov_name, ";") &&
           strncmp(a->fabric_attr->prov_name, b->fabric_attr->prov_name, length) == 0;
}

/* Atomic operations are welcome, but no reason to pass over a faster network. */
const char *provider_choose(const weir_fabric_setup_t *setup, struct fi_info **chosen)
{
    struct fi_info *plain = find(setup, 0);
    if (!plain)
        return "libfabric has no provider of reliable messages and RMA where this side listens; "
               "see listen, FI_PROVIDER and `fi_info -t FI_EP_RDM`";
    struct fi_info *atomic = find(setup, FI_ATOMIC);
    bool better = atomic && provider_has_atomics(atomic) && is_same_core(plain, atomic);
    *chosen = better ? atomic : plain;
    libfabric.freeinfo(better ? plain : atomic);
    return NULL;
}

/* fi_atomic(3) promises nothing about the processor. RxM does them on it, in software. */
bool provider_has_atomics(const struct fi_info *provider)
{
    return (provider->caps & FI_ATOMIC) && strstr(provider->fabric_attr->prov_name, "ofi_rxm");
}

/* A message that the receiver has to fetch would tie up one of its buffers while the sender is
 * stopped. RxM sends 16 KiB at once; a provider of its own on TCP sends any size so. */
size_t provider_message_max(const struct fi_info *provider)
{
    const char *name = provider->fabric_attr->prov_name;
    size_t most = strcmp(name, "tcp") == 0 || strcmp(name, "net") == 0 ? 128 << 10 : 16 << 10;
    return most < provider->ep_attr->max_msg_size ? most : provider->ep_attr->max_msg_size;
}
