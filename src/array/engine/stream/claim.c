/* link() takes a free name for exactly one of its callers, also on NFS, and needs no lock. A name
 * that a killed run left may be replaced only by whoever holds NAME.next, which is taken in the
 * same way, so that a kill at any point leaves nothing to remove by hand. */
#include "array/engine/stream/claim.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long an earlier writer has to answer. */
#define PROBE_SECONDS 1.0

/* One that cannot be read has no address. */
static weir_contact_t holder_of(const char *path)
{
    weir_contact_t contact;
    return weir_contact_read(path, &contact) == WEIR_OK ? contact : (weir_contact_t){0};
}

weir_status_t stream_check_is_gone(const weir_contact_t *holder)
{
    weir_endpoint_t *probe;
    weir_connection_t *connection;
    if (!*holder->address)
        return WEIR_OK;
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = options.thread = false;
    TRY(weir_endpoint_open(&probe, &options));
    failure_t busy = {0};
    weir_status_t status =
        weir_connect_wait(probe, holder->address, &holder->secret, PROBE_SECONDS, &connection);
    /* A writer that uses TLS refuses the probe, which shows as well that it is there. */
    if (status == WEIR_OK || status == WEIR_DENIED)
        failure_keep(&busy,
                     fail(WEIR_BUSY, "it has a writer already, %s; end that, or use another name",
                          connection ? weir_connection_peer(connection) : "which uses TLS"));
    weir_endpoint_close(probe, PROBE_SECONDS);
    return failure_raise(&busy);
}

static weir_status_t move(const char *from, const char *path)
{
    if (rename(from, path) == 0)
        return WEIR_OK;
    weir_status_t status = fail_errno("cannot write the contact file '%s'", path);
    unlink(from);
    return status;
}

/* Each level lengthens the name, which bounds the depth. NOLINTNEXTLINE(misc-no-recursion) */
static weir_status_t take_name(const char *draft, const char *path)
{
    char next[PATH_MAX + 8];
    snprintf(next, sizeof next, "%s.next", path);
    while (link(draft, path) != 0) {
        /* A file system without hard links cannot settle a race. */
        bool has_links = errno == EEXIST;
        weir_contact_t holder = holder_of(path);
        TRY(stream_check_is_gone(&holder));
        if (!has_links)
            return move(draft, path);
        TRY(take_name(draft, next));
        struct stat info;
        weir_contact_t now = holder_of(path);
        if (memcmp(&now.secret, &holder.secret, sizeof now.secret) == 0 && lstat(path, &info) == 0)
            return move(next, path);
        unlink(next);
    }
    return WEIR_OK;
}

weir_status_t stream_claim(weir_endpoint_t *endpoint, const char *path)
{
    char draft[PATH_MAX + 24];
    uint64_t tag;
    TRY(io_random(&tag, sizeof tag));
    snprintf(draft, sizeof draft, "%s.%016" PRIx64, path, tag);
    TRY(weir_contact_publish(endpoint, draft));
    weir_status_t status = take_name(draft, path);
    unlink(draft);
    return status;
}
