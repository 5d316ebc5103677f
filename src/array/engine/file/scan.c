#include "array/engine/file/scan.h"

#include <fcntl.h>
#include <string.h>

#include "array/engine/file/frame.h"

#define WINDOW (4 * MIB)

typedef struct trawl {
    handle_t file;
    uint64_t size;
    weir_buffer_t window, bytes;
} trawl_t;

static weir_status_t scan_open(trawl_t *scan, int folder, const segment_t *segment)
{
    TRY(part_open(folder, segment_data(segment, 0), O_RDONLY, &scan->file));
    return handle_size(&scan->file, &scan->size);
}

static void scan_close(trawl_t *scan)
{
    handle_close(&scan->file);
    weir_buffer_free(&scan->window);
    weir_buffer_free(&scan->bytes);
}

static weir_status_t load(const trawl_t *scan, uint64_t offset, uint64_t size, weir_buffer_t *out)
{
    if (offset + size > scan->size)
        return fail(WEIR_CORRUPT, "'%s' is cut short", scan->file.name.s);
    weir_buffer_clear(out);
    if (!weir_buffer_extend(out, size))
        return fail_memory();
    return handle_read(&scan->file, out->data, size, offset);
}

static weir_status_t take_record(trawl_t *scan, uint64_t offset, found_records_t *found)
{
    TRY(load(scan, offset, FRAME_LEAD, &scan->bytes));
    uint64_t size = frame_size(scan->bytes.data);
    if (size == 0 || size > UINT32_MAX)
        return WEIR_OK;
    TRY(load(scan, offset, size, &scan->bytes));
    found_record_t one = {.offset = offset, .size = (uint32_t)size};
    TRY(step_record_decode(buffer_contents(&scan->bytes), &one.record));
    one.record.shares = (weir_bytes_t){0};
    return ARRAY_PUSH(*found, one) ? WEIR_OK : fail_memory();
}

/* Takes the records that start in one window. It reaches on by all but one letter of the magic. */
static weir_status_t scan_window(trawl_t *scan, uint64_t start, found_records_t *found)
{
    const size_t magic = strlen(RECORD_MAGIC);
    TRY(load(scan, start, MIN(WINDOW + magic - 1, scan->size - start), &scan->window));
    const unsigned char *first = scan->window.data;
    const unsigned char *end = first + scan->window.size;
    for (const unsigned char *at = first;
         (at = memmem(at, (size_t)(end - at), RECORD_MAGIC, magic)); at++) {
        weir_status_t status = take_record(scan, start + (uint64_t)(at - first), found);
        TRY(status == WEIR_CORRUPT ? WEIR_OK : status);
    }
    return WEIR_OK;
}

weir_status_t scan_records(int folder, const segment_t *segment, found_records_t *found)
{
    trawl_t scan = {0};
    weir_status_t status = scan_open(&scan, folder, segment);
    for (uint64_t start = 0; status == WEIR_OK && start < scan.size; start += WINDOW)
        status = scan_window(&scan, start, found);
    scan_close(&scan);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static bool is_at_home(trawl_t *scan, const step_record_t *record)
{
    bool matches = true;
    for (int i = 0; matches && i < WEIR_SECTION_COUNT; i++) {
        const extent_t *section = &record->sections[i];
        matches = load(scan, section->offset, section->size, &scan->bytes) == WEIR_OK &&
                  kernel_checksum(scan->bytes.data, scan->bytes.size) == section->checksum;
    }
    return matches;
}

uint64_t scan_segment_id(int folder, const segment_t *segment, const found_records_t *found)
{
    trawl_t scan = {0};
    size_t left = scan_open(&scan, folder, segment) == WEIR_OK ? found->count : 0;
    while (left && !is_at_home(&scan, &found->items[left - 1].record))
        left--;
    scan_close(&scan);
    return left ? found->items[left - 1].record.segment_id : 0;
}
