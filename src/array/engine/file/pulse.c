#include "array/engine/file/pulse.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "array/engine/file/frame.h"

#define CLAIM_MAGIC "WEIRLIVE"

/* The silence that is enough when everything else suggests that no writer is there, and the least
 * that is ever enough. */
#define SHORT_PATIENCE (10 * PULSE_PERIOD)
#define LEAST_PATIENCE (3 * PULSE_PERIOD)

enum { LARGEST_PULSE = 512 };

place_t place_here(void)
{
    place_t place = {0};
    char boot_id[64];
    int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return place;
    ssize_t size = read(fd, boot_id, sizeof boot_id);
    close(fd);
    if (size > 0)
        place.boot = kernel_checksum(boot_id, (size_t)size);
    struct stat info;
    if (stat("/proc/self/ns/pid", &info) == 0)
        place.pid_namespace = info.st_ino;
    return place;
}

weir_status_t pulse_start(pulse_t *pulse, const handle_t *claim)
{
    struct stat info;
    if (fstat(claim->fd, &info) != 0)
        return fail_errno("cannot examine '%s'", claim->name.s);
    *pulse = (pulse_t){
        .locked = fcntl(claim->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0,
        .place = place_here(),
        .pid = (uint32_t)getpid(),
        .inode = info.st_ino,
        .writer = process_text(),
    };
    return pulse_beat(pulse, claim);
}

weir_status_t pulse_beat(pulse_t *pulse, const handle_t *claim)
{
    weir_buffer_t out = {0};
    size_t frame = frame_begin(&out, CLAIM_MAGIC);
    weir_buffer_u64(&out, ++pulse->beats);
    weir_buffer_u8(&out, pulse->ended);
    weir_buffer_u8(&out, pulse->locked);
    weir_buffer_u64(&out, pulse->place.boot);
    weir_buffer_u64(&out, pulse->place.pid_namespace);
    weir_buffer_u32(&out, pulse->pid);
    weir_buffer_u64(&out, pulse->inode);
    weir_buffer_text(&out, pulse->writer.s);
    frame_end(&out, frame);
    weir_status_t status = weir_buffer_status(&out);
    if (status == WEIR_OK)
        status = io_write_at(claim->fd, out.data, out.size, 0, claim->name.s);
    weir_buffer_free(&out);
    return status == WEIR_OK ? handle_flush(claim, false) : status;
}

/* Leaves `pulse` as it is if the bytes are torn, or not written yet. */
static void pulse_decode(weir_cursor_t in, pulse_t *pulse)
{
    weir_cursor_t body;
    if (frame_open(&in, CLAIM_MAGIC, &body) != WEIR_OK)
        return;
    pulse->beats = weir_cursor_u64(&body);
    pulse->ended = weir_cursor_u8(&body);
    pulse->locked = weir_cursor_u8(&body);
    pulse->place.boot = weir_cursor_u64(&body);
    pulse->place.pid_namespace = weir_cursor_u64(&body);
    pulse->pid = weir_cursor_u32(&body);
    pulse->inode = weir_cursor_u64(&body);
    snprintf(pulse->writer.s, sizeof pulse->writer.s, "%s", weir_cursor_text(&body));
}

/* On the writer's own node, the kernel can say at once. */
static void ask_kernel(watch_t *watch, const handle_t *claim)
{
    const pulse_t *pulse = &watch->pulse;
    if (!pulse->place.boot || pulse->place.boot != watch->here.boot)
        return;
    struct flock lock = {.l_type = F_RDLCK};
    if (pulse->locked && fcntl(claim->fd, F_OFD_GETLK, &lock) == 0) {
        watch->gone |= lock.l_type == F_UNLCK;
        watch->alive |= lock.l_type != F_UNLCK;
    }
    /* The file system may have no locks, or a child of the writer may have inherited this one. */
    if (pulse->place.pid_namespace && pulse->place.pid_namespace == watch->here.pid_namespace)
        watch->gone |= kill((pid_t)pulse->pid, 0) != 0 && errno == ESRCH;
}

static double patience(const watch_t *watch, const struct stat *claim, double timeout)
{
    double limit = timeout < 0 ? INFINITY : fmax(timeout, LEAST_PATIENCE);
    bool unwritten_or_copied = !watch->pulse.beats || watch->pulse.inode != claim->st_ino;
    bool old = difftime(time(NULL), claim->st_mtime) > limit;
    return !watch->has_changed && (unwritten_or_copied || old) ? fmin(limit, SHORT_PATIENCE)
                                                               : limit;
}

weir_status_t watch_examine(watch_t *watch, const handle_t *claim, double timeout)
{
    char bytes[LARGEST_PULSE];
    struct stat info;
    double now = clock_now();
    watch->alive = false;
    ssize_t size = pread(claim->fd, bytes, sizeof bytes, 0);
    if (size < 0 || fstat(claim->fd, &info) != 0) {
        watch->gone = errno == ESTALE;
        return watch->gone ? WEIR_OK : fail_errno("cannot read '%s'", claim->name.s);
    }
    uint64_t fingerprint = kernel_checksum(bytes, (size_t)size);
    if (fingerprint != watch->fingerprint) {
        watch->alive = watch->has_changed = watch->fingerprint != 0;
        watch->fingerprint = fingerprint;
        watch->quiet_since = clock_now();
        pulse_decode(weir_cursor(bytes, (size_t)size), &watch->pulse);
    }
    watch->gone = watch->pulse.ended;
    ask_kernel(watch, claim);
    watch->alive &= !watch->gone;
    watch->gone |= now - watch->quiet_since > patience(watch, &info, timeout);
    return WEIR_OK;
}

weir_status_t watch_look(watch_t *watch, int folder, uint64_t claim, double timeout)
{
    if (watch->claim != claim)
        *watch = (watch_t){.claim = claim, .here = place_here()};
    handle_t file;
    weir_status_t status = part_open(folder, part_of_writer(PART_CLAIM, claim), O_RDONLY, &file);
    watch->alive = false;
    watch->gone = status == WEIR_NOT_FOUND;
    if (status == WEIR_OK)
        status = watch_examine(watch, &file, timeout);
    handle_close(&file);
    return watch->gone ? WEIR_OK : status;
}

short_text_t watch_writer(const watch_t *watch)
{
    short_text_t text = {"its writer"};
    if (watch->pulse.beats)
        snprintf(text.s, sizeof text.s, "its writer, %.140s,", watch->pulse.writer.s);
    return text;
}
