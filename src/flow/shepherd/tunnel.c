#include "flow/shepherd/tunnel.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weir/spool.h>

/* sshd can choose a port, but tells only the client, and the task must know it from its start.
 * These lie below the ports that Linux gives to outgoing connections. */
enum { FIRST_PORT = 10000, END_PORT = 32768, PORT_TRIES = 4, SSH_FAILED = 255 };

struct tunnel {
    relay_t *relay;
    weir_buffer_t encoded;
    scratch_t memory;
    order_t order; /* points into those two */
    int tries;
    uint16_t port;
    off_t log_size; /* before the last launch */
};

weir_status_t tunnel_open(tunnel_t **result, relay_t *relay, int poller, const order_t *order)
{
    tunnel_t *tunnel = *result = calloc(1, sizeof *tunnel);
    if (!tunnel)
        return fail_memory();
    tunnel->relay = relay;
    order_encode(&tunnel->encoded, order);
    weir_cursor_t in = weir_cursor(tunnel->encoded.data, tunnel->encoded.size);
    order_decode(&in, &tunnel->order, &tunnel->memory);
    if (in.failed)
        return fail_memory();
    return relay_admit(relay, poller, (relayed_t){order->id, tunnel->order.config});
}

/* Gives NAME=TEXT. */
static weir_status_t pack(weir_buffer_t *out, const char *name, const char *path)
{
    weir_buffer_t text = {0};
    weir_status_t status = config_file_text(path, &text);
    if (status == WEIR_OK)
        buffer_print(out, "%s=%s", name, (const char *)text.data);
    weir_buffer_free(&text);
    return status == WEIR_OK ? weir_buffer_status(out) : status;
}

static weir_status_t pack_contact(const tunnel_t *tunnel, weir_buffer_t *out)
{
    weir_contact_t contact = {.secret = *weir_endpoint_secret(tunnel->relay->endpoint)};
    snprintf(contact.address, sizeof contact.address, LOOPBACK_ROUTE "%d", tunnel->port);
    path_t path = path_of("%s/.tunnel", tunnel->relay->folder);
    TRY(weir_contact_write(path.s, &contact, NULL));
    weir_status_t status = pack(out, WEIR_SPOOL_TUNNEL, path.s);
    unlink(path.s);
    return status;
}

/* Of two settings of a variable, the later stands. */
static weir_status_t launch(tunnel_t *tunnel, const char *folder, const char *const *files,
                            weir_process_t **process)
{
    weir_launch_options_t options = tunnel->order.launch;
    size_t count = 0;
    while (options.environment[count])
        count++;
    const char **environment = scratch_take(&tunnel->memory, (count + 3) * sizeof *environment);
    if (!environment)
        return fail_memory();
    path_t run = path_of("WEIR_RUN=%s", folder);
    path_t config = path_of("WEIR_CONFIG=%s/" WEIR_SPOOL_CONFIG, folder);
    memcpy(environment, options.environment, count * sizeof *environment);
    environment[count] = run.s;
    environment[count + 1] = tunnel->order.config ? config.s : NULL;
    environment[count + 2] = NULL;
    options.environment = environment;
    options.far_port = tunnel->port;
    options.near_port = tunnel->relay->port;
    options.private_folder = folder;
    options.private_files = files;
    return weir_launch(process, &options);
}

weir_status_t tunnel_launch(tunnel_t *tunnel, weir_process_t **process)
{
    uint64_t random[2];
    struct stat log;
    TRY(io_random(random, sizeof random));
    tunnel->tries++;
    tunnel->port = (uint16_t)(FIRST_PORT + random[0] % (END_PORT - FIRST_PORT));
    tunnel->log_size = stat(tunnel->order.launch.log, &log) == 0 ? log.st_size : 0;

    weir_buffer_t contact = {0}, config = {0};
    weir_status_t status = pack_contact(tunnel, &contact);
    if (status == WEIR_OK && tunnel->order.config)
        status = pack(&config, WEIR_SPOOL_CONFIG, tunnel->order.config);
    const char *files[] = {(const char *)contact.data, (const char *)config.data, NULL};
    if (status == WEIR_OK)
        status = launch(tunnel, path_of("/tmp/weir-%016" PRIx64, random[1]).s, files, process);
    weir_buffer_free(&contact);
    weir_buffer_free(&config);
    return status;
}

/* ssh has one exit code for all its failures, so only its last words tell. */
bool tunnel_may_try_again(const tunnel_t *tunnel, weir_exit_t exit)
{
    if (exit.code != SSH_FAILED || tunnel->tries == PORT_TRIES)
        return false;
    int fd = open(tunnel->order.launch.log, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char tail[128];
    off_t start = MAX(lseek(fd, 0, SEEK_END) - (off_t)sizeof tail, tunnel->log_size);
    ssize_t size = pread(fd, tail, sizeof tail, start);
    close(fd);
    path_t words = path_of("Error: remote port forwarding failed for listen port %d", tunnel->port);
    return size > 0 && memmem(tail, (size_t)size, words.s, strlen(words.s));
}

void tunnel_free(tunnel_t *tunnel)
{
    if (!tunnel)
        return;
    relay_dismiss(tunnel->relay, tunnel->order.id);
    weir_buffer_free(&tunnel->encoded);
    scratch_free(&tunnel->memory);
    free(tunnel);
}
