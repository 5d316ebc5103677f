/* The local calls that build a step. */
#include <math.h>
#include <string.h>

#include "array/strided.h"
#include "array/writer.h"

/* Destinations, by their bits. */
typedef struct targets {
    uint64_t now;   /* take the block in this step */
    uint64_t later; /* might not, and so are owed it; for constants only */
} targets_t;

static targets_t targets_of(const weir_writer_t *writer, const weir_variable_t *variable)
{
    targets_t targets = {0};
    for (size_t i = 0; i < writer->outlets.count; i++) {
        const outlet_t *outlet = writer->outlets.items[i];
        bool due = outlet_is_due(writer, outlet) && outlet->failure.status == WEIR_OK;
        if (!location_wants(outlet->location, variable->name))
            continue;
        if (variable->constant && !(due && outlet->location->engine->stores))
            targets.later |= outlet->bit;
        else if (due)
            targets.now |= outlet->bit;
    }
    if (variable->constant && writer->constants.keeps_all)
        targets.later = ~targets.now;
    return targets;
}

/* An optional destination's failure does not spoil the step. It waits for the commit. */
static weir_status_t outcome_at(outlet_t *outlet, weir_status_t status)
{
    if (status == WEIR_OK || !outlet->location->optional)
        return outlet_named(outlet, status);
    failure_keep(&outlet->failure, status);
    return WEIR_OK;
}

static weir_status_t begin_block(weir_writer_t *writer, entry_t *entry, const char *name,
                                 weir_type_t type, const weir_box_t *box, uint64_t text_bytes)
{
    writer->has_blocks = true;
    TRY(entry_from_box(entry, name, type, box, text_bytes));
    writer->meter.step_bytes += entry->block.bytes;
    return constants_admit(&writer->constants, entry, writer->attempt);
}

static weir_status_t write_block(weir_writer_t *writer, const char *name, weir_type_t type,
                                 const weir_box_t *box, const void *data)
{
    entry_t entry;
    TRY(begin_block(writer, &entry, name, type, box,
                    type == WEIR_STRING && data ? strlen(data) + 1 : 1));
    if (!data && entry.block.bytes > 0)
        return fail(WEIR_INVALID, "the data of variable '%s' is NULL", name);
    data = data ? data : "";

    targets_t targets = targets_of(writer, &entry.variable);
    if (targets.later) {
        void *copy;
        TRY(constants_owe(&writer->constants, &entry, targets.later, &copy));
        memcpy(copy, data, entry.block.bytes);
    }
    outlet_t **outlets = writer->outlets.items;
    for (size_t i = 0; i < writer->outlets.count; i++)
        if (targets.now & outlets[i]->bit)
            TRY(outcome_at(outlets[i], outlet_write(outlets[i], &entry, data)));
    return WEIR_OK;
}

static weir_status_t reserve_block(weir_writer_t *writer, const char *name, weir_type_t type,
                                   const weir_box_t *box, void **data)
{
    entry_t entry;
    TRY(begin_block(writer, &entry, name, type, box, 1));
    if (type == WEIR_STRING)
        return fail(WEIR_INVALID, "variable '%s': a string cannot be reserved; use weir_write()",
                    name);

    targets_t targets = targets_of(writer, &entry.variable);
    void *memory = NULL;
    if (targets.later)
        TRY(constants_owe(&writer->constants, &entry, targets.later, &memory));
    outlet_t **outlets = writer->outlets.items;
    for (size_t i = 0; i < writer->outlets.count; i++)
        if (targets.now & outlets[i]->bit)
            TRY(outcome_at(outlets[i], outlet_reserve(outlets[i], &entry, &memory)));
    if (!memory)
        memory = scratch_take(&writer->reserved, align_up(entry.block.bytes, BLOCK_ALIGNMENT));
    if (!memory)
        return fail(WEIR_NO_MEMORY, "cannot allocate %s for variable '%s'",
                    size_text(entry.block.bytes).s, name);
    for (size_t i = 0; i < writer->outlets.count; i++)
        if ((targets.now & outlets[i]->bit) && outlets[i]->failure.status == WEIR_OK)
            outlet_supply(outlets[i], memory);
    *data = memory;
    return WEIR_OK;
}

static bool has_live_outlet(const weir_writer_t *writer)
{
    bool any = false;
    for (size_t i = 0; i < writer->outlets.count; i++)
        any |= !writer->outlets.items[i]->location->engine->stores;
    return any;
}

/* Packs the block straight into a stream's memory. For files alone one buffer serves every block,
 * where reserved memory would be held until the commit. */
static weir_status_t pack_block(weir_writer_t *writer, const char *name, weir_type_t type,
                                const weir_box_t *box, const weir_memory_t *memory,
                                const char *data)
{
    entry_t entry;
    strided_t from;
    uint64_t offset, bytes;
    TRY(entry_from_box(&entry, name, type, box, 1));
    TRY(status_context(
        strided_describe(&from, memory, type, box->ndim, box->count, &offset, &bytes),
        "variable '%s'", name));
    if (!data || entry.block.bytes == 0)
        return write_block(writer, name, type, box, data);
    from.data = (char *)data + offset;
    if (strided_is_packed(&from, box->ndim, box->count))
        return write_block(writer, name, type, box, from.data);

    void *packed = NULL;
    bool reserves = has_live_outlet(writer);
    weir_buffer_clear(&writer->packed);
    if (reserves)
        TRY(reserve_block(writer, name, type, box, &packed));
    else if (!(packed = weir_buffer_extend(&writer->packed, entry.block.bytes)))
        return fail_memory();
    strided_t to = strided_packed(packed, type, box->ndim, box->count);
    TRY(strided_copy(box->ndim, box->count, &to, &from));
    return reserves ? WEIR_OK : write_block(writer, name, type, box, packed);
}

/* Applies the statement that was just appended, from `start` on, or takes it back. */
static weir_status_t apply_statement(weir_writer_t *writer, size_t start)
{
    weir_buffer_t *statements = &writer->statements;
    weir_status_t status = notes_apply(
        &writer->notes, (weir_bytes_t){statements->data + start, statements->size - start});
    if (status != WEIR_OK)
        statements->size = start;
    return status;
}

static weir_status_t no_writer(void)
{
    return fail(WEIR_INVALID, "the writer is NULL");
}

/* `start` is from meter_now(). */
static weir_status_t conclude(weir_writer_t *writer, double start, weir_status_t status)
{
    meter_charge(&writer->meter, PHASE_WRITE, start);
    return status == WEIR_OK ? WEIR_OK : failure_keep(&writer->spoiled, status);
}

weir_status_t weir_write(weir_writer_t *writer, const char *name, weir_type_t type,
                         const weir_box_t *box, const void *data)
{
    if (!writer)
        return no_writer();
    double start = meter_now(&writer->meter);
    return conclude(writer, start, write_block(writer, name, type, box, data));
}

weir_status_t weir_write_from(weir_writer_t *writer, const char *name, weir_type_t type,
                              const weir_box_t *box, const weir_memory_t *memory, const void *data)
{
    if (!writer || !box || !memory)
        return weir_write(writer, name, type, box, data);
    double start = meter_now(&writer->meter);
    return conclude(writer, start, pack_block(writer, name, type, box, memory, data));
}

weir_status_t weir_reserve(weir_writer_t *writer, const char *name, weir_type_t type,
                           const weir_box_t *box, void **data)
{
    if (data)
        *data = NULL;
    if (!writer)
        return no_writer();
    double start = meter_now(&writer->meter);
    weir_status_t status =
        data ? reserve_block(writer, name, type, box, data)
             : fail(WEIR_INVALID, "weir_reserve() has nowhere to put the pointer");
    return conclude(writer, start, status);
}

weir_status_t weir_set_attribute(weir_writer_t *writer, const char *variable,
                                 const weir_attribute_t *attribute)
{
    if (!writer)
        return no_writer();
    size_t start = writer->statements.size;
    TRY(notes_state_attribute(&writer->statements, variable, attribute));
    return apply_statement(writer, start);
}

weir_status_t weir_set_text(weir_writer_t *writer, const char *variable, const char *name,
                            const char *text)
{
    return weir_set_attribute(writer, variable,
                              &(weir_attribute_t){name, WEIR_STRING, false, 1, &text});
}

weir_status_t weir_set_dimensions(weir_writer_t *writer, const char *variable, int ndim,
                                  const char *const *names)
{
    if (!writer)
        return no_writer();
    size_t start = writer->statements.size;
    TRY(notes_state_dimensions(&writer->statements, variable, ndim, names));
    return apply_statement(writer, start);
}

weir_status_t weir_set_constant(weir_writer_t *writer, const char *variable)
{
    return writer ? constants_mark(&writer->constants, variable) : no_writer();
}

weir_status_t weir_set_time(weir_writer_t *writer, double time)
{
    if (!writer)
        return no_writer();
    if (!isfinite(time))
        return fail(WEIR_INVALID, "a step's time must be finite, not %g", time);
    writer->has_time = true;
    writer->time = time;
    return WEIR_OK;
}
