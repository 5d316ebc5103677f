#include "array/engine/bp/presence.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "array/engine/file/frame.h"

#define SEAL_MAGIC "WEIRSEAL"

/* The seal has a sector to itself, after the heartbeat's. */
enum { SEAL_OFFSET = 512, LARGEST_SEAL = 512 };

static handle_t handle_of(int fd)
{
    return (handle_t){
        .open = fd >= 0, .fd = fd, .calls = &plain_calls, .name = {"*" BP_PRESENCE_ENDING}};
}

/* ---- The writer ---- */

static pthread_mutex_t leaving_mutex = PTHREAD_MUTEX_INITIALIZER;
static bp_presence_t *leaving; /* those with end=exit */

static bool is_shown(const bp_presence_t *presence)
{
    return presence->claim.file.open && bp_is_named(presence->claim.file.fd, presence->path);
}

/* A forked child inherits the list, and perhaps a mutex that nobody will unlock. */
__attribute__((destructor)) static void leave_at_exit(void)
{
    if (pthread_mutex_trylock(&leaving_mutex) != 0)
        return;
    for (const bp_presence_t *presence = leaving; presence; presence = presence->next)
        if (presence->claim.pulse.pid == (uint32_t)getpid() && is_shown(presence))
            unlink(presence->path);
    pthread_mutex_unlock(&leaving_mutex);
}

static void enlist(bp_presence_t *presence)
{
    pthread_mutex_lock(&leaving_mutex);
    presence->next = leaving;
    leaving = presence;
    pthread_mutex_unlock(&leaving_mutex);
}

static void delist(const bp_presence_t *presence)
{
    pthread_mutex_lock(&leaving_mutex);
    bp_presence_t **link = &leaving;
    while (*link && *link != presence)
        link = &(*link)->next;
    if (*link)
        *link = presence->next;
    pthread_mutex_unlock(&leaving_mutex);
}

static weir_status_t write_seal(const bp_presence_t *presence, uint64_t checksum, bool durable)
{
    weir_buffer_t out = {0};
    size_t frame = frame_begin(&out, SEAL_MAGIC);
    weir_buffer_u64(&out, checksum);
    weir_buffer_u8(&out, presence->ends_at_exit);
    frame_end(&out, frame);
    weir_status_t status = weir_buffer_status(&out);
    if (status == WEIR_OK)
        status = handle_write(&presence->claim.file, out.data, out.size, SEAL_OFFSET);
    weir_buffer_free(&out);
    return status == WEIR_OK ? handle_flush(&presence->claim.file, durable) : status;
}

static weir_status_t make(bp_presence_t *presence)
{
    claim_t *claim = &presence->claim;
    claim->file = handle_of(open(presence->draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    if (!claim->file.open)
        return fail_errno("cannot create '%s'", presence->draft);
    TRY(pulse_start(&claim->pulse, &claim->file));
    TRY(write_seal(presence, 0, false));
    TRY(claim_start_beating(claim));
    return rename(presence->draft, presence->path) == 0
               ? WEIR_OK
               : fail_errno("cannot replace '%s'", presence->path);
}

weir_status_t bp_presence_show(bp_presence_t *presence)
{
    if (is_shown(presence))
        return WEIR_OK;
    bp_presence_end(presence, false);
    weir_status_t status = make(presence);
    if (status != WEIR_OK) {
        unlink(presence->draft);
        bp_presence_end(presence, false);
    } else if (presence->ends_at_exit) {
        enlist(presence);
    }
    return status;
}

weir_status_t bp_presence_seal(bp_presence_t *presence, weir_bytes_t index, bool durable)
{
    /* It was removed, and a commit failed to make it again. */
    if (!presence->claim.file.open)
        TRY(bp_presence_show(presence));
    return write_seal(presence, kernel_checksum(index.data, index.size), durable);
}

void bp_presence_end(bp_presence_t *presence, bool is_unclosed)
{
    claim_t *claim = &presence->claim;
    if (!claim->file.open)
        return;
    delist(presence);
    claim_silence(claim);
    claim->pulse.ended = true;
    if (is_unclosed && !presence->ends_at_exit) {
        if (pulse_beat(&claim->pulse, &claim->file) != WEIR_OK)
            log_warning("%s; readers may have to wait", weir_last_error());
    } else if (is_shown(presence) && unlink(presence->path) != 0) {
        log_warning("cannot remove '%s', so the file will look unclosed: %m", presence->path);
    }
    handle_close(&claim->file);
}

/* ---- Readers ---- */

typedef struct seal {
    bool is_known; /* it is not torn or lost */
    uint64_t checksum;
    bool ends_at_exit;
} seal_t;

static weir_status_t read_seal(const handle_t *file, const char *path, seal_t *seal)
{
    char bytes[LARGEST_SEAL];
    ssize_t size = pread(file->fd, bytes, sizeof bytes, SEAL_OFFSET);
    weir_cursor_t in = weir_cursor(bytes, (size_t)MAX(size, 0)), body;
    weir_status_t status = frame_open(&in, SEAL_MAGIC, &body);
    *seal = (seal_t){.is_known = status == WEIR_OK};
    if (seal->is_known) {
        seal->checksum = weir_cursor_u64(&body);
        seal->ends_at_exit = weir_cursor_u8(&body);
    }
    return status == WEIR_UNSUPPORTED ? status_context(status, "'%s'", path) : WEIR_OK;
}

/* A live writer's seal may be ahead of the index that was read. A dead one's differs only if
 * another program has written the file since, and closed it. */
static weir_status_t judge(bp_lookout_t *lookout, const bp_source_t *source, const handle_t *file,
                           bp_state_t *state)
{
    seal_t seal;
    TRY(watch_examine(&lookout->watch, file, lookout->timeout));
    TRY(read_seal(file, source->presence_path, &seal));
    if (source->state == BP_CLOSED && seal.ends_at_exit && !lookout->follows_run)
        return WEIR_OK;
    /* One that closed since the file was opened has gone too, and the next look tells that. */
    if (!lookout->watch.gone || !bp_is_named(file->fd, source->presence_path))
        *state = BP_LIVE;
    else if (!seal.is_known || seal.checksum == source->checksum)
        *state = BP_ABANDONED;
    return WEIR_OK;
}

weir_status_t bp_presence_ask(bp_lookout_t *lookout, bp_source_t *source, bp_state_t *state)
{
    *state = source->state;
    handle_t file = handle_of(open(source->presence_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!file.open && errno != ENOENT && errno != ESTALE && errno != ENAMETOOLONG)
        return fail_errno("cannot open '%s'", source->presence_path);
    if (file.open && !lookout->watch.fingerprint)
        lookout->watch.here = place_here();
    weir_status_t status = file.open ? judge(lookout, source, &file, state) : WEIR_OK;
    handle_close(&file);
    /* A file that has lost its name has no writer to wait for. */
    if (!bp_source_reopen(source))
        *state = source->state;
    return status;
}
