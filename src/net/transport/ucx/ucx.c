/* ucx: one UCP worker for an endpoint, with active messages, RMA and atomic operations. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <ucp/api/ucp.h>
#include <ucs/debug/debug.h>
#include <ucs/debug/log_def.h>

#include <weir/transport.h>

enum { MESSAGE_ID = 0, MESSAGE_MAX = 63 << 10 /* within one segment of its TCP transport */ };

/* UCX pairs up the endpoints of two workers by counting them, so closing one of several could cut
 * another. Each worker therefore gets one, which stays until it fails. */
typedef struct peer {
    struct peer *next;
    struct library *library;
    ucp_ep_h endpoint;
    void *connecting; /* a flush, until it is over */
    bool greeted;
    unsigned users;
    bool failed;
    size_t size;
    unsigned char address[];
} peer_t;

typedef struct library {
    weir_fabric_setup_t setup;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    peer_t *peers;
    bool has_failed_peers;
    bool stopped;
    bool may_emulate; /* see has_rma_lane() */
} library_t;

typedef struct memory {
    ucp_mem_h handle;
    size_t size;
    unsigned char key[]; /* the address, and then UCX's own */
} memory_t;

typedef struct remote {
    uint64_t address;
    ucp_rkey_h key;
} remote_t;

static const char *explain(const char *call, ucs_status_t status)
{
    static _Thread_local char text[160];
    if (status == UCS_OK)
        return NULL;
    snprintf(text, sizeof text, "%s: %s", call, ucs_status_string(status));
    return text;
}

#define TRY(function, ...)                                                                         \
    do {                                                                                           \
        ucs_status_t tried = function(__VA_ARGS__);                                                \
        if (tried != UCS_OK)                                                                       \
            return explain(#function, tried);                                                      \
    } while (0)

/* ---- Peers ---- */

static void on_failure(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint, (void)status;
    peer_t *peer = context;
    peer->failed = peer->library->has_failed_peers = true;
    peer->library->setup.lost(peer->library->setup.context, peer);
}

/* A forced close waits for nothing from the peer. */
static void close_peer(peer_t *peer)
{
    if (!peer->endpoint)
        return;
    void *request = ucp_ep_close_nbx(peer->endpoint,
                                     &(ucp_request_param_t){.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                                            .flags = UCP_EP_CLOSE_FLAG_FORCE});
    peer->endpoint = NULL;
    if (peer->connecting)
        ucp_request_free(peer->connecting);
    peer->connecting = NULL;
    if (!UCS_PTR_IS_PTR(request))
        return;
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        ucp_worker_progress(peer->library->worker);
    ucp_request_free(request);
}

static void drop_failed_peers(library_t *library)
{
    library->has_failed_peers = false;
    for (peer_t **place = &library->peers, *peer; (peer = *place);) {
        if (peer->failed && peer->users == 0) {
            close_peer(peer);
            *place = peer->next;
            free(peer);
        } else {
            place = &peer->next;
        }
    }
}

/* UCX 1.13 aborts if a peer dies while its own handshake waits for the connection. So that is put
 * off until the connection stands, when the first message, which asks for a reply, sets it off. */
static bool is_connecting(peer_t *peer)
{
    if (peer->connecting && ucp_request_check_status(peer->connecting) != UCS_INPROGRESS) {
        ucp_request_free(peer->connecting);
        peer->connecting = NULL;
    }
    return peer->connecting != NULL;
}

static const char *ucx_join(void *context, weir_bytes_t address, void **joined)
{
    library_t *library = context;
    peer_t *peer = library->peers;
    while (peer && (peer->failed || peer->size != address.size ||
                    memcmp(peer->address, address.data, address.size) != 0))
        peer = peer->next;
    if (!peer) {
        if (!(peer = malloc(sizeof *peer + address.size)))
            return "out of memory";
        *peer = (peer_t){library->peers, library, .size = address.size};
        memcpy(peer->address, address.data, address.size);
        ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                                    UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                                    UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                      .address = (const ucp_address_t *)peer->address,
                                      .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                                      .err_handler = {on_failure, peer}};
        ucs_status_t status = ucp_ep_create(library->worker, &parameters, &peer->endpoint);
        if (status != UCS_OK) {
            free(peer);
            return explain("ucp_ep_create", status);
        }
        void *flush = ucp_ep_flush_nbx(peer->endpoint, &(ucp_request_param_t){0});
        peer->connecting = UCS_PTR_IS_PTR(flush) ? flush : NULL;
        library->peers = peer;
    }
    peer->users++;
    *joined = peer;
    return NULL;
}

static void ucx_leave(void *context, void *left)
{
    peer_t *peer = left;
    peer->users--;
    ((library_t *)context)->has_failed_peers |= peer->failed;
}

/* ---- Memory ---- */

static const char *ucx_enroll(void *context, void *data, size_t size, unsigned rights,
                              void **enrolled)
{
    library_t *library = context;
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_PROT,
        .address = data,
        .length = size,
        .prot = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE |
                (rights & WEIR_REMOTE_READ ? UCP_MEM_MAP_PROT_REMOTE_READ : 0) |
                (rights & WEIR_REMOTE_WRITE ? UCP_MEM_MAP_PROT_REMOTE_WRITE : 0)};
    ucp_mem_h handle;
    TRY(ucp_mem_map, library->context, &parameters, &handle);
    void *key = NULL;
    size_t key_size = 0;
    ucs_status_t status =
        rights ? ucp_rkey_pack(library->context, handle, &key, &key_size) : UCS_OK;
    memory_t *memory = status ? NULL : malloc(sizeof *memory + sizeof(uint64_t) + key_size);
    if (memory) {
        *memory = (memory_t){handle, sizeof(uint64_t) + key_size};
        memcpy(memory->key, &(uint64_t){(uintptr_t)data}, sizeof(uint64_t));
        if (key)
            memcpy(memory->key + sizeof(uint64_t), key, key_size);
        *enrolled = memory;
    } else {
        ucp_mem_unmap(library->context, handle);
    }
    if (key)
        ucp_rkey_buffer_release(key);
    return memory ? NULL : explain("ucp_rkey_pack", status ? status : UCS_ERR_NO_MEMORY);
}

static void ucx_withdraw(void *context, void *memory)
{
    ucp_mem_unmap(((library_t *)context)->context, ((memory_t *)memory)->handle);
    free(memory);
}

static weir_bytes_t ucx_pack(void *context, void *memory)
{
    (void)context;
    return (weir_bytes_t){((memory_t *)memory)->key, ((memory_t *)memory)->size};
}

/* Without one, UCX answers RMA in software, and aborts the owner if the peer that asked has died.
 * Only this text tells. */
static bool has_rma_lane(const peer_t *peer)
{
    char text[4096] = "";
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    if (!stream)
        return false;
    ucp_ep_print_info(peer->endpoint, stream);
    fclose(stream);
    return strstr(text, " get[") != NULL;
}

static const char *ucx_unpack(void *context, void *owner, weir_bytes_t key, void **unpacked)
{
    const library_t *library = context;
    const peer_t *peer = owner;
    if (peer->failed || !(library->may_emulate || has_rma_lane(peer)))
        return "no device does RMA with this peer";
    remote_t *remote = key.size > sizeof(uint64_t) ? malloc(sizeof *remote) : NULL;
    if (!remote)
        return "the key is of no use";
    memcpy(&remote->address, key.data, sizeof(uint64_t));
    ucs_status_t status =
        ucp_ep_rkey_unpack(peer->endpoint, (const char *)key.data + sizeof(uint64_t), &remote->key);
    if (status == UCS_OK)
        *unpacked = remote;
    else
        free(remote);
    return explain("ucp_ep_rkey_unpack", status);
}

static void ucx_forget(void *context, void *remote)
{
    (void)context;
    ucp_rkey_destroy(((remote_t *)remote)->key);
    free(remote);
}

/* ---- Work ---- */

static void finish(weir_fabric_work_t *work, ucs_status_t status)
{
    const weir_fabric_setup_t *setup = &((peer_t *)work->peer)->library->setup;
    setup->finished(setup->context, work, status == UCS_OK ? NULL : ucs_status_string(status));
}

/* The part of each of UCX's requests that is set aside for its user. */
typedef struct request {
    const library_t *library; /* NULL until it has been posted */
} request_t;

static void clear_request(void *request)
{
    *(request_t *)request = (request_t){0};
}

/* A request can outlast its endpoint's close, and end only with the worker, after its work. */
static void on_completion(void *request, ucs_status_t status, void *work)
{
    const library_t *library = ((request_t *)request)->library;
    ucp_request_free(request);
    if (!library || !library->stopped)
        finish(work, status);
}

/* A put is complete when its buffer is free; only a flush says that the bytes have arrived. */
static void *start_write(const weir_fabric_work_t *work, const ucp_request_param_t *completion)
{
    const peer_t *peer = work->peer;
    const remote_t *remote = work->remote;
    void *request =
        ucp_put_nbx(peer->endpoint, work->data, work->size, remote->address + work->offset,
                    remote->key, &(ucp_request_param_t){0});
    if (UCS_PTR_IS_ERR(request))
        return request;
    if (request)
        ucp_request_free(request);
    return ucp_ep_flush_nbx(peer->endpoint, completion);
}

/* For a swap, UCX compares with the operand, and takes the new value from the reply's buffer. */
static void *start_atomic(const weir_fabric_work_t *work, ucp_request_param_t *parameters)
{
    const remote_t *remote = work->remote;
    weir_fabric_words_t *words = work->data;
    bool adding = work->kind == WEIR_FABRIC_FETCH_ADD;
    words->before = words->operand;
    parameters->op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    parameters->datatype = ucp_dt_make_contig(work->size);
    parameters->reply_buffer = &words->before;
    return ucp_atomic_op_nbx(((peer_t *)work->peer)->endpoint,
                             adding ? UCP_ATOMIC_OP_ADD : UCP_ATOMIC_OP_CSWAP,
                             adding ? &words->operand : &words->expected, 1,
                             remote->address + work->offset, remote->key, parameters);
}

static void *start(weir_fabric_work_t *work)
{
    peer_t *peer = work->peer;
    const remote_t *remote = work->remote;
    ucp_request_param_t parameters = {.op_attr_mask =
                                          UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                      .cb.send = on_completion,
                                      .user_data = work};
    switch (work->kind) {
    case WEIR_FABRIC_SEND:
        parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        parameters.flags = UCP_AM_SEND_FLAG_EAGER | (peer->greeted ? 0 : UCP_AM_SEND_FLAG_REPLY);
        peer->greeted = true;
        return ucp_am_send_nbx(peer->endpoint, MESSAGE_ID, NULL, 0, work->data, work->size,
                               &parameters);
    case WEIR_FABRIC_READ:
        return ucp_get_nbx(peer->endpoint, work->data, work->size, remote->address + work->offset,
                           remote->key, &parameters);
    case WEIR_FABRIC_WRITE:
        return start_write(work, &parameters);
    default:
        return start_atomic(work, &parameters);
    }
}

static bool ucx_post(void *context, weir_fabric_work_t *work)
{
    if (((peer_t *)work->peer)->failed) {
        finish(work, UCS_ERR_CONNECTION_RESET);
        return true;
    }
    if (is_connecting(work->peer))
        return false;
    void *request = start(work);
    if (UCS_PTR_IS_PTR(request))
        ((request_t *)request)->library = context;
    else
        finish(work, UCS_PTR_STATUS(request));
    return true;
}

static ucs_status_t on_message(void *context, const void *header, size_t header_size, void *data,
                               size_t size, const ucp_am_recv_param_t *details)
{
    (void)header, (void)header_size;
    const library_t *library = context;
    if (!(details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        library->setup.arrived(library->setup.context, data, size);
    return UCS_OK;
}

static bool ucx_progress(void *context)
{
    library_t *library = context;
    bool worked = ucp_worker_progress(library->worker) > 0;
    if (library->has_failed_peers)
        drop_failed_peers(library);
    return worked;
}

/* Only events that come after the worker has run dry are signalled. */
static bool ucx_arm(void *context)
{
    return !ucx_progress(context) && ucp_worker_arm(((library_t *)context)->worker) != UCS_ERR_BUSY;
}

/* ---- Opening and closing ---- */

static bool has_rdma_devices(void)
{
    glob_t found;
    bool any = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return any;
}

static const char *configure(ucp_config_t *config, const weir_fabric_setup_t *setup, bool tcp_only)
{
    /* A card's own atomic operations need not be atomic with the processor's. */
    TRY(ucp_config_modify, config, "ATOMIC_MODE", "cpu");
    TRY(ucp_config_modify, config, "RESOLVE_REMOTE_EP_ID", "off"); /* see is_connecting() */
    /* Or dialling a silent host would hold up the endpoint, and a dead one leak a descriptor. */
    if (tcp_only)
        TRY(ucp_config_modify, config, "CONN_NB", "y");
    if (setup->loopback)
        TRY(ucp_config_modify, config, "TLS", "tcp");
    if (setup->loopback || (tcp_only && setup->interface && !getenv("UCX_NET_DEVICES")))
        TRY(ucp_config_modify, config, "NET_DEVICES", setup->interface);
    return NULL;
}

static const char *open_context(library_t *library, bool tcp_only)
{
    ucp_config_t *config;
    TRY(ucp_config_read, NULL, NULL, &config);
    ucp_params_t parameters = {.request_size = sizeof(request_t),
                               .request_init = clear_request,
                               .field_mask = UCP_PARAM_FIELD_REQUEST_SIZE |
                                             UCP_PARAM_FIELD_REQUEST_INIT |
                                             UCP_PARAM_FIELD_FEATURES,
                               .features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                                           UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP};
    const char *failure = configure(config, &library->setup, tcp_only);
    if (!failure)
        failure = explain("ucp_init", ucp_init(&parameters, config, &library->context));
    ucp_config_release(config);
    return failure;
}

static const char *open_worker(library_t *library, weir_fabric_facts_t *facts)
{
    ucp_worker_params_t parameters = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                      .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    TRY(ucp_worker_create, library->context, &parameters, &library->worker);
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = MESSAGE_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_message,
        .arg = library};
    TRY(ucp_worker_set_am_recv_handler, library->worker, &handler);
    TRY(ucp_worker_get_efd, library->worker, &facts->descriptor);
    TRY(ucp_worker_get_address, library->worker, &library->address, &facts->address.size);
    facts->address.data = library->address;
    return NULL;
}

static void ucx_stop(void *context)
{
    library_t *library = context;
    for (peer_t *peer = library->peers; peer; peer = peer->next)
        close_peer(peer);
    library->stopped = true;
}

static void ucx_close(void *context)
{
    library_t *library = context;
    if (library->address)
        ucp_worker_release_address(library->worker, library->address);
    if (library->worker)
        ucp_worker_destroy(library->worker);
    if (library->context)
        ucp_cleanup(library->context);
    for (peer_t *peer; (peer = library->peers); free(peer))
        library->peers = peer->next;
    free(library);
}

static const char *ucx_open(const weir_fabric_setup_t *setup, void **opened,
                            weir_fabric_facts_t *facts)
{
    library_t *library = calloc(1, sizeof *library);
    if (!library)
        return "out of memory";
    library->setup = *setup;
    const char *rma = getenv("WEIR_UCX_RMA");
    library->may_emulate = rma && strcasecmp(rma, "always") == 0;
    if (rma && *rma && !library->may_emulate && strcasecmp(rma, "device") != 0) {
        free(library);
        return "WEIR_UCX_RMA must be 'device' or 'always'";
    }
    bool tcp_only = setup->loopback || !has_rdma_devices();
    *facts = (weir_fabric_facts_t){
        .message_max = MESSAGE_MAX, .atomics = library->may_emulate, .pins = !tcp_only};
    const char *failure = open_context(library, tcp_only);
    if (!failure)
        failure = open_worker(library, facts);
    if (failure)
        ucx_close(library);
    else
        *opened = library;
    return failure;
}

static ucs_log_func_rc_t log_to_stderr(const char *file, unsigned line, const char *function,
                                       ucs_log_level_t level,
                                       const ucs_log_component_config_t *component,
                                       const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    /* Its TCP transport reports each dead peer several times over, and Weir does so once. */
    if (level == UCS_LOG_LEVEL_ERROR && strncmp(format, "tcp_ep ", 7) == 0)
        return UCS_LOG_FUNC_RC_STOP;
    char text[512];
    vsnprintf(text, sizeof text, format, arguments);
    fprintf(stderr, "UCX %s: %s\n", ucs_log_level_names[level], text);
    return UCS_LOG_FUNC_RC_STOP;
}

/* UCX logs to stdout, where the program's data may be. It also takes some signals as it loads, and
 * would make the program ignore a hang-up. */
__attribute__((constructor)) static void make_a_good_guest(void)
{
    if (!getenv("UCX_LOG_FILE") && !getenv("UCX_LOG_LEVEL"))
        ucs_log_push_handler(log_to_stderr);
    static const int taken[] = {SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE};
    for (size_t i = 0; i < sizeof taken / sizeof *taken; i++)
        ucs_debug_disable_signal(taken[i]);
}

const weir_transport_t *weir_transport_plugin(const char **failure)
{
    (void)failure;
    static const weir_fabric_t fabric = {
        .size = sizeof fabric,
        .open = ucx_open,
        .stop = ucx_stop,
        .close = ucx_close,
        .progress = ucx_progress,
        .arm = ucx_arm,
        .join = ucx_join,
        .leave = ucx_leave,
        .enroll = ucx_enroll,
        .withdraw = ucx_withdraw,
        .pack = ucx_pack,
        .unpack = ucx_unpack,
        .forget = ucx_forget,
        .post = ucx_post,
    };
    static const weir_transport_t transport = {sizeof transport, "ucx", .fabric = &fabric};
    return &transport;
}
