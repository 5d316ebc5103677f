/* After a header, BP4 has a record of one size for each step. BP5's records each start with a
 * letter and a length, and a step's letter is s. */
#include "index.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEADER_SIZE = 64, ENDIAN_AT = 36, VERSION_AT = 37, BP4_RECORD = 64, BP5_RECORD_HEAD = 9 };

static int active_at(int version)
{
    return version == 4 ? 38 : 39;
}

static weir_status_t fail_damaged(const char *path)
{
    return fail(WEIR_CORRUPT, "'%s/" INDEX_NAME "' is damaged or cut short", path);
}

static weir_status_t read_header(index_t *index, FILE *file, const char *path)
{
    unsigned char header[HEADER_SIZE];
    size_t size = fread(header, 1, sizeof header, file);
    if (!size)
        return fail(WEIR_NOT_FOUND, "'%s' has no step yet", path);
    if (size < sizeof header || memcmp(header, "ADIOS-BP", strlen("ADIOS-BP")) != 0)
        return fail_damaged(path);
    if (header[ENDIAN_AT] || (header[VERSION_AT] != 4 && header[VERSION_AT] != 5))
        return fail(WEIR_UNSUPPORTED, "'%s' is not little-endian BP4 or BP5", path);
    index->version = header[VERSION_AT];
    index->closed = !header[active_at(index->version)];
    index->end = MAX(index->end, sizeof header);
    return WEIR_OK;
}

static void count_records(index_t *index, FILE *file, uint64_t size)
{
    if (index->version == 4) {
        index->steps = (size - HEADER_SIZE) / BP4_RECORD;
        index->end = HEADER_SIZE + index->steps * BP4_RECORD;
        return;
    }
    unsigned char head[BP5_RECORD_HEAD];
    while (size - index->end >= sizeof head && fseeko(file, (off_t)index->end, SEEK_SET) == 0 &&
           fread(head, sizeof head, 1, file) == 1) {
        uint64_t length;
        memcpy(&length, head + 1, sizeof length);
        if (length > size - index->end - sizeof head)
            return;
        index->end += sizeof head + length;
        index->steps += head[0] == 's';
    }
}

/* The header is read first, so that a writer's last steps are not missed. */
static weir_status_t read_index(index_t *index, FILE *file, const char *path)
{
    struct stat about;
    TRY(read_header(index, file, path));
    TRY(check_errno(fstat(fileno(file), &about) ? errno : 0, "cannot read", path));
    uint64_t size = (uint64_t)about.st_size;
    if (size < index->end)
        return fail_damaged(path);
    count_records(index, file, size);
    return index->closed && index->end != size ? fail_damaged(path) : WEIR_OK;
}

static long_name_t index_path(int folder)
{
    return long_name(descriptor_path(folder).s, "/", INDEX_NAME);
}

weir_status_t index_update(index_t *index, int folder, const char *path)
{
    FILE *file = fopen(index_path(folder).s, "rbe");
    if (!file)
        return check_errno(errno, "cannot open " INDEX_NAME " in", path);
    weir_status_t status = read_index(index, file, path);
    fclose(file);
    return status;
}

bool index_mark_unclosed(int folder, int version)
{
    int fd = openat(folder, INDEX_NAME, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool marked = pwrite(fd, "\1", 1, active_at(version)) == 1;
    return close(fd) == 0 && marked;
}

weir_status_t index_empty(int folder, const char *path)
{
    return check_errno(truncate(index_path(folder).s, HEADER_SIZE) ? errno : 0, "cannot write",
                       path);
}
