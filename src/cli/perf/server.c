#include "cli/perf/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/interrupt.h"
#include "cli/message.h"
#include "cli/perf/protocol.h"
#include "cli/support.h"

/* One client's current test. */
typedef struct session {
    role_t role;
    area_t area;
    uint64_t messages;
    bool checking, damaged;
    struct session *next;
} session_t;

typedef struct server {
    weir_endpoint_t *endpoint;
    session_t *sessions;
} server_t;

static void end_session(server_t *server, session_t *session)
{
    if (!session)
        return;
    session_t **link = &server->sessions;
    while (*link != session)
        link = &(*link)->next;
    *link = session->next;
    area_close(&session->area);
    free(session);
}

static void take_message(session_t *session, weir_bytes_t message)
{
    session->damaged |=
        message.size < sizeof(uint64_t) || *(const uint64_t *)message.data != session->messages ||
        (session->checking &&
         pattern_check(message.data, sizeof(uint64_t), message.size, CLIENT_PATTERN) != WEIR_OK);
    session->messages++;
}

static void on_event(const weir_event_t *event, void *server)
{
    session_t *session = weir_connection_data(event->connection);
    if (event->kind == WEIR_EVENT_CLOSED || event->kind == WEIR_EVENT_LOST)
        end_session(server, session);
    else if (event->kind != WEIR_EVENT_MESSAGE || !session)
        return;
    else if (session->role == ROLE_SINK)
        take_message(session, event->data);
    else if (weir_send(event->connection, event->data.data, event->data.size) != WEIR_OK)
        weir_connection_drop(event->connection, WEIR_IO);
}

static weir_status_t on_begin(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    server_t *server = context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    role_t role = weir_cursor_u8(&in);
    uint64_t size = weir_cursor_u64(&in);
    bool registered = weir_cursor_u8(&in);
    if (in.failed || size > PERF_SIZE_MAX)
        return weir_fail(WEIR_INVALID, "the test is malformed");

    weir_connection_t *connection = weir_call_connection(call);
    end_session(server, weir_connection_data(connection));
    session_t *session = must(malloc(sizeof *session));
    *session = (session_t){.role = role, .next = server->sessions};
    server->sessions = session;
    weir_connection_set_data(connection, session);
    if (role == ROLE_REGION)
        TRY(area_open(&session->area, server->endpoint, size, registered, SERVER_PATTERN));
    weir_region_key_t key = role == ROLE_REGION ? weir_region_key(session->area.region) : 0;
    return weir_reply(call, &key, sizeof key);
}

static weir_status_t fail_out_of_turn(void)
{
    return weir_fail(WEIR_INVALID, "no test has begun");
}

static weir_status_t on_count(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    const session_t *session = weir_connection_data(weir_call_connection(call));
    if (!session)
        return fail_out_of_turn();
    if (session->damaged)
        return weir_fail(WEIR_CORRUPT, "a message arrived changed, or out of order");
    return weir_reply(call, &session->messages, sizeof session->messages);
}

static weir_status_t on_check(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    session_t *session = weir_connection_data(weir_call_connection(call));
    if (!session)
        return fail_out_of_turn();
    session->checking = true;
    return session->area.region
               ? pattern_check(session->area.data, 0, session->area.size, CLIENT_PATTERN)
               : WEIR_OK;
}

static weir_status_t on_echo(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    return weir_reply(call, arguments.data, arguments.size);
}

static weir_status_t on_memory(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)arguments, (void)context;
    uint64_t bytes;
    TRY(resident_bytes(&bytes));
    return weir_reply(call, &bytes, sizeof bytes);
}

static weir_status_t server_open(server_t *server, weir_endpoint_options_t options)
{
    options.on_event = on_event;
    options.context = server;
    TRY(weir_endpoint_open(&server->endpoint, &options));
    TRY(weir_rpc_register(server->endpoint, PERF_BEGIN, on_begin, server));
    TRY(weir_rpc_register(server->endpoint, PERF_COUNT, on_count, NULL));
    TRY(weir_rpc_register(server->endpoint, PERF_CHECK, on_check, NULL));
    TRY(weir_rpc_register(server->endpoint, PERF_ECHO, on_echo, NULL));
    return weir_rpc_register(server->endpoint, PERF_MEMORY, on_memory, NULL);
}

static void serve_until_interrupted(server_t *server)
{
    const double patience = 0.2;
    while (interrupt_check() == WEIR_OK)
        weir_endpoint_wait(server->endpoint, NULL, NULL, patience);
}

weir_status_t server_run(weir_endpoint_options_t options, const char *path)
{
    weir_contact_t earlier;
    if (weir_contact_read(path, &earlier) == WEIR_CORRUPT)
        return weir_fail(WEIR_INVALID,
                         "'%s' exists, and is not a contact file; choose another name", path);
    interrupt_catch();
    server_t server = {0};
    weir_status_t status = server_open(&server, options);
    if (status == WEIR_OK && (status = weir_contact_publish(server.endpoint, path)) == WEIR_OK) {
        say("serving until interrupted; run `weir perf --connect %s`", path);
        serve_until_interrupted(&server);
        weir_contact_withdraw(server.endpoint, path);
    }
    while (server.sessions)
        end_session(&server, server.sessions);
    weir_endpoint_close(server.endpoint, 0);
    return status;
}

weir_status_t pin_to(int cpu)
{
    if (cpu < 0)
        return WEIR_OK;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0)
        return weir_fail(WEIR_INVALID, "this process may not use CPU %d", cpu);
    return WEIR_OK;
}

/* What a forked server tells its parent, in one write. */
typedef struct birth {
    weir_status_t status;
    weir_contact_t contact;
    char error[1024];
} birth_t;

static _Noreturn void be_the_child(weir_endpoint_options_t options, int cpu, pid_t parent,
                                   int report)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    server_t server = {0};
    birth_t birth = {.status = pin_to(cpu)};
    if (birth.status == WEIR_OK && (birth.status = server_open(&server, options)) == WEIR_OK) {
        snprintf(birth.contact.address, WEIR_ADDRESS_MAX, "%s",
                 weir_endpoint_address(server.endpoint));
        birth.contact.secret = *weir_endpoint_secret(server.endpoint);
    }
    snprintf(birth.error, sizeof birth.error, "%s", weir_last_error());
    if (getppid() == parent && write(report, &birth, sizeof birth) > 0 && birth.status == WEIR_OK)
        weir_endpoint_wait(server.endpoint, NULL, NULL, WEIR_FOREVER);
    _exit(EXIT_FAILURE);
}

weir_status_t server_spawn(weir_endpoint_options_t options, int cpu, pid_t *child,
                           weir_contact_t *contact)
{
    int ends[2];
    pid_t parent = getpid();
    if (pipe2(ends, O_CLOEXEC) != 0 || (*child = fork()) < 0)
        return weir_fail(WEIR_IO, "cannot start a server: %s", strerror(errno));
    if (*child == 0)
        be_the_child(options, cpu, parent, ends[1]);
    close(ends[1]);
    birth_t birth;
    ssize_t got = read(ends[0], &birth, sizeof birth);
    close(ends[0]);
    if (got != sizeof birth)
        return weir_fail(WEIR_PEER_LOST, "the server died as it started");
    *contact = birth.contact;
    return birth.status == WEIR_OK ? WEIR_OK : weir_fail(birth.status, "%s", birth.error);
}

void server_stop(pid_t child)
{
    if (child <= 0)
        return;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}
