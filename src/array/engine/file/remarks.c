#include "array/engine/file/remarks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "array/engine/file/frame.h"

#define MAGIC "WEIRRMRK"
#define DRAFT "remarks-draft"

/* Beyond this size the oldest are dropped, so that a close does not cost more with every run. */
#define MOST_BYTES (256 * KIB)

typedef struct entry {
    uint64_t claim;
    uint64_t segment_id;
    uint64_t steps; /* that the file had */
    weir_bytes_t remark;
} entry_t;

static void entry_encode(const entry_t *entry, weir_buffer_t *out)
{
    weir_buffer_u64(out, entry->claim);
    weir_buffer_u64(out, entry->segment_id);
    weir_buffer_u64(out, entry->steps);
    weir_buffer_bytes(out, entry->remark.data, entry->remark.size);
}

/* Passes over those of a file that was replaced or rewound, and of runs that have expired. */
static bool next_entry(weir_cursor_t *in, const head_t *head, entry_t *entry)
{
    while (in->left > 0 && !in->failed) {
        entry->claim = weir_cursor_u64(in);
        entry->segment_id = weir_cursor_u64(in);
        entry->steps = weir_cursor_u64(in);
        entry->remark = weir_cursor_bytes(in);
        for (size_t i = 0; !in->failed && i < head->segments.count; i++) {
            const segment_t *segment = &head->segments.items[i];
            bool may_grow = !head->closed && segment == head_last(head);
            if (segment->id == entry->segment_id &&
                (may_grow || segment->first_step + segment->steps >= entry->steps))
                return true;
            /* Under `keep` its segment goes, while its writer carries on in later ones. */
            if (segment->number == entry->claim && segment->serial &&
                segment->first_step >= entry->steps)
                return true;
        }
    }
    return false;
}

static weir_status_t read_whole(int fd, weir_buffer_t *bytes)
{
    struct stat about;
    if (fstat(fd, &about) != 0)
        return fail_errno("cannot examine '" REMARKS_NAME "'");
    size_t size = MIN((size_t)about.st_size, 2 * MOST_BYTES);
    void *room = weir_buffer_extend(bytes, size);
    return bytes->failed ? fail_memory() : io_read_at(fd, room, size, 0, REMARKS_NAME);
}

/* Leaves `body` empty if there are none. */
static weir_status_t load(int folder, weir_buffer_t *bytes, weir_cursor_t *body)
{
    *body = weir_cursor(NULL, 0);
    int fd = openat(folder, REMARKS_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? WEIR_OK : fail_errno("cannot open '" REMARKS_NAME "'");
    weir_status_t status = read_whole(fd, bytes);
    close(fd);
    TRY(status);
    weir_cursor_t in = weir_cursor(bytes->data, bytes->size);
    status = frame_open(&in, MAGIC, body);
    return status_context(status, "'" REMARKS_NAME "'%s",
                          status == WEIR_CORRUPT ? " is damaged" : "");
}

static weir_status_t replace(int folder, const weir_buffer_t *bytes, bool durable)
{
    TRY(weir_buffer_status(bytes));
    int fd = openat(folder, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail_errno("cannot make '" DRAFT "'");
    weir_status_t status = io_write_at(fd, bytes->data, bytes->size, 0, DRAFT);
    if (status == WEIR_OK && durable && fdatasync(fd) != 0)
        status = fail_errno("cannot flush '" DRAFT "'");
    if (close(fd) != 0 || (status == WEIR_OK && renameat(folder, DRAFT, folder, REMARKS_NAME) != 0))
        status = fail_errno("cannot put '" REMARKS_NAME "' in place");
    if (status != WEIR_OK)
        unlinkat(folder, DRAFT, 0);
    return status;
}

weir_status_t remarks_store(int folder, const head_t *head, weir_bytes_t remark, bool durable)
{
    weir_buffer_t old = {0}, new = {0};
    weir_cursor_t in;
    if (load(folder, &old, &in) != WEIR_OK) {
        log_warning("the profiles of earlier runs are lost: %s", weir_last_error());
        in = weir_cursor(NULL, 0);
    }
    size_t frame = frame_begin(&new, MAGIC);
    for (entry_t entry; next_entry(&in, head, &entry);)
        if (entry.claim != head->number && in.left < MOST_BYTES)
            entry_encode(&entry, &new);
    entry_encode(&(entry_t){head->number, head_last(head)->id, head_steps(head), remark}, &new);
    frame_end(&new, frame);
    weir_status_t status = replace(folder, &new, durable);
    weir_buffer_free(&old);
    weir_buffer_free(&new);
    return status;
}

weir_status_t remarks_check(int folder)
{
    weir_buffer_t bytes = {0};
    weir_status_t status = load(folder, &bytes, &(weir_cursor_t){0});
    weir_buffer_free(&bytes);
    return status;
}

weir_status_t remarks_list(const char *path, weir_buffer_t *out)
{
    int folder;
    weir_status_t status = folder_open(path, false, &folder);
    if (status != WEIR_OK)
        return status == WEIR_NOT_FOUND ? WEIR_OK : status;
    head_t head = {0};
    weir_buffer_t bytes = {0};
    weir_cursor_t in;
    status = load(folder, &bytes, &in);
    if (status == WEIR_OK && in.left > 0)
        status = head_load(folder, &head);
    for (entry_t entry; status == WEIR_OK && next_entry(&in, &head, &entry);)
        weir_buffer_bytes(out, entry.remark.data, entry.remark.size);
    head_free(&head);
    weir_buffer_free(&bytes);
    close(folder);
    return status == WEIR_OK ? weir_buffer_status(out) : status;
}
