#include "array/reporter/reporter.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Seconds between calls under load. A commit may start a task, while a read is only written down.
 */
#define WRITERS_GAP 2e-3
#define READERS_GAP 50e-3

weir_buffer_t *reporter_record(reporter_t *reporter, weir_spool_record_t kind)
{
    if (reporter->frame.size == 0)
        weir_buffer_extend(&reporter->frame, WEIR_SPOOL_FRAME);
    weir_buffer_u8(&reporter->frame, (uint8_t)kind);
    return &reporter->frame;
}

void reporter_flush(reporter_t *reporter)
{
    weir_buffer_t *frame = &reporter->frame;
    size_t size = frame->size;
    if (size == 0 && !frame->failed)
        return;
    frame->failed |= size > GIB;
    if (!frame->failed) {
        size_t payload = size - WEIR_SPOOL_FRAME;
        frame->size = 0;
        weir_buffer_u32(frame, (uint32_t)payload);
        weir_buffer_u64(frame, kernel_checksum(frame->data + WEIR_SPOOL_FRAME, payload));
        frame->size = size;
    }
    feed_append(reporter->feed, frame);
    weir_buffer_clear(frame);
}

void reporter_flush_if_long(reporter_t *reporter)
{
    if (reporter->frame.size > WEIR_SPOOL_PART)
        reporter_flush(reporter);
}

static void say_hello(reporter_t *reporter, const char *name, unsigned side, int ranks)
{
    weir_buffer_t *frame = &reporter->frame;
    weir_buffer_raw(frame, WEIR_SPOOL_MAGIC, strlen(WEIR_SPOOL_MAGIC));
    weir_buffer_u32(frame, WEIR_SPOOL_VERSION);
    feed_append(reporter->feed, frame);
    weir_buffer_clear(frame);

    char host[HOST_NAME_MAX + 1] = "", program[PATH_MAX];
    gethostname(host, sizeof host - 1);
    ssize_t length = readlink("/proc/self/exe", program, sizeof program - 1);
    program[MAX(length, 0)] = '\0';
    weir_buffer_t *out = reporter_record(reporter, WEIR_SPOOL_HELLO);
    weir_buffer_u8(out, side == WEIR_FOR_WRITER);
    weir_buffer_varint(out, (uint64_t)ranks);
    weir_buffer_text(out, name);
    weir_buffer_text(out, host);
    weir_buffer_text(out, program);
}

static weir_status_t read_variable(const char *name, weir_option_kind_t kind, void *value)
{
    const char *text = secure_getenv(name);
    return text && *text
               ? weir_option_parse(&(weir_option_t){.key = name, .kind = kind}, text, value)
               : WEIR_OK;
}

static void choose_ranges(reporter_t *reporter, size_t ranks)
{
    uint64_t most = 0;
    if (read_variable("WEIR_REPORT_RANKS", WEIR_OPTION_COUNT, &most) != WEIR_OK) {
        log_warning("%s", weir_last_error());
    } else if (most > WEIR_SPOOL_RANGES) {
        log_warning("WEIR_REPORT_RANKS is over the limit of %d, so no rank's range is reported",
                    WEIR_SPOOL_RANGES);
    } else if (most > 0) {
        reporter->stride = (ranks - 1) / most + 1;
        reporter->ranges = (ranks - 1) / reporter->stride + 1;
    }
}

reporting_t reporter_open(reporter_t **result, const char *name, unsigned side, int ranks)
{
    const char *folder = secure_getenv("WEIR_RUN");
    uint64_t attempt = 0;
    bool statistics = true;
    *result = NULL;
    if (!folder || !*folder)
        return REPORTS_NOTHING;
    if (read_variable("WEIR_ATTEMPT", WEIR_OPTION_COUNT, &attempt) != WEIR_OK ||
        read_variable("WEIR_REPORT_STATISTICS", WEIR_OPTION_SWITCH, &statistics) != WEIR_OK)
        log_warning("%s", weir_last_error());
    reporter_t *reporter = attempt ? calloc(1, sizeof *reporter) : NULL;
    if (reporter)
        reporter->feed =
            feed_open(folder, attempt, side == WEIR_FOR_WRITER ? WRITERS_GAP : READERS_GAP);
    if (!reporter || !reporter->feed) {
        free(reporter);
        return REPORTS_NOTHING;
    }
    if (side == WEIR_FOR_WRITER)
        choose_ranges(reporter, (size_t)ranks);
    say_hello(reporter, name, side, ranks);
    *result = reporter;
    return statistics ? REPORTS_STATISTICS : REPORTS_SCALARS;
}

void reporter_close(reporter_t *reporter)
{
    if (!reporter)
        return;
    reporter_record(reporter, WEIR_SPOOL_END);
    reporter_flush(reporter);
    feed_close(reporter->feed);
    weir_buffer_free(&reporter->frame);
    names_free(&reporter->numbers);
    scratch_free(&reporter->names);
    free(reporter);
}

uint64_t reporter_variable(reporter_t *reporter, const char *name)
{
    uintptr_t number = (uintptr_t)names_find(&reporter->numbers, name);
    if (number)
        return number - 1;
    number = reporter->numbers.count + 1;
    const char *copy = scratch_text(&reporter->names, name);
    weir_buffer_text(reporter_record(reporter, WEIR_SPOOL_NAME), name);
    reporter->frame.failed |= !copy || names_set(&reporter->numbers, copy, (void *)number);
    return number - 1;
}

uint64_t reporter_place(reporter_t *reporter, const char *engine, const char *real_path,
                        uint64_t first_step, bool deferred)
{
    weir_buffer_t *out = reporter_record(reporter, WEIR_SPOOL_PLACE);
    weir_buffer_text(out, engine);
    weir_buffer_text(out, real_path);
    weir_buffer_varint(out, first_step);
    weir_buffer_u8(out, deferred);
    weir_buffer_f64(out, clock_wall());
    reporter_flush(reporter);
    return reporter->places++;
}

void reporter_close_place(reporter_t *reporter, uint64_t place, bool finished)
{
    weir_buffer_t *out = reporter_record(reporter, WEIR_SPOOL_CLOSE);
    weir_buffer_varint(out, place);
    weir_buffer_u8(out, finished);
    weir_buffer_f64(out, clock_wall());
    reporter_flush(reporter);
}
