#include "dir/folder/standby.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "dir/folder/host.h"

/* While a host is starting, or has just been lost. */
#define QUICK_PAUSE 0.02

struct standby {
    const char *folder;
    weir_dir_options_t options;
    scratch_t texts; /* of the options */
    weir_endpoint_t *endpoint;
    bool started;
    pthread_t thread;
    atomic_bool closing, hosting;
    dir_host_t *host;

    /* The term being observed. */
    term_t seen;
    double seen_at; /* when its beat last changed, by this node's clock */
    weir_connection_t *connection;
};

static void hang_up(standby_t *standby)
{
    weir_connection_abort(standby->connection);
    standby->connection = NULL;
}

static bool host_is_gone(standby_t *standby)
{
    weir_status_t status =
        standby->connection ? weir_connection_status(standby->connection) : WEIR_PEER_LOST;
    if (status == WEIR_OK)
        return false;
    hang_up(standby);
    if (status == WEIR_NOT_FOUND)
        return true;
    weir_contact_t contact;
    term_file_t path = term_file(standby->folder, standby->seen.number, "contact");
    return (status == WEIR_PEER_LOST || status == WEIR_END) &&
           weir_contact_read(path.s, &contact) == WEIR_OK &&
           weir_connect(standby->endpoint, contact.address, &contact.secret, NULL,
                        &standby->connection, NULL) == WEIR_NOT_FOUND;
}

static weir_status_t observe(standby_t *standby, bool *vacant)
{
    term_t term = {.folder = standby->folder};
    TRY(term_latest(standby->folder, NULL, &term.number));
    double before = clock_now();
    weir_status_t status = term_read(&term);
    if (status == WEIR_NOT_FOUND)
        term = (term_t){term.folder, term.number, .lease = standby->options.lease};
    else
        TRY(status);
    if (term.number != standby->seen.number)
        hang_up(standby);
    if (term.number != standby->seen.number || term.beat != standby->seen.beat)
        standby->seen_at = clock_now();
    standby->seen = term;

    /* A folder that was copied or tidied may have a journal alone. */
    uint64_t leased;
    TRY(term_latest(standby->folder, "lease", &leased));
    *vacant = !leased || term.lease == 0 || before - standby->seen_at > term.lease ||
              host_is_gone(standby);
    return WEIR_OK;
}

static weir_status_t take_over_if_vacant(standby_t *standby)
{
    bool vacant;
    TRY(observe(standby, &vacant));
    if (!vacant)
        return WEIR_OK;
    hang_up(standby);
    weir_status_t status = dir_host_open(&standby->host, standby->folder, standby->seen.number + 1,
                                         &standby->options, standby->endpoint);
    standby->hosting = status == WEIR_OK;
    return status == WEIR_BUSY ? WEIR_OK : status;
}

static bool has_news(void *context)
{
    const standby_t *standby = context;
    return standby->closing || (standby->host && standby->host->over) ||
           (standby->connection && weir_connection_status(standby->connection) != WEIR_OK);
}

static double next_pause(const standby_t *standby)
{
    if (standby->host)
        return WEIR_FOREVER;
    double settled = fmax(standby->seen.lease / 4, QUICK_PAUSE);
    bool recent = standby->seen.beat <= 1 && clock_now() - standby->seen_at < 1;
    return standby->connection || !recent ? settled : QUICK_PAUSE;
}

static void *stand_by(void *argument)
{
    standby_t *standby = argument;
    for (weir_status_t status = WEIR_OK;;) {
        weir_endpoint_wait(standby->endpoint, has_news, standby,
                           status == WEIR_OK ? next_pause(standby) : standby->options.lease);
        if (standby->host && (standby->closing || standby->host->over)) {
            standby->hosting = false;
            dir_host_close(standby->host);
            standby->host = NULL;
        }
        if (standby->closing)
            return NULL;
        status = standby->host ? WEIR_OK : take_over_if_vacant(standby);
        if (status != WEIR_OK) {
            log_warning("cannot host the directory %s: %s", standby->folder, weir_last_error());
            hang_up(standby);
        }
    }
}

static weir_status_t make_folder(const char *folder)
{
    char path[WEIR_DIR_PATH_MAX];
    for (size_t end = 0; folder[end];) {
        end += 1 + strcspn(folder + end + 1, "/");
        memcpy(path, folder, end);
        path[end] = '\0';
        struct stat info;
        if (stat(path, &info) == 0)
            continue;
        if (mkdir(path, 0755) != 0 && errno != EEXIST)
            return fail_errno("cannot create the state folder '%s'", folder);
        term_sync_folder(dirname(path)); /* which may be one that this user cannot read */
    }
    return WEIR_OK;
}

static weir_status_t keep_text(standby_t *standby, const char **text)
{
    return !*text || (*text = scratch_text(&standby->texts, *text)) ? WEIR_OK : fail_memory();
}

static weir_status_t start(standby_t *standby)
{
    TRY(keep_text(standby, &standby->options.listen));
    TRY(keep_text(standby, &standby->options.contact_group));
    TRY(make_folder(standby->folder));
    TRY(take_over_if_vacant(standby));
    TRY(thread_start(&standby->thread, "weir-dir-host", stand_by, standby));
    standby->started = true;
    return WEIR_OK;
}

weir_status_t standby_open(standby_t **standby, const char *folder,
                           const weir_dir_options_t *options, weir_endpoint_t *endpoint)
{
    *standby = malloc(sizeof **standby);
    if (!*standby)
        return fail_memory();
    **standby = (standby_t){folder, *options, .endpoint = endpoint};
    return start(*standby);
}

bool standby_hosting(const standby_t *standby)
{
    return standby->hosting;
}

void standby_close(standby_t *standby)
{
    if (!standby)
        return;
    weir_endpoint_lock(standby->endpoint);
    standby->closing = true;
    weir_endpoint_unlock(standby->endpoint);
    if (standby->started)
        pthread_join(standby->thread, NULL);
    if (standby->host)
        dir_host_close(standby->host);
    hang_up(standby);
    scratch_free(&standby->texts);
    free(standby);
}
