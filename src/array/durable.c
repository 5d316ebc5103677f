/* The calls that steer and follow destinations that move data in the background. */
#include "array/writer.h"

static void hint(weir_writer_t *writer, bool computing)
{
    writer->is_communicating = !computing;
    for (size_t i = 0; i < writer->outlets.total; i++) {
        outlet_t *outlet = writer->outlets.items[i];
        outlet->was_reminded = false;
        if (outlet->engine->hint)
            outlet->engine->hint(outlet->self, computing);
    }
}

void writer_remind(const weir_writer_t *writer, outlet_t *outlet)
{
    if (!writer->is_communicating || outlet->was_reminded || !outlet->engine->hint)
        return;
    outlet->was_reminded = true;
    outlet->engine->hint(outlet->self, false);
}

void weir_begin_computation(weir_writer_t *writer)
{
    if (writer)
        hint(writer, true);
}

/* Ends with no beginning between them must not prolong a reader's wait without limit. */
void weir_end_computation(weir_writer_t *writer)
{
    if (writer && !writer->is_communicating)
        hint(writer, false);
}

/* An optional destination's failure is left for the next commit, which gives that up. */
static weir_status_t advance(weir_writer_t *writer, bool wait, uint64_t *durable)
{
    if (!writer)
        return fail(WEIR_INVALID, "the writer is NULL");
    failure_t failure = {0};
    double start = meter_now(&writer->meter);
    *durable = writer->committed;
    for (size_t i = 0; i < writer->outlets.total; i++) {
        outlet_t *outlet = writer->outlets.items[i];
        weir_status_t status = outlet_named(outlet, outlet_advance(outlet, wait));
        if (!outlet->location->optional || writer->outlets.count == 1)
            failure_keep(&failure, status);
        uint64_t oldest = outlet->step - outlet->pending;
        if (outlet->pending)
            *durable = MIN(*durable, outlet->commits[oldest % WEIR_MOST_PENDING]);
    }
    meter_charge(&writer->meter, PHASE_COMMIT, start);
    return failure_raise(&failure);
}

weir_status_t weir_end_iteration(weir_writer_t *writer)
{
    return advance(writer, false, &(uint64_t){0});
}

weir_status_t weir_durable_commits(weir_writer_t *writer, uint64_t *commits)
{
    weir_status_t status = advance(writer, false, commits ? commits : &(uint64_t){0});
    return commits ? status : fail(WEIR_INVALID, "weir_durable_commits() has nowhere to put them");
}

weir_status_t weir_flush(weir_writer_t *writer)
{
    return advance(writer, true, &(uint64_t){0});
}
