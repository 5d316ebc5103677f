#include "flow/shepherd/relay.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/spool.h>

#define PATIENCE 1.0 /* seconds for the runner's answer; a ruled commit waits for two */

/* A call whose bytes are stored. */
typedef struct errand {
    relay_t *relay;
    weir_call_t *call;
    uint64_t attempt, source, stored;
} errand_t;

static relayed_t *find_attempt(const relay_t *relay, uint64_t attempt)
{
    for (size_t i = 0; i < relay->attempts.count; i++)
        if (relay->attempts.items[i].attempt == attempt)
            return &relay->attempts.items[i];
    return NULL;
}

/* ---- The spool ---- */

/* Bytes that would leave a gap are passed over, and the answer asks for those before. */
static weir_status_t store(errand_t *errand, uint64_t offset, weir_bytes_t bytes)
{
    path_t path = path_of("%s/" WEIR_SPOOL_FOLDER "/%" PRIu64 "/%016" PRIx64, errand->relay->folder,
                          errand->attempt, errand->source);
    int fd = io_create_in_folder(path.s, O_WRONLY);
    if (fd < 0)
        return fail_errno("cannot open '%s'", path.s);
    struct stat about = {0};
    weir_status_t status = fstat(fd, &about) == 0 ? WEIR_OK : fail_errno("cannot use '%s'", path.s);
    errand->stored = (uint64_t)about.st_size;
    if (status == WEIR_OK && offset <= errand->stored) {
        status = io_write_at(fd, bytes.data, bytes.size, offset, path.s);
        errand->stored = MAX(errand->stored, offset + bytes.size);
    }
    if (close(fd) != 0 && status == WEIR_OK)
        status = fail_errno("cannot write '%s'", path.s);
    return status;
}

/* ---- The calls ---- */

static void answer(const errand_t *errand, bool is_ruled)
{
    const relayed_t *attempt = find_attempt(errand->relay, errand->attempt);
    weir_buffer_t reply = {0}, config = {0};
    weir_buffer_u64(&reply, errand->stored);
    weir_buffer_u8(&reply, is_ruled);
    if (is_ruled && attempt && attempt->config &&
        config_file_text(attempt->config, &config) == WEIR_OK)
        weir_buffer_raw(&reply, config.data, strlen((const char *)config.data));
    if (reply.failed)
        weir_reply_error(errand->call, fail_memory());
    else
        (void)weir_reply(errand->call, reply.data, reply.size);
    weir_buffer_free(&reply);
    weir_buffer_free(&config);
}

/* A report with no bytes has the runner read the file. */
static bool call_runner(const errand_t *errand, const weir_request_options_t *options)
{
    weir_connection_t *runner = *errand->relay->runner;
    unsigned char bytes[3 * sizeof(uint64_t)];
    weir_buffer_t arguments = {.data = bytes, .capacity = sizeof bytes};
    weir_buffer_u64(&arguments, errand->attempt);
    weir_buffer_u64(&arguments, errand->source);
    weir_buffer_u64(&arguments, errand->stored);
    return runner &&
           weir_rpc_start(runner, WEIR_SPOOL_CALL, bytes, sizeof bytes, options, NULL) == WEIR_OK;
}

static void on_runner_back(weir_request_t *request, weir_status_t status, void *relay)
{
    (void)request, (void)status;
    ((relay_t *)relay)->is_runner_late = false;
}

/* A runner that is late is called once more, and not waited for until it has answered that. */
static void on_answer(weir_request_t *request, weir_status_t status, void *context)
{
    errand_t *errand = context;
    relay_t *relay = errand->relay;
    weir_bytes_t result = status == WEIR_OK ? weir_request_result(request) : (weir_bytes_t){0};
    weir_cursor_t in = weir_cursor(result.data, result.size);
    weir_cursor_u64(&in);
    answer(errand, weir_cursor_u8(&in) || in.failed);
    if (status == WEIR_TIMEOUT && !relay->is_runner_late)
        relay->is_runner_late =
            call_runner(errand, WEIR_REQUEST(.done = on_runner_back, .context = relay));
    free(errand);
}

static weir_status_t on_report(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    relay_t *relay = context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    errand_t errand = {.relay = relay, .attempt = weir_cursor_u64(&in)};
    errand.source = weir_cursor_u64(&in);
    uint64_t offset = weir_cursor_u64(&in);
    if (in.failed || !find_attempt(relay, errand.attempt))
        return fail(WEIR_INVALID, "the report is of no running attempt that has a tunnel");
    TRY(store(&errand, offset, (weir_bytes_t){in.next, in.left}));
    TRY(weir_call_defer(call, &errand.call));
    relay->has_served = true;
    errand_t *kept = relay->is_runner_late ? NULL : malloc(sizeof *kept);
    if (kept)
        *kept = errand;
    if (!kept || !call_runner(kept, WEIR_REQUEST(.done = on_answer, .context = kept,
                                                 .deadline = PATIENCE))) {
        answer(&errand, true); /* only a runner could say that no rule will come */
        free(kept);
    }
    return WEIR_OK;
}

static weir_status_t open_endpoint(relay_t *relay, int poller)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.transport = "tcp";
    options.listen = "127.0.0.1";
    options.thread = false;
    options.spin = 0;
    options.timeout = WEIR_FOREVER; /* it is for ssh to give a host up */
    options.message_limit = 2 * (size_t)WEIR_SPOOL_PART;
    TRY(weir_endpoint_open(&relay->endpoint, &options));
    TRY(weir_rpc_register(relay->endpoint, WEIR_SPOOL_CALL, on_report, relay));
    const char *route = strstr(weir_endpoint_address(relay->endpoint), LOOPBACK_ROUTE);
    if (!route)
        return fail(WEIR_UNSUPPORTED, "the tunnel's end does not listen on loopback");
    relay->port = (uint16_t)strtoul(route + strlen(LOOPBACK_ROUTE), NULL, 10);
    struct epoll_event event = {.events = EPOLLIN};
    if (epoll_ctl(poller, EPOLL_CTL_ADD, weir_endpoint_descriptor(relay->endpoint), &event) != 0)
        return fail_errno("cannot watch for reports");
    return WEIR_OK;
}

weir_status_t relay_admit(relay_t *relay, int poller, relayed_t attempt)
{
    failure_t failure = {0};
    if (!relay->endpoint && failure_keep(&failure, open_endpoint(relay, poller)) != WEIR_OK) {
        weir_endpoint_close(relay->endpoint, 0);
        relay->endpoint = NULL;
        return failure_raise(&failure);
    }
    return ARRAY_PUSH(relay->attempts, attempt) ? WEIR_OK : fail_memory();
}

void relay_dismiss(relay_t *relay, uint64_t attempt)
{
    relayed_t *found = find_attempt(relay, attempt);
    if (found)
        *found = relay->attempts.items[--relay->attempts.count];
}

bool relay_progress(relay_t *relay)
{
    relay->has_served = false;
    if (relay->endpoint)
        weir_endpoint_progress(relay->endpoint);
    return relay->has_served;
}

void relay_close(relay_t *relay)
{
    weir_endpoint_close(relay->endpoint, 0);
    free(relay->attempts.items);
}
