#include "flow/run/journal.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAGIC "WEIRFLOW"

enum { VERSION = 1, HEADER_BYTES = 12, FRAME_BYTES = 12 };

/* After a loss of power, zeros stand for whatever did not reach the device. */
static bool is_unwritten(const void *header)
{
    char begun[HEADER_BYTES] = {0};
    memcpy(begun, MAGIC, strnlen(header, strlen(MAGIC)));
    return memcmp(header, begun, HEADER_BYTES) == 0;
}

static weir_status_t read_header(weir_cursor_t *in)
{
    if (in->left < HEADER_BYTES || is_unwritten(in->next)) {
        in->failed = true;
        return WEIR_OK;
    }
    if (memcmp(weir_cursor_raw(in, strlen(MAGIC)), MAGIC, strlen(MAGIC)) != 0)
        return fail(WEIR_CORRUPT, "it is not a workflow's journal");
    uint32_t version = weir_cursor_u32(in);
    if (version != VERSION)
        return fail(WEIR_UNSUPPORTED, "it is of version %u, and this Weir reads %d", version,
                    VERSION);
    return WEIR_OK;
}

typedef struct reading {
    FILE *file;
    uint64_t left;
    weir_buffer_t bytes;
} reading_t;

/* The cursor is empty if the file has not as many bytes left. */
static weir_status_t read_next(reading_t *reading, size_t size, weir_cursor_t *in)
{
    *in = weir_cursor(NULL, 0);
    if (size > reading->left || size == 0)
        return WEIR_OK;
    weir_buffer_clear(&reading->bytes);
    if (!weir_buffer_extend(&reading->bytes, size))
        return fail_memory();
    reading->left -= size;
    if (fread(reading->bytes.data, size, 1, reading->file) == 1)
        *in = weir_cursor(reading->bytes.data, size);
    return ferror(reading->file) ? fail_errno("cannot read it") : WEIR_OK;
}

static weir_status_t read_records(reading_t *reading, const char *path, journal_reader_t *take,
                                  void *context, uint64_t *size)
{
    uint64_t whole = reading->left;
    weir_cursor_t in;
    TRY(read_next(reading, HEADER_BYTES, &in));
    TRY(read_header(&in));
    while (!in.failed) {
        *size = whole - reading->left;
        TRY(read_next(reading, FRAME_BYTES, &in));
        uint32_t length = weir_cursor_u32(&in);
        uint64_t checksum = weir_cursor_u64(&in);
        if (in.failed)
            break;
        TRY(read_next(reading, length, &in));
        if (in.left == 0)
            break;
        if (XXH3_64bits(in.next, length) != checksum) {
            log_warning("%s is damaged at byte %" PRIu64 "; what follows counts as not done", path,
                        *size);
            break;
        }
        TRY(take(context, in));
    }
    return WEIR_OK;
}

weir_status_t journal_read(const char *path, journal_reader_t *take, void *context, uint64_t *size)
{
    *size = 0;
    reading_t reading = {.file = fopen(path, "re")};
    if (!reading.file)
        return errno == ENOENT ? WEIR_OK : fail_errno("cannot open %s", path);
    struct stat about = {0};
    weir_status_t status =
        fstat(fileno(reading.file), &about) == 0 ? WEIR_OK : fail_errno("cannot read it");
    reading.left = (uint64_t)about.st_size;
    if (status == WEIR_OK)
        status = read_records(&reading, path, take, context, size);
    fclose(reading.file);
    weir_buffer_free(&reading.bytes);
    return status_context(status, "%s", path);
}

weir_status_t journal_open(journal_t *journal, const char *path, uint64_t size)
{
    *journal = (journal_t){.fd = -1, .path = strdup(path), .size = size};
    if (!journal->path)
        return fail_memory();
    journal->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (journal->fd < 0 || ftruncate(journal->fd, (off_t)size) != 0)
        return fail_errno("cannot write %s", path);
    if (size == 0) {
        weir_buffer_raw(&journal->pending, MAGIC, strlen(MAGIC));
        weir_buffer_u32(&journal->pending, VERSION);
    }
    return journal_write(journal);
}

weir_buffer_t *journal_begin(journal_t *journal, unsigned kind)
{
    journal->record = journal->pending.size;
    weir_buffer_extend(&journal->pending, FRAME_BYTES);
    weir_buffer_u8(&journal->pending, (uint8_t)kind);
    return &journal->pending;
}

void journal_end(journal_t *journal)
{
    if (journal->pending.failed)
        return;
    unsigned char *frame = journal->pending.data + journal->record;
    size_t length = journal->pending.size - journal->record - FRAME_BYTES;
    uint32_t stored_length = htole32((uint32_t)length);
    uint64_t checksum = htole64(XXH3_64bits(frame + FRAME_BYTES, length));
    memcpy(mempcpy(frame, &stored_length, sizeof stored_length), &checksum, sizeof checksum);
}

weir_status_t journal_write(journal_t *journal)
{
    weir_buffer_t *pending = &journal->pending;
    TRY(weir_buffer_status(pending));
    if (pending->size > 0)
        TRY(io_write_at(journal->fd, pending->data, pending->size, journal->size, journal->path));
    journal->size += pending->size;
    weir_buffer_clear(pending);
    return WEIR_OK;
}

void journal_release(journal_t *journal)
{
    if (journal->path && journal->fd >= 0)
        close(journal->fd);
    free(journal->path);
    weir_buffer_free(&journal->pending);
}

void buffer_words(weir_buffer_t *out, const char *const *words)
{
    size_t count = 0;
    while (words && words[count])
        count++;
    weir_buffer_varint(out, count);
    for (size_t i = 0; i < count; i++)
        weir_buffer_text(out, words[i]);
}

const char *const *cursor_words(weir_cursor_t *in, scratch_t *memory)
{
    static const char *const none[] = {NULL};
    size_t count = weir_cursor_count(in, 2);
    const char **words = scratch_take(memory, (count + 1) * sizeof *words);
    in->failed |= !words;
    if (!words)
        return none;
    for (size_t i = 0; i < count; i++)
        words[i] = weir_cursor_text(in);
    words[count] = NULL;
    return words;
}
