/* Reports on steps that were copied as bytes. */
#include <weir/parts.h>

#include "array/reporter/reporter.h"

static void report_step(reporter_t *reporter, bool writes, uint64_t place, uint64_t step)
{
    weir_buffer_t *out = reporter_record(reporter, writes ? WEIR_SPOOL_STEP : WEIR_SPOOL_ENTER);
    weir_buffer_varint(out, place);
    weir_buffer_varint(out, step);
    weir_buffer_f64(out, clock_wall());
    if (writes) {
        weir_buffer_f64(out, NAN);  /* its time */
        weir_buffer_varint(out, 0); /* variables */
    }
    reporter_flush_if_long(reporter);
}

void weir_report_steps(const char *location, unsigned side, uint64_t first, uint64_t end,
                       const char *const *variables)
{
    reporter_t *reporter;
    bool writes = side == WEIR_FOR_WRITER;
    if (first >= end || reporter_open(&reporter, location, side, 1) == REPORTS_NOTHING)
        return;
    uint64_t place = reporter_place(reporter, "file", location, writes ? first : 0, false);
    report_step(reporter, writes, place, first);
    for (; !writes && variables && *variables; variables++) {
        uint64_t number = reporter_variable(reporter, *variables);
        weir_buffer_varint(reporter_record(reporter, WEIR_SPOOL_READ), number);
    }
    for (uint64_t step = first + 1; step < end; step++)
        report_step(reporter, writes, place, step);
    reporter_close_place(reporter, place, true);
    reporter_close(reporter);
}
