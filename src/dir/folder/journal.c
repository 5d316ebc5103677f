#include "dir/folder/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOURNAL_MAGIC "WEIRDIRJ"

enum { JOURNAL_VERSION = 1, HEADER_BYTES = 12, FRAME_BYTES = 16, SLACK_BYTES = 256 << 10 };

/* Ties a record's size to its place, so that a search for whole records is quick and finds none in
 * metadata. */
static uint32_t frame_check(uint64_t offset, uint32_t size)
{
    uint64_t words[] = {htole64(offset), htole64(size)};
    return (uint32_t)kernel_checksum(words, sizeof words);
}

static weir_status_t write_record(int fd, uint64_t offset, weir_buffer_t *out,
                                  const weir_buffer_t *payload, const char *path, uint64_t *end)
{
    TRY(weir_buffer_status(payload));
    uint32_t size = (uint32_t)payload->size;
    weir_buffer_u32(out, size);
    weir_buffer_u32(out, frame_check(offset + out->size - 4, size));
    weir_buffer_u64(out, kernel_checksum(payload->data, size));
    weir_buffer_raw(out, payload->data, size);
    TRY(weir_buffer_status(out));
    TRY(io_write_at(fd, out->data, out->size, offset, path));
    if (fdatasync(fd) != 0)
        return fail_errno("cannot write '%s'", path);
    *end = offset + out->size;
    return WEIR_OK;
}

static bool record_at(weir_bytes_t file, size_t offset, weir_bytes_t *payload)
{
    weir_cursor_t in = weir_cursor((const char *)file.data + offset, file.size - offset);
    uint32_t size = weir_cursor_u32(&in);
    uint32_t check = weir_cursor_u32(&in);
    uint64_t checksum = weir_cursor_u64(&in);
    *payload = (weir_bytes_t){weir_cursor_raw(&in, size), size};
    return !in.failed && check == frame_check(offset, size) &&
           checksum == kernel_checksum(payload->data, size);
}

static weir_status_t replay(weir_bytes_t file, ledger_t *ledger)
{
    weir_cursor_t in = weir_cursor(file.data, file.size);
    const void *magic = weir_cursor_raw(&in, 8);
    uint32_t version = weir_cursor_u32(&in);
    if (in.failed || memcmp(magic, JOURNAL_MAGIC, 8) != 0)
        return fail(WEIR_CORRUPT, "it is not a directory journal");
    if (version > JOURNAL_VERSION)
        return fail(WEIR_UNSUPPORTED, "it is of version %" PRIu32 "; upgrade Weir", version);
    weir_bytes_t payload;
    if (!record_at(file, HEADER_BYTES, &payload))
        return fail(WEIR_CORRUPT, "its snapshot is damaged");
    TRY(ledger_decode(ledger, payload));
    size_t offset = HEADER_BYTES + FRAME_BYTES + payload.size;
    for (; record_at(file, offset, &payload); offset += FRAME_BYTES + payload.size) {
        petition_t petition;
        TRY(petition_decode(payload, &petition));
        if (!ledger_allows(ledger, &petition.request))
            return fail(WEIR_CORRUPT, "the change at byte %zu does not fit those before", offset);
        TRY(ledger_apply(ledger, &petition));
    }
    /* A torn last record was never acknowledged. One with another after it was. */
    for (size_t later = offset + 1; later < file.size; later++)
        if (record_at(file, later, &payload))
            return fail(WEIR_CORRUPT, "the change at byte %zu is damaged", offset);
    return WEIR_OK;
}

static weir_status_t read_to_end(int fd, weir_buffer_t *contents, const char *path)
{
    unsigned char chunk[16 << 10];
    for (ssize_t size; (size = pread(fd, chunk, sizeof chunk, (off_t)contents->size));) {
        if (size < 0)
            return fail_errno("cannot read '%s'", path);
        weir_buffer_raw(contents, chunk, (size_t)size);
        TRY(weir_buffer_status(contents));
    }
    return WEIR_OK;
}

weir_status_t journal_load(const char *folder, ledger_t *ledger)
{
    ledger->revision = 1;
    uint64_t number;
    TRY(term_latest(folder, "journal", &number));
    if (!number)
        return WEIR_OK;
    term_file_t path = term_file(folder, number, "journal");
    int fd = open(path.s, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || errno == ESTALE
                   ? fail(WEIR_BUSY, "another process has replaced '%s'", path.s)
                   : fail_errno("cannot read '%s'", path.s);
    weir_buffer_t contents = {0};
    weir_status_t status = read_to_end(fd, &contents, path.s);
    close(fd);
    if (status == WEIR_OK)
        status =
            status_context(replay(buffer_contents(&contents), ledger), "cannot use '%s'", path.s);
    weir_buffer_free(&contents);
    if (status == WEIR_CORRUPT)
        return fail(status, "%s; restore it, or move the folder away to start an empty directory",
                    weir_last_error());
    return status;
}

static weir_status_t write_snapshot(int fd, const ledger_t *ledger, const char *path, uint64_t *end)
{
    weir_buffer_t out = {0};
    weir_buffer_t snapshot = {0};
    weir_buffer_raw(&out, JOURNAL_MAGIC, 8);
    weir_buffer_u32(&out, JOURNAL_VERSION);
    ledger_encode(ledger, &snapshot);
    weir_status_t status = write_record(fd, 0, &out, &snapshot, path, end);
    weir_buffer_free(&snapshot);
    weir_buffer_free(&out);
    return status;
}

weir_status_t journal_compact(journal_t *journal, const ledger_t *ledger)
{
    const term_t *term = journal->term;
    term_file_t draft = term_file(term->folder, term->number, "draft");
    int fd = open(draft.s, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno("cannot create '%s'", draft.s);
    uint64_t size = 0;
    weir_status_t status = write_snapshot(fd, ledger, draft.s, &size);
    /* A host that was deposed while it loaded may have read too little, and publishes nothing. */
    if (status == WEIR_OK)
        status = term_check(term);
    if (status == WEIR_OK && rename(draft.s, term_file(term->folder, term->number, "journal").s)) {
        status = fail_errno("cannot rename '%s'", draft.s);
        journal->spoiled = true; /* NFS may have renamed it all the same */
    }
    if (status != WEIR_OK) {
        close(fd);
        unlink(draft.s);
        return status;
    }
    journal_close(journal);
    *journal = (journal_t){term, fd, size, size, false};
    status = term_sync_folder(term->folder);
    journal->spoiled = status != WEIR_OK;
    return status;
}

bool journal_is_long(const journal_t *journal)
{
    return journal->size > 2 * journal->snapshot_size + SLACK_BYTES;
}

weir_status_t journal_append(journal_t *journal, const petition_t *petition)
{
    term_file_t path = term_file(journal->term->folder, journal->term->number, "journal");
    weir_buffer_t out = {0};
    weir_buffer_t payload = {0};
    petition_encode(&payload, petition);
    weir_status_t status =
        write_record(journal->fd, journal->size, &out, &payload, path.s, &journal->size);
    weir_buffer_free(&payload);
    weir_buffer_free(&out);
    if (status != WEIR_OK && (ftruncate(journal->fd, (off_t)journal->size) || fsync(journal->fd)))
        journal->spoiled = true;
    return status;
}

void journal_close(journal_t *journal)
{
    if (journal->fd >= 0)
        close(journal->fd);
    journal->fd = -1;
}
