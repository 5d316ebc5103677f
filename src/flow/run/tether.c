#include "flow/run/tether.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/plan/paths.h"

#define PATIENCE 60.0 /* seconds */

weir_status_t tether_endpoint(weir_endpoint_t **endpoint, bool listening, const char *listen)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = listening;
    options.listen = listen;
    options.thread = false;
    options.spin = 0;
    options.timeout = WEIR_FOREVER;
    return weir_endpoint_open(endpoint, &options);
}

static weir_status_t on_ended(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    tether_t *tether = context;
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    ending_t ending = ending_decode(&in);
    if (weir_call_connection(call) == tether->connection)
        tether->overflowed |= in.failed || !ARRAY_PUSH(tether->endings, ending);
    return WEIR_OK;
}

/* Opening it makes NFS look again. */
static bool stat_afresh(const char *path, struct stat *about)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool found = fd >= 0 && fstat(fd, about) == 0;
    if (fd >= 0)
        close(fd);
    return found;
}

/* A shepherd on another host can be told from a dead one only by its touching the file. */
static weir_status_t feel_pulse(const char *path)
{
    struct stat first, later;
    double deadline = clock_deadline(5 * PULSE_SECONDS);
    for (bool found = stat_afresh(path, &first); found && clock_left(deadline) > 0;) {
        clock_sleep(PULSE_SECONDS / 8);
        found = stat_afresh(path, &later) && later.st_size > 0;
        if (found && memcmp(&first.st_mtim, &later.st_mtim, sizeof first.st_mtim) != 0)
            return fail(WEIR_BUSY,
                        "its tasks are running on another host; resume or stop it there");
    }
    return fail(WEIR_NOT_FOUND, "nothing of the run is running");
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static weir_status_t greet(tether_t *tether, const char *const *environment)
{
    weir_buffer_t reply = {0};
    weir_buffer_clear(&tether->message);
    weir_buffer_u64(&tether->message, tether->inode);
    buffer_words(&tether->message, environment);
    TRY(weir_buffer_status(&tether->message));
    weir_status_t status = weir_rpc_call(tether->connection, CALL_ATTACH, tether->message.data,
                                         tether->message.size, PATIENCE, &reply);
    weir_cursor_t in = weir_cursor(reply.data, reply.size);
    while (status == WEIR_OK && in.left > 0 && !in.failed)
        if (!ARRAY_PUSH(tether->running, weir_cursor_u64(&in)))
            status = fail_memory();
    weir_buffer_free(&reply);
    if (tether->running.count > 0)
        qsort(tether->running.items, tether->running.count, sizeof(uint64_t), compare_ids);
    return status;
}

weir_status_t tether_reach(tether_t *tether, weir_endpoint_t *endpoint, const char *folder)
{
    struct stat about;
    while (stat_afresh(path_of(SHEPHERD_FILE, folder, tether->generation + 1).s, &about)) {
        tether->generation++;
        tether->inode = about.st_ino;
        tether->is_unsettled = about.st_size > 0;
    }
    path_t path = path_of(SHEPHERD_FILE, folder, tether->generation);
    weir_contact_t contact;
    TRY(weir_contact_read(path.s, &contact));
    weir_status_t status = weir_connect_wait(endpoint, contact.address, &contact.secret, PATIENCE,
                                             &tether->connection);
    if (status == WEIR_UNSUPPORTED)
        return feel_pulse(path.s);
    return status == WEIR_PEER_LOST ? fail(WEIR_NOT_FOUND, "the run has just ended") : status;
}

weir_status_t tether_attach(tether_t *tether, weir_endpoint_t *endpoint, const char *folder,
                            const char *const *environment)
{
    TRY(weir_rpc_register(endpoint, TELL_ENDED, on_ended, tether));
    weir_status_t status = tether_reach(tether, endpoint, folder);
    if (status == WEIR_OK && (status = greet(tether, environment)) != WEIR_OK) {
        weir_connection_close(tether->connection);
        tether->connection = NULL;
    }
    return status == WEIR_PEER_LOST ? fail(WEIR_NOT_FOUND, "the run has just ended") : status;
}

static weir_status_t await_ready(weir_process_t *process)
{
    double deadline = clock_deadline(PATIENCE);
    struct pollfd waited = {.fd = weir_process_descriptor(process), .events = POLLIN};
    const char *line = "";
    for (bool ended = false; !ended && !strchr(line, '\n') && clock_left(deadline) > 0;) {
        poll(&waited, 1, 1000);
        ended = weir_process_wait(process, 0, NULL) != WEIR_TIMEOUT;
        line = weir_process_output(process).data;
    }
    if (*line == '\n')
        return WEIR_OK;
    return fail(WEIR_IO, "the run's shepherd did not start: %.*s", (int)strcspn(line, "\n"), line);
}

weir_status_t tether_create(tether_t *tether, weir_endpoint_t *endpoint, const char *folder,
                            const char *const *environment)
{
    path_t program = installed_file("shepherd"), number = path_of("%u", tether->generation + 1);
    const char *command[] = {program.s, folder, number.s, NULL};
    weir_process_t *process;
    TRY(weir_launch(&process, WEIR_LAUNCH(.command = command, .output = WEIR_OUTLET_KEEP,
                                          .errors = WEIR_OUTLET_DISCARD, .detach = true)));
    weir_status_t status = await_ready(process);
    weir_process_free(process);
    TRY(status);
    return tether_attach(tether, endpoint, folder, environment);
}

bool tether_was_running(const tether_t *tether, uint64_t id)
{
    return tether->running.count > 0 &&
           bsearch(&id, tether->running.items, tether->running.count, sizeof id, compare_ids);
}

weir_status_t tether_status(const tether_t *tether)
{
    if (tether->overflowed)
        return fail_memory();
    if (weir_connection_status(tether->connection) != WEIR_OK)
        return fail(WEIR_IO, "the process that holds the tasks was ended");
    return WEIR_OK;
}

static weir_status_t tell(tether_t *tether, const char *name)
{
    TRY(weir_buffer_status(&tether->message));
    TRY(tether_status(tether));
    return weir_rpc_notify(tether->connection, name, tether->message.data, tether->message.size);
}

weir_status_t tether_start(tether_t *tether, const order_t *order)
{
    weir_buffer_clear(&tether->message);
    order_encode(&tether->message, order);
    return tell(tether, TELL_START);
}

weir_status_t tether_stop(tether_t *tether, uint64_t id)
{
    weir_buffer_clear(&tether->message);
    weir_buffer_u64(&tether->message, id);
    return tell(tether, TELL_STOP);
}

weir_status_t tether_finish(tether_t *tether)
{
    weir_buffer_clear(&tether->message);
    weir_buffer_u64(&tether->message, tether->inode);
    TRY(weir_buffer_status(&tether->message));
    return weir_rpc_call(tether->connection, CALL_FINISH, tether->message.data,
                         tether->message.size, 3 * PATIENCE, NULL);
}

void tether_free(tether_t *tether)
{
    weir_connection_close(tether->connection);
    free(tether->running.items);
    free(tether->endings.items);
    weir_buffer_free(&tether->message);
    *tether = (tether_t){0};
}
