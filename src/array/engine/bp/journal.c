#include "array/engine/bp/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

typedef struct header {
    char magic[7];
    uint8_t version;
    uint64_t size, checksum; /* of the index that follows */
    uint64_t own_checksum;   /* of the fields above */
} header_t;

static const header_t blank = {{'W', 'E', 'I', 'R', '-', 'B', 'P'}, 1, 0, 0, 0};

static uint64_t checksum_of(const header_t *header)
{
    return kernel_checksum(header, offsetof(header_t, own_checksum));
}

void bp_journal_begin(weir_buffer_t *record)
{
    weir_buffer_clear(record);
    weir_buffer_raw(record, &blank, sizeof blank);
}

weir_status_t bp_journal_write(const bp_journal_t *journal, weir_buffer_t *record)
{
    TRY(weir_buffer_status(record));
    weir_bytes_t index = {record->data + sizeof blank, record->size - sizeof blank};
    header_t header = blank;
    header.size = index.size;
    header.checksum = kernel_checksum(index.data, index.size);
    header.own_checksum = checksum_of(&header);
    memcpy(record->data, &header, sizeof header);
    return io_write_at(journal->fd, record->data, record->size, journal->end, journal->path);
}

static weir_status_t fail_damaged(const bp_journal_t *journal)
{
    return fail(WEIR_CORRUPT, "'%s' is damaged at byte %" PRIu64, journal->path, journal->end);
}

/* A file may grow before its bytes arrive, and each sector that has not then reads as zeros. */
static bool is_torn(const header_t *header, uint64_t offset)
{
    enum { SECTOR = 512 };
    static const header_t zeros;
    size_t first = MIN(SECTOR - offset % SECTOR, sizeof *header), rest = sizeof *header - first;
    return !header->own_checksum || memcmp(header, &zeros, first) == 0 ||
           (rest && memcmp((const char *)header + first, &zeros, rest) == 0);
}

/* Gives WEIR_END if there is no whole record. */
static weir_status_t read_record(const bp_journal_t *journal, uint64_t size, weir_buffer_t *index)
{
    header_t header;
    if (size < journal->end + sizeof header)
        return WEIR_END;
    TRY(io_read_at(journal->fd, &header, sizeof header, journal->end, journal->path));
    uint64_t left = size - journal->end - sizeof header;
    if (memcmp(header.magic, blank.magic, sizeof blank.magic) == 0 &&
        header.version > blank.version)
        return fail(WEIR_UNSUPPORTED, "'%s' was written by a later Weir", journal->path);
    if (header.own_checksum != checksum_of(&header))
        return is_torn(&header, journal->end) ? WEIR_END : fail_damaged(journal);
    if (header.size > left)
        return WEIR_END;
    weir_buffer_clear(index);
    if (!weir_buffer_extend(index, header.size))
        return fail_memory();
    TRY(io_read_at(journal->fd, index->data, index->size, journal->end + sizeof header,
                   journal->path));
    if (kernel_checksum(index->data, index->size) == header.checksum)
        return WEIR_OK;
    return header.size == left ? WEIR_END : fail_damaged(journal);
}

weir_status_t bp_journal_read(bp_journal_t *journal, bp_index_t *index)
{
    struct stat about;
    if (fstat(journal->fd, &about) != 0)
        return fail_errno("cannot read '%s'", journal->path);
    weir_buffer_t bytes = {0};
    weir_status_t status;
    while ((status = read_record(journal, (uint64_t)about.st_size, &bytes)) == WEIR_OK &&
           (status = bp_index_absorb(index, buffer_contents(&bytes))) == WEIR_OK)
        journal->end += sizeof(header_t) + bytes.size;
    weir_buffer_free(&bytes);
    return status == WEIR_END ? WEIR_OK : status;
}

bool bp_journal_hold(int fd)
{
    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ||
           (errno != EAGAIN && errno != EACCES);
}

bool bp_journal_is_held(int fd)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
