/* ofi: one reliable, unconnected libfabric endpoint, with messages, RMA and atomic operations. */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include "provider.h"

enum { RECEIVES = 32, ADDRESS_MAX = 256, COMPLETIONS = 16 };

typedef struct remote {
    uint64_t address, key;
} remote_t;

typedef struct memory {
    struct fid_mr *region;
    remote_t remote;
} memory_t;

/* Removing an address cuts every connection to that process, and nothing says when it has ended.
 * So each address is entered once, and stays. */
typedef struct peer {
    struct peer *next;
    fi_addr_t entry;
    unsigned char address[ADDRESS_MAX];
} peer_t;

typedef struct library {
    weir_fabric_setup_t setup;
    struct fi_info *provider;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    peer_t *peers;
    size_t address_size;
    unsigned char address[ADDRESS_MAX];

    struct fi_context2 receives[RECEIVES];
    uint64_t unposted; /* a bit for each of them */
    size_t message_max;
    unsigned char *buffers;
    void *buffer_memory;
} library_t;

_Static_assert(sizeof(struct fi_context2) <= sizeof((weir_fabric_work_t){0}.room), "no room");

/* ---- Peers ---- */

static const char *ofi_join(void *context, weir_bytes_t address, void **joined)
{
    library_t *library = context;
    if (address.size != library->address_size)
        return "it uses another provider or kind of address; set FI_PROVIDER and listen alike";
    peer_t *peer = library->peers;
    while (peer && memcmp(peer->address, address.data, address.size) != 0)
        peer = peer->next;
    if (!peer) {
        if (!(peer = calloc(1, sizeof *peer)))
            return "out of memory";
        memcpy(peer->address, address.data, address.size);
        if (fi_av_insert(library->addresses, peer->address, 1, &peer->entry, 0, NULL) != 1) {
            free(peer);
            return "libfabric does not take its address";
        }
        peer->next = library->peers;
        library->peers = peer;
    }
    *joined = peer;
    return NULL;
}

static void ofi_leave(void *context, void *peer)
{
    (void)context, (void)peer;
}

/* ---- Memory ---- */

static const char *register_memory(library_t *library, void *data, size_t size, unsigned rights,
                                   memory_t *memory)
{
    const struct fi_domain_attr *domain = library->provider->domain_attr;
    uint64_t access = FI_SEND | FI_RECV | FI_READ | FI_WRITE |
                      (rights & WEIR_REMOTE_READ ? FI_REMOTE_READ : 0) |
                      (rights & WEIR_REMOTE_WRITE ? FI_REMOTE_WRITE : 0);
    uint64_t key = 0;
    if (getrandom(&key, domain->mr_key_size < sizeof key ? domain->mr_key_size : sizeof key, 0) < 0)
        return "no random key is to be had";
    TRY(fi_mr_reg, library->domain, data, size, access, 0, key, 0, &memory->region, NULL);
    if (domain->mr_mode & FI_MR_ENDPOINT) {
        TRY(fi_mr_bind, memory->region, &library->endpoint->fid, 0);
        TRY(fi_mr_enable, memory->region);
    }
    memory->remote = (remote_t){domain->mr_mode & FI_MR_VIRT_ADDR ? (uintptr_t)data : 0,
                                fi_mr_key(memory->region)};
    return NULL;
}

static void ofi_withdraw(void *context, void *enrolled)
{
    (void)context;
    memory_t *memory = enrolled;
    if (memory && memory->region)
        fi_close(&memory->region->fid);
    free(memory);
}

static const char *ofi_enroll(void *context, void *data, size_t size, unsigned rights,
                              void **enrolled)
{
    memory_t *memory = calloc(1, sizeof *memory);
    const char *failure =
        memory ? register_memory(context, data, size, rights, memory) : "out of memory";
    if (failure)
        ofi_withdraw(context, memory);
    else
        *enrolled = memory;
    return failure;
}

static weir_bytes_t ofi_pack(void *context, void *memory)
{
    (void)context;
    return (weir_bytes_t){&((memory_t *)memory)->remote, sizeof(remote_t)};
}

static const char *ofi_unpack(void *context, void *peer, weir_bytes_t key, void **remote)
{
    (void)context, (void)peer;
    if (key.size != sizeof(remote_t) || !(*remote = malloc(key.size)))
        return "the key is of no use";
    memcpy(*remote, key.data, key.size);
    return NULL;
}

static void ofi_forget(void *context, void *remote)
{
    (void)context;
    free(remote);
}

static void *describe(const void *memory)
{
    return fi_mr_desc(((const memory_t *)memory)->region);
}

/* ---- Work ---- */

static ssize_t start_rma(struct fid_ep *endpoint, weir_fabric_work_t *work)
{
    const remote_t *remote = work->remote;
    uint64_t address = remote->address + work->offset;
    fi_addr_t peer = ((peer_t *)work->peer)->entry;
    void *memory = describe(work->memory);
    weir_fabric_words_t *words = work->data;
    enum fi_datatype word = work->size == sizeof(uint32_t) ? FI_UINT32 : FI_UINT64;
    switch (work->kind) {
    case WEIR_FABRIC_READ:
        return fi_read(endpoint, work->data, work->size, memory, peer, address, remote->key, work);
    case WEIR_FABRIC_WRITE:
        return fi_writemsg(
            endpoint,
            &(struct fi_msg_rma){.msg_iov = &(struct iovec){work->data, work->size},
                                 .desc = &memory,
                                 .iov_count = 1,
                                 .addr = peer,
                                 .rma_iov = &(struct fi_rma_iov){address, work->size, remote->key},
                                 .rma_iov_count = 1,
                                 .context = work},
            FI_COMPLETION | FI_DELIVERY_COMPLETE);
    case WEIR_FABRIC_FETCH_ADD:
        return fi_fetch_atomic(endpoint, &words->operand, 1, memory, &words->before, memory, peer,
                               address, remote->key, word, FI_SUM, work);
    default:
        return fi_compare_atomic(endpoint, &words->operand, 1, memory, &words->expected, memory,
                                 &words->before, memory, peer, address, remote->key, word, FI_CSWAP,
                                 work);
    }
}

static bool ofi_post(void *context, weir_fabric_work_t *work)
{
    library_t *library = context;
    fi_addr_t peer = ((peer_t *)work->peer)->entry;
    bool sending = work->kind == WEIR_FABRIC_SEND;
    bool injected =
        sending && work->size <= 64 && work->size <= library->provider->tx_attr->inject_size;
    ssize_t code = injected  ? fi_inject(library->endpoint, work->data, work->size, peer)
                   : sending ? fi_send(library->endpoint, work->data, work->size,
                                       describe(work->memory), peer, work)
                             : start_rma(library->endpoint, work);
    if (code == -FI_EAGAIN)
        return false;
    if (code != 0 || injected)
        library->setup.finished(library->setup.context, work, libfabric_explain("posting", code));
    return true;
}

static void post_receives(library_t *library)
{
    for (; library->unposted; library->unposted &= library->unposted - 1) {
        size_t index = (size_t)__builtin_ctzll(library->unposted);
        if (fi_recv(library->endpoint, library->buffers + index * library->message_max,
                    library->message_max, describe(library->buffer_memory), FI_ADDR_UNSPEC,
                    &library->receives[index]))
            return;
    }
}

static void complete(library_t *library, void *context, size_t size, int error)
{
    size_t index = ((uintptr_t)context - (uintptr_t)library->receives) / sizeof *library->receives;
    if (index < RECEIVES) {
        if (!error)
            library->setup.arrived(library->setup.context,
                                   library->buffers + index * library->message_max, size);
        library->unposted |= (uint64_t)1 << index;
    } else if (context) { /* an injected message that fails has none */
        library->setup.finished(library->setup.context, context,
                                libfabric_explain("completing", error));
    }
}

/* Reading the queue is also what makes a provider with manual progress work. */
static bool ofi_progress(void *context)
{
    library_t *library = context;
    struct fi_cq_msg_entry entries[COMPLETIONS];
    post_receives(library);
    ssize_t count = fi_cq_read(library->completions, entries, COMPLETIONS);
    for (ssize_t i = 0; i < count; i++)
        complete(library, entries[i].op_context, entries[i].len, 0);
    struct fi_cq_err_entry error = {0};
    if (count != -FI_EAVAIL || fi_cq_readerr(library->completions, &error, 0) != 1)
        return count > 0;
    complete(library, error.op_context, 0, error.err ? error.err : FI_EOTHER);
    return true;
}

static bool ofi_arm(void *context)
{
    library_t *library = context;
    post_receives(library);
    return fi_trywait(library->fabric, &(struct fid *){&library->completions->fid}, 1) == 0;
}

/* ---- Opening and closing ---- */

static const char *open_endpoint(library_t *library, weir_fabric_facts_t *facts)
{
    TRY(libfabric.fabric, library->provider->fabric_attr, &library->fabric, NULL);
    TRY(fi_domain, library->fabric, library->provider, &library->domain, NULL);
    struct fi_av_attr addresses = {.type = FI_AV_UNSPEC};
    TRY(fi_av_open, library->domain, &addresses, &library->addresses, NULL);
    struct fi_cq_attr completions = {.format = FI_CQ_FORMAT_MSG, .wait_obj = FI_WAIT_FD};
    TRY(fi_cq_open, library->domain, &completions, &library->completions, NULL);
    TRY(fi_endpoint, library->domain, library->provider, &library->endpoint, NULL);
    TRY(fi_ep_bind, library->endpoint, &library->addresses->fid, 0);
    TRY(fi_ep_bind, library->endpoint, &library->completions->fid, FI_TRANSMIT | FI_RECV);
    TRY(fi_enable, library->endpoint);
    TRY(fi_control, &library->completions->fid, FI_GETWAIT, &facts->descriptor);
    library->address_size = sizeof library->address;
    TRY(fi_getname, &library->endpoint->fid, library->address, &library->address_size);

    facts->address = (weir_bytes_t){library->address, library->address_size};
    facts->message_max = library->message_max = provider_message_max(library->provider);
    facts->atomics = provider_has_atomics(library->provider);
    facts->pins = library->provider->domain_attr->mr_mode & FI_MR_ALLOCATED;
    facts->checks_keys = true;

    if (!(library->buffers = aligned_alloc(4096, RECEIVES * library->message_max)))
        return "out of memory";
    library->unposted = UINT64_MAX >> (64 - RECEIVES);
    return ofi_enroll(library, library->buffers, RECEIVES * library->message_max, 0,
                      &library->buffer_memory);
}

/* Closing the endpoint discards its work, with no completions. */
static void ofi_stop(void *context)
{
    library_t *library = context;
    if (library->endpoint)
        fi_close(&library->endpoint->fid);
    library->endpoint = NULL;
}

static void ofi_close(void *context)
{
    library_t *library = context;
    ofi_stop(library);
    ofi_withdraw(library, library->buffer_memory);
    /* Each starts with its fid. */
    void *parts[] = {library->completions, library->addresses, library->domain, library->fabric};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (parts[i])
            fi_close(parts[i]);
    libfabric.freeinfo(library->provider);
    for (peer_t *peer; (peer = library->peers); free(peer))
        library->peers = peer->next;
    free(library->buffers);
    free(library);
}

static const char *ofi_open(const weir_fabric_setup_t *setup, void **opened,
                            weir_fabric_facts_t *facts)
{
    library_t *library = calloc(1, sizeof *library);
    if (!library)
        return "out of memory";
    library->setup = *setup;
    const char *failure = provider_choose(setup, &library->provider);
    if (!failure)
        failure = open_endpoint(library, facts);
    if (failure)
        ofi_close(library);
    else
        *opened = library;
    return failure;
}

const weir_transport_t *weir_transport_plugin(const char **failure)
{
    static const weir_fabric_t fabric = {
        .size = sizeof fabric,
        .open = ofi_open,
        .stop = ofi_stop,
        .close = ofi_close,
        .progress = ofi_progress,
        .arm = ofi_arm,
        .join = ofi_join,
        .leave = ofi_leave,
        .enroll = ofi_enroll,
        .withdraw = ofi_withdraw,
        .pack = ofi_pack,
        .unpack = ofi_unpack,
        .forget = ofi_forget,
        .post = ofi_post,
    };
    static const weir_transport_t transport = {sizeof transport, "ofi", .fabric = &fabric};
    *failure = libfabric_load();
    return *failure ? NULL : &transport;
}
