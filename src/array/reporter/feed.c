#include "array/reporter/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <weir/rpc.h>
#include <weir/spool.h>

/* Seconds: between looks for a runner; for its answer to a ruled commit; and for that to a close,
 * which only hastens what the runner would find in the file. */
#define RETRY 0.25
#define RULING 2.0
#define FAREWELL 0.05
#define TUNNELS_FAREWELL 10.0 /* without progress */

#define MOST_UNSTORED (16 * MIB)

struct feed {
    pid_t owner; /* a forked child has the file, but not the thread */
    uint64_t attempt, source;
    double gap;
    char path[PATH_MAX], contact_path[PATH_MAX];
    bool has_tunnel;
    weir_endpoint_t *endpoint; /* whose lock guards the rest */

    int fd;
    uint64_t stored;
    weir_buffer_t unstored; /* what follows, while the file takes no more */
    bool is_abandoned;

    weir_timer_t *timer;
    double due; /* of the timer, or INFINITY */
    weir_contact_t contact;
    weir_connection_t *connection;
    weir_request_t *call;
    weir_buffer_t message;
    uint64_t heard; /* bytes that the runner has */
    double next_dial, last_call;
    bool is_awaited, is_late, is_unruled, is_config_stale;
};

static uint64_t end_of(const feed_t *feed)
{
    return feed->stored + feed->unstored.size;
}

/* ---- The link ---- */

static void pump(feed_t *feed);

static void wake_at(feed_t *feed, double time)
{
    if (time >= feed->due)
        return;
    feed->due = time;
    weir_timer_set(feed->timer, clock_left(time));
}

static void hang_up(feed_t *feed)
{
    weir_request_free(feed->call);
    if (feed->connection)
        weir_connection_abort(feed->connection);
    feed->call = NULL;
    feed->connection = NULL;
}

static void dial(feed_t *feed, double now)
{
    feed->next_dial = now + RETRY;
    if (weir_contact_read(feed->contact_path, &feed->contact) != WEIR_OK ||
        weir_connect(feed->endpoint, feed->contact.address, &feed->contact.secret, NULL,
                     &feed->connection, NULL) != WEIR_OK)
        feed->connection = NULL;
}

/* The task's other writers may be reading or replacing it too. */
static weir_status_t replace_config(const feed_t *feed, weir_bytes_t text)
{
    path_t path =
        path_of("%.*s" WEIR_SPOOL_CONFIG, (int)(basename(feed->path) - feed->path), feed->path);
    weir_buffer_t old = {0};
    bool is_same = config_file_text(path.s, &old) == WEIR_OK &&
                   bytes_equal(text, (weir_bytes_t){old.data, strlen((const char *)old.data)});
    weir_buffer_free(&old);
    if (is_same)
        return WEIR_OK;
    path_t draft = path_of("%s.ini", feed->path);
    int fd = open(draft.s, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno("cannot create '%s'", draft.s);
    weir_status_t status = io_write_at(fd, text.data, text.size, 0, draft.s);
    if ((close(fd) != 0 && status == WEIR_OK) ||
        (status == WEIR_OK && rename(draft.s, path.s) != 0))
        status = fail_errno("cannot replace '%s'", path.s);
    return status;
}

static void take_config(feed_t *feed, weir_bytes_t text)
{
    bool was_failing = feed->is_config_stale;
    feed->is_config_stale = replace_config(feed, text) != WEIR_OK;
    if (feed->is_config_stale && !was_failing)
        log_warning("rules do not reach this task for now: %s", weir_last_error());
}

static void on_answer(weir_request_t *request, weir_status_t status, void *context)
{
    feed_t *feed = context;
    weir_bytes_t answer = status == WEIR_OK ? weir_request_result(request) : (weir_bytes_t){0};
    weir_cursor_t in = weir_cursor(answer.data, answer.size);
    uint64_t heard = weir_cursor_u64(&in);
    bool is_ruled = weir_cursor_u8(&in);
    if (feed->has_tunnel && !in.failed && in.left > 0)
        take_config(feed, (weir_bytes_t){in.next, in.left});
    weir_request_free(request);
    feed->call = NULL;
    if (in.failed) {
        hang_up(feed);
    } else {
        feed->heard = MIN(heard, end_of(feed));
        feed->is_unruled = !is_ruled;
        feed->is_late &= end_of(feed) - feed->heard > WEIR_SPOOL_PART;
    }
    pump(feed);
}

static weir_status_t call_runner(feed_t *feed)
{
    weir_buffer_t *message = &feed->message;
    bool is_stored = feed->heard < feed->stored;
    size_t size = MIN((is_stored ? feed->stored : end_of(feed)) - feed->heard, WEIR_SPOOL_PART);
    weir_buffer_clear(message);
    weir_buffer_u64(message, feed->attempt);
    weir_buffer_u64(message, feed->source);
    weir_buffer_u64(message, feed->heard);
    void *part = weir_buffer_extend(message, size);
    if (!part)
        return fail_memory();
    if (is_stored)
        TRY(io_read_at(feed->fd, part, size, feed->heard, feed->path));
    else
        memcpy(part, feed->unstored.data + (feed->heard - feed->stored), size);
    return weir_rpc_start(feed->connection, WEIR_SPOOL_CALL, message->data, message->size,
                          WEIR_REQUEST(.done = on_answer, .context = feed), &feed->call);
}

/* One call is under way at a time, so whatever comes meanwhile goes in the next. */
static void pump(feed_t *feed)
{
    if (feed->call || feed->heard == end_of(feed))
        return;
    double now = clock_now();
    if (!feed->is_awaited && now < feed->last_call + feed->gap) {
        wake_at(feed, feed->last_call + feed->gap);
        return;
    }
    if (feed->connection && weir_connection_status(feed->connection) != WEIR_OK)
        hang_up(feed);
    if (!feed->connection && now >= feed->next_dial)
        dial(feed, now);
    if (feed->connection)
        feed->last_call = now;
    if (feed->connection && call_runner(feed) != WEIR_OK)
        hang_up(feed);
    wake_at(feed, now + RETRY);
}

/* A runner whose host has died leaves the connection standing. */
static bool runner_was_replaced(const feed_t *feed)
{
    weir_contact_t now;
    return weir_contact_read(feed->contact_path, &now) == WEIR_OK &&
           memcmp(&now.secret, &feed->contact.secret, sizeof now.secret) != 0;
}

static void on_timer(void *context)
{
    feed_t *feed = context;
    double now = clock_now();
    bool is_stalled = feed->call && now >= feed->last_call + RETRY;
    feed->due = INFINITY;
    if (is_stalled && runner_was_replaced(feed))
        hang_up(feed);
    /* A runner that is out of reach reads the file, which NFS would otherwise hold back. */
    if (is_stalled || !feed->connection)
        sync_file_range(feed->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    pump(feed);
    if (feed->call)
        wake_at(feed, now + RETRY);
}

static bool is_settled(void *context)
{
    const feed_t *feed = context;
    return !feed->call;
}

/* A runner that has once run out of time is not waited for until it has caught up. */
static void await_answer(feed_t *feed, double timeout)
{
    feed->is_awaited = true;
    pump(feed);
    if (!feed->is_late && feed->call)
        feed->is_late = weir_endpoint_wait(feed->endpoint, is_settled, feed, timeout) != WEIR_OK;
    feed->is_awaited = false;
}

typedef struct headway {
    const feed_t *feed;
    uint64_t heard;
} headway_t;

static bool has_made_headway(void *context)
{
    const headway_t *before = context;
    return before->feed->heard > before->heard;
}

static void drain(feed_t *feed)
{
    feed->is_awaited = true;
    pump(feed);
    while (feed->heard < end_of(feed)) {
        if (weir_endpoint_wait(feed->endpoint, has_made_headway, &(headway_t){feed, feed->heard},
                               TUNNELS_FAREWELL) != WEIR_OK) {
            log_warning("the last %s of reports are lost, since the tunnel takes none",
                        size_text(end_of(feed) - feed->heard).s);
            return;
        }
    }
}

/* ---- The file ---- */

static void store(feed_t *feed, const weir_buffer_t *bytes)
{
    weir_buffer_t *unstored = &feed->unstored;
    bool was_failing = unstored->size > 0;
    if (!bytes->failed)
        buffer_append(unstored, buffer_contents(bytes));
    if (bytes->failed || unstored->failed) {
        feed->is_abandoned = true;
        log_warning("provenance ends here: out of memory");
    } else if (io_write_at(feed->fd, unstored->data, unstored->size, feed->stored, feed->path) ==
               WEIR_OK) {
        feed->stored += unstored->size;
        unstored->size = 0;
    } else if (unstored->size > MOST_UNSTORED) {
        feed->is_abandoned = true;
        log_warning("provenance ends here: %s", weir_last_error());
    } else if (!was_failing) {
        log_warning("provenance is kept in memory for now: %s", weir_last_error());
    }
}

/* A runner that finds several spools reads them by their numbers, and so hears of steps in order.
 */
static weir_status_t name_spool(feed_t *feed, const char *folder)
{
    enum { RANDOM_BITS = 12 };
    uint16_t random;
    TRY(io_random(&random, sizeof random));
    feed->source = (uint64_t)(clock_wall() * 1e6) << RANDOM_BITS | random % (1u << RANDOM_BITS);
    feed->has_tunnel = access(path_of("%s/" WEIR_SPOOL_TUNNEL, folder).s, F_OK) == 0;
    int length =
        feed->has_tunnel
            ? snprintf(feed->path, PATH_MAX, "%s/%016" PRIx64, folder, feed->source)
            : snprintf(feed->path, PATH_MAX, "%s/" WEIR_SPOOL_FOLDER "/%" PRIu64 "/%016" PRIx64,
                       folder, feed->attempt, feed->source);
    if (length >= PATH_MAX || snprintf(feed->contact_path, PATH_MAX, "%s/%s", folder,
                                       feed->has_tunnel ? WEIR_SPOOL_TUNNEL : "contact") < 0)
        return fail(WEIR_INVALID, "$WEIR_RUN is too long");
    return WEIR_OK;
}

/* The runner removes an attempt's folder whenever it is empty. */
static weir_status_t create_spool(feed_t *feed, const char *folder)
{
    int tries = 0;
    do {
        TRY(name_spool(feed, folder));
        feed->fd = io_create_in_folder(feed->path, O_RDWR | O_EXCL);
    } while (feed->fd < 0 && errno == EEXIST && ++tries < 100);
    return feed->fd >= 0 ? WEIR_OK : fail_errno("cannot create '%s'", feed->path);
}

/* ---- The calls ---- */

static weir_status_t start(feed_t *feed, const char *folder)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = false;
    options.rings = 0;
    options.spin = 0;
    options.tap = "off";
    TRY(weir_endpoint_open(&feed->endpoint, &options));
    TRY(weir_timer_create(feed->endpoint, on_timer, feed, &feed->timer));
    return create_spool(feed, folder);
}

static void feed_free(feed_t *feed)
{
    weir_endpoint_close(feed->endpoint, 0);
    if (feed->fd >= 0)
        close(feed->fd);
    weir_buffer_free(&feed->unstored);
    weir_buffer_free(&feed->message);
    free(feed);
}

feed_t *feed_open(const char *folder, uint64_t attempt, double gap)
{
    feed_t *feed = malloc(sizeof *feed);
    if (!feed)
        return NULL;
    *feed = (feed_t){.owner = getpid(), .attempt = attempt, .gap = gap, .fd = -1, .due = INFINITY};
    if (start(feed, folder) == WEIR_OK)
        return feed;
    log_warning("no provenance is reported: %s", weir_last_error());
    feed_free(feed);
    return NULL;
}

static bool enter(feed_t *feed, failure_t *earlier)
{
    if (feed->owner != getpid())
        return false;
    earlier->status = WEIR_OK;
    failure_keep(earlier, WEIR_IO);
    weir_endpoint_lock(feed->endpoint);
    return true;
}

static void leave(feed_t *feed, const failure_t *earlier)
{
    weir_endpoint_unlock(feed->endpoint);
    if (strcmp(weir_last_error(), earlier->text) != 0)
        failure_raise(earlier);
}

void feed_append(feed_t *feed, const weir_buffer_t *bytes)
{
    failure_t earlier;
    if (!enter(feed, &earlier))
        return;
    if (!feed->is_abandoned)
        store(feed, bytes);
    pump(feed);
    leave(feed, &earlier);
}

bool feed_await_ruling(feed_t *feed)
{
    failure_t earlier;
    if (!enter(feed, &earlier))
        return false;
    if (!feed->is_unruled)
        await_answer(feed, RULING);
    bool may_be_ruled = !feed->is_unruled;
    leave(feed, &earlier);
    return may_be_ruled;
}

void feed_close(feed_t *feed)
{
    failure_t earlier;
    if (!enter(feed, &earlier))
        return;
    if (feed->has_tunnel) {
        drain(feed);
        unlink(feed->path);
    } else {
        await_answer(feed, feed->unstored.size ? RULING : FAREWELL);
    }
    hang_up(feed);
    weir_timer_free(feed->timer);
    leave(feed, &earlier);
    feed_free(feed);
}
