/* A value's file: its label, the value, the label again, and the label's size. With a label at each
 * end, a file that is cut short or damaged in one place still says which key it was. */
#include <endian.h>
#include <string.h>
#include <sys/stat.h>

#include "store/persist/folder.h"

weir_status_t value_file_write(int fd, const weir_stored_key_t *key, weir_bytes_t value,
                               const char *path)
{
    unsigned char bytes[WEIR_LABEL_MAX + sizeof(uint32_t)];
    weir_label_t label = {*key, value.size, .checksum = kernel_checksum(value.data, value.size)};
    size_t size = label_write(&label, bytes);
    uint32_t ending = htole32((uint32_t)size);
    memcpy(bytes + size, &ending, sizeof ending);
    TRY(io_write_at(fd, bytes, size, 0, path));
    TRY(io_write_at(fd, value.data, value.size, size, path));
    return io_write_at(fd, bytes, size + sizeof ending, size + value.size, path);
}

static weir_status_t read_last_label(int fd, uint64_t end, unsigned char *space,
                                     weir_label_t *label, const char *path)
{
    uint32_t size = 0;
    if (end >= sizeof size)
        TRY(io_read_at(fd, &size, sizeof size, end - sizeof size, path));
    size = le32toh(size);
    if (size > WEIR_LABEL_MAX || size + sizeof size > end)
        return WEIR_CORRUPT;
    TRY(io_read_at(fd, space, size, end - sizeof size - size, path));
    TRY(label_read((weir_bytes_t){space, size}, label));
    /* A file that was cut short may end with a label that is only part of its value. */
    return label->size == end - sizeof size - 2 * (uint64_t)size ? WEIR_OK : WEIR_CORRUPT;
}

weir_status_t value_file_label(int fd, unsigned char space[WEIR_LABEL_MAX], weir_label_t *label,
                               const char *path)
{
    struct stat info;
    if (fstat(fd, &info) != 0)
        return fail_errno("cannot read '%s'", path);
    size_t size = MIN((size_t)info.st_size, WEIR_LABEL_MAX);
    TRY(io_read_at(fd, space, size, 0, path));
    weir_status_t status = label_read((weir_bytes_t){space, size}, label);
    if (status == WEIR_OK)
        return WEIR_OK;
    failure_t failure = {0};
    failure_keep(&failure, status_context(status, "cannot use '%s'", path));
    return read_last_label(fd, (uint64_t)info.st_size, space, label, path) == WEIR_OK
               ? WEIR_OK
               : failure_raise(&failure);
}

weir_status_t value_file_read(int fd, const weir_stored_key_t *key, void *data, size_t size,
                              const char *path)
{
    unsigned char space[WEIR_LABEL_MAX];
    weir_label_t label = {0};
    TRY(value_file_label(fd, space, &label, path));
    TRY(status_context(label_match(&label, key, size), "cannot use '%s'", path));
    TRY(io_read_at(fd, data, size, label_size(key), path));
    if (kernel_checksum(data, size) != label.checksum)
        return fail(WEIR_CORRUPT, "'%s' is damaged: the value does not match its checksum", path);
    return WEIR_OK;
}
