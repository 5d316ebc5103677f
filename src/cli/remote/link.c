#include "cli/remote/link.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/numbers.h"

#define SCHEME "ssh://"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define GREETING "weir-script\n"

/* ---- ssh://[USER@]HOST[:PORT]/PATH ---- */

bool is_remote(const char *operand)
{
    return strncasecmp(operand, SCHEME, strlen(SCHEME)) == 0;
}

static bool take_name(const char **text, const char *allowed, char *name, size_t size)
{
    size_t length = strspn(*text, allowed);
    snprintf(name, size, "%.*s", (int)length, *text);
    *text += length;
    return length > 0 && length < size && *name != '-';
}

static bool take_host(const char **text, link_t *link)
{
    const char *at = memrchr(*text, '@', strcspn(*text, "/"));
    if (at) {
        snprintf(link->user, sizeof link->user, "%.*s", (int)(at - *text), *text);
        if (!*link->user || *link->user == '-' ||
            (ptrdiff_t)strspn(link->user, PLAIN "@") != at - *text)
            return false;
        *text = at + 1;
    }
    if (**text != '[')
        return take_name(text, PLAIN, link->host, sizeof link->host);
    ++*text;
    return take_name(text, PLAIN ":%", link->host, sizeof link->host) && *(*text)++ == ']';
}

weir_status_t link_parse(link_t *link, const char *operand, place_t *place)
{
    const char *text = operand + strlen(SCHEME);
    bool sound = take_host(&text, link);
    if (sound && *text == ':' && *++text != '/') {
        uint64_t port = 0;
        sound = take_number(&text, &port) && port > 0 && port <= UINT16_MAX;
        snprintf(link->port, sizeof link->port, "%u", (uint16_t)port);
    }
    if (!sound || *text != '/')
        return weir_fail(WEIR_INVALID,
                         "'%s' is not of the form ssh://[USER@]HOST[:PORT]/PATH; a path "
                         "in the home folder starts with /~/",
                         operand);
    if (strchr(text, '\n'))
        return weir_fail(WEIR_INVALID, "a remote path cannot hold a line break");
    *place = (place_t){.far = true};
    if (strncasecmp(text, "/stream:", 8) == 0 || strncasecmp(text, "/pool:", 6) == 0)
        place->path = text_of("%s", text + 1);
    else if (text[1] == '~' && (text[2] == '/' || !text[2]))
        place->path = text_of("./%s", text + 2 + strspn(text + 2, "/"));
    else
        place->path = text_of("%s", text);
    return WEIR_OK;
}

/* ---- The connection ---- */

weir_status_t link_write(const link_t *link, const char *name, weir_bytes_t content, char **path)
{
    *path = text_of("%s/%s", link->folder, name);
    FILE *file = fopen(*path, "we");
    bool written = file && (content.size == 0 || fwrite(content.data, content.size, 1, file) == 1);
    if ((file && fclose(file) != 0) || !written)
        return weir_fail(WEIR_IO, "cannot write %s: %s", *path, strerror(errno));
    return WEIR_OK;
}

/* sh reads $WEIR_SSH, as it does $GIT_SSH_COMMAND. */
static weir_status_t write_ssh(link_t *link, bool own_master)
{
    const char *command = getenv("WEIR_SSH");
    weir_buffer_t script = {0};
    text_add(&script, "exec %s -x -T -o ControlMaster=no", command && *command ? command : "ssh");
    if (*link->user)
        text_add_word(&script, " -l ", link->user);
    if (*link->port)
        text_add_word(&script, " -p ", link->port);
    if (own_master)
        text_add(&script, " -S %s/master", link->folder);
    text_add(&script, " \"$@\"\n");
    char *path;
    weir_status_t status = link_write(link, "ssh", (weir_bytes_t){script.data, script.size}, &path);
    snprintf(link->ssh, sizeof link->ssh, "%s", path);
    free(path);
    weir_buffer_free(&script);
    return status;
}

/* The name must suit a socket, ssh's options and rsync's. */
static weir_status_t make_folder(link_t *link)
{
    const char *base = getenv("TMPDIR");
    if (!base || *base != '/' || strlen(base) > 48 || base[strspn(base, PLAIN "/")])
        base = "/tmp";
    snprintf(link->folder, sizeof link->folder, "%s/weir-XXXXXX", base);
    if (mkdtemp(link->folder))
        return WEIR_OK;
    *link->folder = '\0';
    return weir_fail(WEIR_IO, "cannot make a folder in %s: %s", base, strerror(errno));
}

static bool has_master(const link_t *link)
{
    child_t check = {0};
    bool has = child_start(&check, WORDS("sh", link->ssh, "-O", "check", link->host), NULL,
                           CHILD_MUTE) == WEIR_OK &&
               child_await(&check) == WEIR_OK && check.code == 0;
    child_free(&check);
    return has;
}

weir_status_t link_open(link_t *link)
{
    TRY(make_folder(link));
    TRY(write_ssh(link, false));
    if (has_master(link))
        return WEIR_OK;
    TRY(write_ssh(link, true));
    TRY(child_start(&link->master,
                    WORDS("sh", link->ssh, "-M", "-N", "-o", "ControlPersist=no", "-o",
                          "ServerAliveInterval=15", "-o", "ConnectTimeout=60", link->host),
                    NULL, CHILD_SHOWN));
    char socket[80];
    snprintf(socket, sizeof socket, "%s/master", link->folder);
    while (access(socket, F_OK) != 0) {
        TRY(child_attend(&link->master, 10));
        if (link->master.ended)
            return weir_fail(WEIR_PEER_LOST, "cannot log in to %s: ssh exited with %d", link->host,
                             link->master.code);
    }
    return WEIR_OK;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void link_close(link_t *link)
{
    child_free(&link->master);
    if (*link->folder)
        nftw(link->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* ---- Scripts ---- */

/* The login shell, which may be csh or fish, sees none of the script. Between braces, it is read
 * whole before it runs, and so does nothing if it is cut short. */
weir_status_t link_start(const link_t *link, bool far, weir_buffer_t *script, child_t *child)
{
    char *whole = text_of("{ echo " GREETING "%s%s\nexit; }\n", far ? "cd 2>/dev/null\n" : "",
                          (const char *)script->data);
    weir_status_t status =
        child_start(child, far ? WORDS("sh", link->ssh, link->host, "exec /bin/sh") : WORDS("sh"),
                    whole, CHILD_KEPT);
    free(whole);
    weir_buffer_free(script);
    return status;
}

const char *link_reply(const child_t *child)
{
    const char *start = strstr(child_said(child), GREETING);
    return start ? start + strlen(GREETING) : "";
}

weir_status_t link_run(const link_t *link, bool far, weir_buffer_t *script, char **reply)
{
    child_t child = {0};
    weir_status_t status = link_start(link, far, script, &child);
    if (status == WEIR_OK)
        status = child_await(&child);
    if (status == WEIR_OK && far && child.code == 255)
        status = weir_fail(WEIR_PEER_LOST, "the connection to %s is lost", link->host);
    else if (status == WEIR_OK && child.code != 0)
        status = weir_fail(WEIR_IO, "a command failed on %s", far ? link->host : "this host");
    if (reply)
        *reply = text_of("%s", link_reply(&child));
    child_free(&child);
    return status;
}

weir_status_t link_forward(const link_t *link, const char *order, const char *way, int *port,
                           int target)
{
    char route[64];
    snprintf(route, sizeof route, "127.0.0.1:%d:127.0.0.1:%d", *port, target);
    child_t child = {0};
    weir_status_t status = child_start(
        &child, WORDS("sh", link->ssh, "-O", order, way, route, link->host), NULL, CHILD_MUTE);
    while (status == WEIR_OK && !child.ended)
        child_attend(&child, 100); /* a forwarding is cancelled even after an interrupt */
    if (status == WEIR_OK && child.code != 0)
        status = weir_fail(WEIR_DENIED, "ssh cannot forward a port to or from %s: %.*s", link->host,
                           (int)strcspn(child_said(&child), "\r\n"), child_said(&child));
    else if (status == WEIR_OK && *port == 0)
        *port = (int)strtol(child_said(&child), NULL, 10);
    child_free(&child);
    return status;
}
