#include "classic.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "types.h"

/* As with weir_cursor_t, which a plugin cannot call, a failure sticks and yields zeros. */
typedef struct header {
    int fd;
    uint64_t offset, file_size;
    bool failed;
    size_t count_size, offset_size; /* which depend on the version */
    uint64_t dimension_count, *lengths;
    uint64_t record_variables, last_record_bytes;
} header_t;

/* Sums and products stop at a size that no file has. */
static uint64_t plus(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static uint64_t times(uint64_t a, uint64_t b)
{
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

static uint64_t padded(uint64_t bytes)
{
    return plus(bytes, 3) & ~(uint64_t)3;
}

static void skip(header_t *header, uint64_t bytes)
{
    header->offset = plus(header->offset, padded(bytes));
    header->failed |= header->offset > header->file_size;
}

static uint64_t number(header_t *header, size_t size)
{
    unsigned char bytes[8];
    if (header->failed || pread(header->fd, bytes, size, (off_t)header->offset) != (ssize_t)size) {
        header->failed = true;
        return 0;
    }
    header->offset += size;
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* A count of items that take at least four bytes each. */
static uint64_t item_count(header_t *header)
{
    uint64_t count = number(header, header->count_size);
    header->failed |= count > header->file_size / 4;
    return header->failed ? 0 : count;
}

static uint64_t list_length(header_t *header)
{
    number(header, 4); /* the tag, which libnetcdf checks */
    return item_count(header);
}

static void skip_name(header_t *header)
{
    uint64_t length = number(header, header->count_size);
    header->failed |= length == 0 || length > NC_MAX_NAME;
    skip(header, length);
}

static uint64_t element_size(header_t *header)
{
    uint64_t type = number(header, 4);
    header->failed |= type < NC_BYTE || type > NC_UINT64;
    return header->failed ? 0 : host->type_size(type_from_netcdf((nc_type)type));
}

static void skip_attributes(header_t *header)
{
    for (uint64_t left = list_length(header); left && !header->failed; left--) {
        skip_name(header);
        uint64_t size = element_size(header);
        skip(header, times(size, number(header, header->count_size)));
    }
}

static void measure_variable(header_t *header, extent_t *extent)
{
    skip_name(header);
    uint64_t volume = 1, ndim = item_count(header);
    bool has_records = false;
    header->failed |= ndim > NC_MAX_VAR_DIMS;
    for (uint64_t d = 0; d < ndim && !header->failed; d++) {
        uint64_t id = number(header, header->count_size);
        if (id >= header->dimension_count)
            header->failed = true;
        else if (header->lengths[id] == 0)
            has_records = true;
        else
            volume = times(volume, header->lengths[id]);
    }
    skip_attributes(header);
    uint64_t bytes = times(volume, element_size(header));
    number(header, header->count_size); /* the size again, but wrong past 4 GiB */
    uint64_t end = plus(number(header, header->offset_size), bytes);
    uint64_t *furthest = has_records ? &extent->record_end : &extent->fixed_end;
    *furthest = MAX(*furthest, end);
    if (has_records) {
        extent->record_size = plus(extent->record_size, padded(bytes));
        header->record_variables++;
        header->last_record_bytes = bytes;
    }
}

static weir_status_t measure(header_t *header, extent_t *extent)
{
    uint64_t records = number(header, header->count_size);
    header->dimension_count = list_length(header);
    header->lengths = calloc(header->dimension_count + 1, sizeof *header->lengths);
    if (!header->lengths)
        return fail_memory();
    for (uint64_t d = 0; d < header->dimension_count && !header->failed; d++) {
        skip_name(header);
        header->lengths[d] = number(header, header->count_size);
    }
    skip_attributes(header);
    for (uint64_t left = list_length(header); left && !header->failed; left--)
        measure_variable(header, extent);
    free(header->lengths);
    /* The records of a lone variable are not padded. */
    if (header->record_variables == 1)
        extent->record_size = header->last_record_bytes;
    if (!records)
        extent->record_end = 0;
    return WEIR_OK;
}

weir_status_t classic_measure(int fd, const char *path, extent_t *extent)
{
    *extent = (extent_t){0};
    struct stat about;
    TRY(check(fstat(fd, &about) ? errno : 0, "cannot read", path));
    header_t header = {.fd = fd, .file_size = (uint64_t)about.st_size};
    uint64_t magic = number(&header, 4), version = magic & 0xFF;
    if (magic >> 8 != ('C' << 16 | 'D' << 8 | 'F'))
        return WEIR_OK;
    header.count_size = version == 5 ? 8 : 4;
    header.offset_size = version == 1 ? 4 : 8;
    TRY(measure(&header, extent));
    if (header.failed)
        return fail(WEIR_CORRUPT, "the header of '%s' is damaged or cut short", path);
    return WEIR_OK;
}

weir_status_t classic_check(int fd, const char *path, const extent_t *extent, uint64_t step)
{
    uint64_t needed = plus(extent->record_end, times(extent->record_size, step));
    needed = MAX(needed, extent->fixed_end);
    struct stat about;
    TRY(check(fstat(fd, &about) ? errno : 0, "cannot read", path));
    if ((uint64_t)about.st_size < needed)
        return fail(WEIR_CORRUPT,
                    "'%s' is cut short: it has %jd bytes, and step %" PRIu64 " needs %" PRIu64
                    "; copy the file again",
                    path, (intmax_t)about.st_size, step, needed);
    return WEIR_OK;
}
