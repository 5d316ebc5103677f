#include "cli/remote/tunnel.h"

#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <weir/net.h>

#include "cli/progress.h"

#define ROUTE "tcp=127.0.0.1:"
#define RECEIVERS_FLAGS " codec force verbose "

enum { PROBE_SECONDS = 30, FAREWELL_SECONDS = 5, PORT_TRIES = 3 };

typedef struct tunnel {
    const link_t *link;
    place_t from, to;
    const arguments_t *arguments;
    child_t sender, receiver;
    weir_contact_t contact;
    int relay_port, port; /* at the sender, and at the receiver once it is forwarded */
} tunnel_t;

/* ---- The two halves ---- */

static void begin_script(weir_buffer_t *script, bool far)
{
    const char *named = getenv("WEIR_REMOTE_PROGRAM");
    char *own = far ? NULL : realpath("/proc/self/exe", NULL);
    text_add_word(script, "weir=", own ? own : far && named && *named ? named : "weir");
    free(own);
    text_add(script, "\ncommand -v \"$weir\" >/dev/null || exit 127\n"
                     "d=$(mktemp -d /tmp/weir-XXXXXX) || exit\n"
                     "copy= watcher=\ntrap 'kill $watcher 2>/dev/null; rm -r \"$d\"' EXIT\n"
                     "trap 'kill $copy 2>/dev/null; wait $copy; exit 1' HUP INT PIPE TERM\n"
                     "export WEIR_MPI=off; exec 3<&0\n");
}

/* Ends the command that has been begun. It is stopped when the script's stdin ends. */
static void add_flags(weir_buffer_t *script, const arguments_t *arguments, bool receiver)
{
    for (size_t i = 0; i < MAX_FLAGS && arguments->command->flags[i].name; i++) {
        const flag_t *flag = &arguments->command->flags[i];
        char word[64];
        snprintf(word, sizeof word, " %s ", flag->name);
        if ((strstr(RECEIVERS_FLAGS, word) != NULL) != receiver)
            continue;
        for (size_t k = 0; k < arguments->values[i].count; k++) {
            text_add(script, " --%s", flag->name);
            if (flag->value)
                text_add_word(script, "=", arguments->values[i].items[k]);
        }
    }
    text_add(script,
             " >&2 & copy=$!\n{ read -r line <&3; kill $copy; } >/dev/null 2>&1 & watcher=$!\n");
}

static weir_status_t fail_half(const tunnel_t *tunnel, const child_t *half)
{
    bool far = half == &tunnel->sender ? tunnel->from.far : tunnel->to.far;
    if (far && half->code == 127)
        return weir_fail(WEIR_NOT_FOUND,
                         "a live copy needs weir on %s; if it is not on the $PATH that "
                         "ssh gives there, set $WEIR_REMOTE_PROGRAM to its path",
                         tunnel->link->host);
    if (far && half->code == 255)
        return weir_fail(WEIR_PEER_LOST, "the connection to %s is lost", tunnel->link->host);
    return weir_fail(WEIR_PEER_LOST, "the copy failed on %s",
                     far ? tunnel->link->host : "this host");
}

/* It leaves the source alone until the receiver has come, so a copy that cannot start costs the
 * source neither a step nor the reader that it is waiting for. */
static weir_status_t start_sender(tunnel_t *tunnel)
{
    weir_buffer_t script = {0};
    begin_script(&script, tunnel->from.far);
    text_add_word(&script, "\"$weir\" cp --on-demand ", tunnel->from.path);
    text_add(&script,
             " \"stream:$d/relay?transport=tcp&listen=127.0.0.1&meet=file&readers=1&full=block\"");
    add_flags(&script, tunnel->arguments, false);
    text_add(&script, "until cat \"$d/relay.contact\" 2>/dev/null; do\n"
                      "  kill -s 0 $copy 2>/dev/null || break; sleep 0.05; done\n"
                      "echo ready; wait $copy");
    TRY(link_start(tunnel->link, tunnel->from.far, &script, &tunnel->sender));
    const char *reply;
    while (!strstr(reply = link_reply(&tunnel->sender), "\nready\n")) {
        if (tunnel->sender.ended)
            return fail_half(tunnel, &tunnel->sender);
        TRY(child_attend(&tunnel->sender, 100));
    }
    char *path;
    weir_bytes_t contact = {reply, (size_t)(strstr(reply, "\nready\n") + 1 - reply)};
    weir_status_t status = link_write(tunnel->link, "contact", contact, &path);
    if (status == WEIR_OK)
        status = weir_contact_read(path, &tunnel->contact);
    free(path);
    TRY(status);
    const char *route = strstr(tunnel->contact.address, ROUTE);
    if (!route)
        return weir_fail(WEIR_UNSUPPORTED, "the relay does not listen on loopback");
    tunnel->relay_port = (int)strtol(route + strlen(ROUTE), NULL, 10);
    return WEIR_OK;
}

static weir_status_t start_receiver(tunnel_t *tunnel)
{
    char *path = text_of("%s/contact", tunnel->link->folder), text[1024] = "";
    weir_status_t status = weir_contact_write(path, &tunnel->contact, NULL);
    FILE *file = status == WEIR_OK ? fopen(path, "re") : NULL;
    free(path);
    TRY(status);
    size_t size = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (!file || fclose(file) != 0 || size == 0)
        return weir_fail(WEIR_IO, "cannot read the relay's contact file");

    weir_buffer_t script = {0};
    begin_script(&script, tunnel->to.far);
    text_add(&script, "cat >\"$d/relay.contact\" <<'END'\n%sEND\n", text);
    text_add_word(
        &script,
        "\"$weir\" cp \"stream:$d/relay?transport=tcp&meet=file&observe=off&timeout=60s\" ",
        tunnel->to.path);
    add_flags(&script, tunnel->arguments, true);
    text_add(&script, "wait $copy");
    return link_start(tunnel->link, tunnel->to.far, &script, &tunnel->receiver);
}

/* ---- The port ---- */

static int free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return 0;
    if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    close(fd);
    return ntohs(address.sin_port);
}

/* sshd refuses to forward from here only once somebody connects. */
static weir_status_t probe(const tunnel_t *tunnel)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = false;
    weir_endpoint_t *endpoint;
    weir_connection_t *connection;
    TRY(weir_endpoint_open(&endpoint, &options));
    weir_status_t status = weir_connect_wait(endpoint, tunnel->contact.address,
                                             &tunnel->contact.secret, PROBE_SECONDS, &connection);
    weir_connection_close(connection);
    weir_endpoint_close(endpoint, 1);
    if (status == WEIR_NOT_FOUND || status == WEIR_PEER_LOST || status == WEIR_TIMEOUT)
        return weir_fail(WEIR_DENIED, "ssh cannot forward a port to %s; its sshd may forbid that",
                         tunnel->link->host);
    return WEIR_OK; /* the receiver may have settings, such as TLS, that this endpoint lacks */
}

static weir_status_t forward(tunnel_t *tunnel)
{
    weir_status_t status = WEIR_DENIED;
    int port = 0;
    for (int tries = 0; status == WEIR_DENIED && tries < PORT_TRIES; tries++) {
        port = tunnel->from.far ? free_port() : 0;
        status = link_forward(tunnel->link, "forward", tunnel->from.far ? "-L" : "-R", &port,
                              tunnel->relay_port);
    }
    TRY(status);
    tunnel->port = port;
    snprintf(tunnel->contact.address, sizeof tunnel->contact.address, ROUTE "%d", port);
    return tunnel->from.far ? probe(tunnel) : WEIR_OK;
}

/* ---- The copy ---- */

static weir_status_t supervise(tunnel_t *tunnel)
{
    child_t *sender = &tunnel->sender, *receiver = &tunnel->receiver;
    while (!receiver->ended && !(sender->ended && sender->code != 0)) {
        TRY(child_attend(receiver, 250));
        TRY(child_attend(sender, 0));
    }
    /* Each half learns of the other's end by itself, if they have met. */
    child_t *other = receiver->ended ? sender : receiver;
    double deadline =
        seconds_now() + (receiver->ended && receiver->code != 0 ? 0.1 : FAREWELL_SECONDS);
    while (!other->ended && seconds_now() < deadline)
        TRY(child_attend(other, 100));
    if (sender->ended && sender->code != 0)
        return fail_half(tunnel, sender);
    return receiver->code != 0 ? fail_half(tunnel, receiver) : WEIR_OK;
}

static weir_status_t run(tunnel_t *tunnel)
{
    TRY(start_sender(tunnel));
    TRY(forward(tunnel));
    TRY(start_receiver(tunnel));
    return supervise(tunnel);
}

static void stop(child_t *half)
{
    child_release(half);
    for (double deadline = seconds_now() + FAREWELL_SECONDS;
         half->pid && !half->ended && seconds_now() < deadline;)
        child_attend(half, 100);
    child_free(half);
}

weir_status_t tunnel_copy(const link_t *link, place_t from, place_t to,
                          const arguments_t *arguments)
{
    tunnel_t tunnel = {.link = link, .from = from, .to = to, .arguments = arguments};
    weir_status_t status = run(&tunnel);
    char *error = text_of("%s", weir_last_error());
    stop(&tunnel.receiver);
    stop(&tunnel.sender);
    /* The user's own connection stays, and should not keep the port. */
    int port = from.far ? tunnel.port : 0;
    if (tunnel.port && !link->master.pid)
        link_forward(link, "cancel", from.far ? "-L" : "-R", &port, tunnel.relay_port);
    if (status != WEIR_OK)
        weir_fail(status, "%s", error);
    free(error);
    return status;
}
