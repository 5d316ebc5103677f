#include "array/engine/file/head.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/engine/file/frame.h"

#define HEAD_MAGIC "WEIRHEAD"
#define LARGEST_HEAD (64 * MIB)
#define MOST_STEPS ((uint64_t)1 << 56)

enum { HEAD_OPEN, HEAD_CLOSED, HEAD_ROLLING };

int segment_compare(const void *a, const void *b)
{
    const segment_t *first = a;
    const segment_t *second = b;
    if (first->number != second->number)
        return first->number > second->number ? 1 : -1;
    return (first->serial > second->serial) - (first->serial < second->serial);
}

const segment_t *head_find(const head_t *head, uint64_t step)
{
    const segment_t *segments = head->segments.items;
    BISECT(at, head->segments.count - 1, segments[at].first_step + segments[at].steps <= step);
    return &segments[at];
}

void head_shorten(head_t *head, uint64_t steps)
{
    while (head->segments.count && head_last(head)->first_step >= steps)
        head->segments.count--;
    if (head_steps(head) > steps)
        head_last(head)->steps = steps - head_last(head)->first_step;
    head->first_kept = MIN(head->first_kept, steps);
}

void head_encode(const head_t *head, weir_buffer_t *out)
{
    size_t frame = frame_begin(out, HEAD_MAGIC);
    weir_buffer_varint(out, head->number);
    weir_buffer_u8(out, head->closed ? HEAD_CLOSED : head->rolling ? HEAD_ROLLING : HEAD_OPEN);
    weir_buffer_varint(out, head->first_kept);
    weir_buffer_varint(out, head->segments.count);
    for (size_t i = 0; i < head->segments.count; i++) {
        const segment_t *segment = &head->segments.items[i];
        weir_buffer_varint(out, segment->number);
        weir_buffer_varint(out, segment->serial);
        weir_buffer_u64(out, segment->id);
        weir_buffer_varint(out, segment->first_step);
        weir_buffer_varint(out, segment->steps);
        weir_buffer_varint(out, segment->weave.lanes);
        weir_buffer_varint(out, segment->weave.stripe);
        weir_buffer_varint(out, segment->lasting);
    }
    frame_end(out, frame);
}

weir_status_t head_decode(weir_cursor_t *in, head_t *head)
{
    enum { SMALLEST_SEGMENT = 15 };
    weir_cursor_t body;
    TRY(frame_open(in, HEAD_MAGIC, &body));
    head->number = weir_cursor_varint(&body);
    uint8_t state = weir_cursor_u8(&body);
    head->closed = state == HEAD_CLOSED;
    head->rolling = state == HEAD_ROLLING;
    head->first_kept = weir_cursor_varint(&body);
    head->segments.count = 0;
    bool ordered = true;
    for (size_t left = weir_cursor_count(&body, SMALLEST_SEGMENT); left && ordered; left--) {
        segment_t segment;
        segment.number = weir_cursor_varint(&body);
        segment.serial = weir_cursor_varint(&body);
        segment.id = weir_cursor_u64(&body);
        segment.first_step = weir_cursor_varint(&body);
        segment.steps = weir_cursor_varint(&body);
        segment.weave.lanes = weir_cursor_varint(&body);
        segment.weave.stripe = weir_cursor_varint(&body);
        segment.lasting = weir_cursor_varint(&body);
        ordered = segment.first_step >= head_steps(head) && weave_is_valid(segment.weave) &&
                  MAX(segment.first_step, segment.steps) < MOST_STEPS;
        if (!ARRAY_PUSH(head->segments, segment))
            return fail_memory();
    }
    if (body.failed || !ordered || head->number == 0 || head->segments.count == 0 ||
        head->first_kept > head_steps(head))
        return fail(WEIR_CORRUPT, "its list of segments makes no sense");
    return WEIR_OK;
}

void head_encode_copies(const head_t *head, weir_buffer_t *out)
{
    head_encode(head, out);
    head_encode(head, out);
}

static weir_status_t decode_either_copy(weir_bytes_t bytes, head_t *head)
{
    weir_bytes_t first = {bytes.data, bytes.size / 2};
    weir_bytes_t second = {(const char *)bytes.data + first.size, bytes.size - first.size};
    head->flawed = !bytes_equal(first, second);
    weir_cursor_t in = weir_cursor(bytes.data, bytes.size);
    weir_status_t status = head_decode(&in, head);
    in = weir_cursor(second.data, second.size);
    return status == WEIR_CORRUPT ? head_decode(&in, head) : status;
}

static weir_status_t read_opened(const handle_t *file, weir_buffer_t *bytes, head_t *head)
{
    uint64_t size;
    TRY(handle_size(file, &size));
    if (!weir_buffer_extend(bytes, MIN(size, LARGEST_HEAD)))
        return fail_memory();
    TRY(io_read_at(file->fd, bytes->data, bytes->size, 0, file->name.s));
    weir_status_t status = decode_either_copy(buffer_contents(bytes), head);
    if (status == WEIR_OK && head->number != file->part.number)
        status = fail(WEIR_CORRUPT, "it was written under another name");
    return status == WEIR_CORRUPT
               ? fail(status, "'%s' is damaged: %s" REPAIR_ADVICE, file->name.s, weir_last_error())
               : status;
}

static weir_status_t read_numbered(int folder, uint64_t number, head_t *head)
{
    handle_t file;
    TRY(part_open(folder, part_of_writer(PART_HEAD, number), O_RDONLY, &file));
    weir_buffer_t bytes = {0};
    weir_status_t status = read_opened(&file, &bytes, head);
    weir_buffer_free(&bytes);
    handle_close(&file);
    return status;
}

weir_status_t head_load(int folder, head_t *head)
{
    /* A listing made while one head replaces another may show the old one, or neither. */
    enum { LOOKS_FOR_ANY_HEAD = 3 };
    double deadline = clock_deadline(STALE_LISTING_PATIENCE);
    for (int look = 1;; look++, clock_sleep(0.005)) {
        survey_t survey;
        head_free(head);
        TRY(folder_survey(folder, 0, &survey));
        if (survey.highest[PART_HEAD]) {
            weir_status_t status = read_numbered(folder, survey.highest[PART_HEAD], head);
            if (status != WEIR_NOT_FOUND || clock_left(deadline) == 0)
                return status;
        } else if (!survey.highest[PART_DATA]) {
            return WEIR_OK;
        } else if (look >= LOOKS_FOR_ANY_HEAD) {
            return fail(WEIR_CORRUPT,
                        "the folder has data files, but its head-NNNNNN is missing" REPAIR_ADVICE);
        }
    }
}

weir_status_t head_store(int folder, const head_t *head, const handle_t *draft, bool durable)
{
    weir_buffer_t bytes = {0};
    head_encode_copies(head, &bytes);
    weir_status_t status = weir_buffer_status(&bytes);
    off_t size = (off_t)bytes.size;
    if (status == WEIR_OK)
        status = io_write_at(draft->fd, bytes.data, bytes.size, 0, draft->name.s);
    weir_buffer_free(&bytes);
    TRY(status);
    if (ftruncate(draft->fd, size) != 0)
        return fail_errno("cannot write to '%s'", draft->name.s);
    TRY(handle_flush(draft, durable));
    return part_rename(folder, draft->part, part_of_writer(PART_HEAD, head->number));
}

typedef struct sweeping {
    const weir_file_calls_t *calls;
    int folder;
    const head_t *head;
} sweeping_t;

static bool is_needed(const head_t *head, part_t part)
{
    if (part.number > head->number)
        return true;
    if (part.kind != PART_INDEX && part.kind != PART_DATA)
        return part.number == head->number;
    segment_t named = {.number = part.number, .serial = part.serial};
    const segment_t *segment =
        bsearch(&named, head->segments.items, head->segments.count, sizeof named, segment_compare);
    if (!segment) /* other ranks may be at work on later steps */
        return part.number == head->number && !head->closed &&
               part.serial > head_last(head)->serial;
    bool expired = segment->steps && segment->first_step + segment->steps <= head->first_kept;
    return !expired || !segment->lasting || part.subfile < segment->lasting;
}

static void remove_if_unneeded(part_t part, void *argument)
{
    const sweeping_t *sweeping = argument;
    if (!is_needed(sweeping->head, part) &&
        part_remove(sweeping->calls, sweeping->folder, part) != WEIR_OK)
        log_warning("%s; it is no longer needed", weir_last_error());
}

void head_sweep(const weir_file_calls_t *calls, int folder, const head_t *head)
{
    if (folder_list(folder, remove_if_unneeded, &(sweeping_t){calls, folder, head}) != WEIR_OK)
        log_warning("%s; parts that are no longer needed may remain", weir_last_error());
}

void head_free(head_t *head)
{
    /* NOLINTNEXTLINE(*.Malloc) */
    free(head->segments.items);
    *head = (head_t){0};
}
