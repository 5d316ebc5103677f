/* What ADIOS 1's read calls tell, and Weir's model has no place for, as `bp:` attributes. */
#include "array/engine/bp/describe.h"
#include "array/notes.h"

typedef struct teller {
    bp_describer_t *describer;
    const char *variable;
    weir_buffer_t *values;
} teller_t;

static weir_status_t tell(const teller_t *teller, const char *name, weir_type_t type,
                          const void *value)
{
    return notes_state_attribute(&teller->describer->sections[WEIR_SECTION_NOTES], teller->variable,
                                 &(weir_attribute_t){name, type, false, 1, value});
}

static weir_status_t tell_list(const teller_t *teller, const char *name, weir_type_t type,
                               const weir_buffer_t *values)
{
    TRY(weir_buffer_status(values));
    weir_attribute_t list = {name, type, true, values->size / weir_type_size(type), values->data};
    return notes_state_attribute(&teller->describer->sections[WEIR_SECTION_NOTES], teller->variable,
                                 &list);
}

static bool repeats(const bp_step_t *before, bp_step_t *step)
{
    size_t count = step->blocks.count;
    if (before->blocks.count != count)
        return false;
    for (size_t i = step->repeated == count ? count : 0; i < count; i++)
        if (before->blocks.items[i].ref.entry != step->blocks.items[i].ref.entry)
            return false;
    step->repeated = count;
    return true;
}

/* How many of the next few steps have as many blocks of the same variables, so that a list of the
 * whole file need not visit them. */
static uint32_t count_alike(const bp_timeline_t *timeline, bp_step_t *step)
{
    enum { MOST = 63 };
    bp_step_t *next = step + 1, *end = timeline->steps.items + timeline->steps.count;
    while (next < end && next - step <= MOST && repeats(next - 1, next))
        next++;
    return (uint32_t)(next - step - 1);
}

static weir_status_t tell_file(const teller_t *teller, const weir_buffer_t *attribute_groups)
{
    const bp_source_t *source = teller->describer->source;
    const bp_index_t *index = &source->index;
    bp_step_t *step = teller->describer->step;
    weir_attribute_t groups = {"bp:groups", WEIR_STRING, true, index->groups.count,
                               (const void *)index->groups.items};
    TRY(notes_state_attribute(&teller->describer->sections[WEIR_SECTION_NOTES], NULL, &groups));
    TRY(tell_list(teller, "bp:attribute_groups", WEIR_I32, attribute_groups));
    weir_buffer_clear(teller->values);
    for (uint32_t group = 0; group < index->groups.count; group++)
        for (size_t i = 0; i < step->parts.count; i++)
            if (index->parts.items[step->parts.items[i]].group == group) {
                weir_buffer_u32(teller->values, group);
                break;
            }
    TRY(tell_list(teller, "bp:step_groups", WEIR_I32, teller->values));
    TRY(tell(teller, "bp:fortran", WEIR_I32, &(int32_t){index->parts.items->fortran}));
    TRY(tell(teller, "bp:big_endian", WEIR_I32, &(int32_t){index->dialect.swapped}));
    TRY(tell(teller, "bp:version", WEIR_I32, &(int32_t){index->dialect.version}));
    TRY(tell(teller, "bp:file_size", WEIR_U64, &(uint64_t){(uint64_t)source->about.st_size}));
    uint32_t alike = count_alike(teller->describer->timeline, step);
    TRY(tell(teller, "bp:alike_steps", WEIR_U32, &alike));
    return tell(teller, "bp:time_index", WEIR_U32, &step->time);
}

static weir_status_t tell_statistic(const teller_t *teller, const weir_variable_t *variable,
                                    const bp_card_t *cards, int statistic)
{
    static const char *const names[] = {"bp:min", "bp:max",        "bp:count",
                                        "bp:sum", "bp:sum_square", [BP_FINITE] = "bp:finite"};
    bool is_complex = bp_is_complex(cards->type);
    weir_type_t type = statistic == BP_COUNT                ? WEIR_U32
                       : statistic == BP_FINITE             ? WEIR_U8
                       : statistic <= BP_MAX && !is_complex ? variable->type
                                                            : WEIR_F64;
    weir_buffer_clear(teller->values);
    for (size_t i = 0; i < variable->block_count; i++)
        for (int aspect = 0; aspect < (is_complex ? BP_MOST_ASPECTS : 1); aspect++) {
            unsigned char value[8];
            if (!bp_statistic(&cards[i], teller->describer->source->index.dialect, aspect,
                              statistic, value))
                return WEIR_OK;
            weir_buffer_raw(teller->values, value, weir_type_size(type));
        }
    return tell_list(teller, names[statistic], type, teller->values);
}

/* A histogram is the number of breaks, the first and last, the frequencies, and the breaks. */
static weir_status_t tell_histogram(const teller_t *teller, const bp_card_t *cards, size_t count)
{
    bp_in_t in;
    weir_buffer_clear(teller->values);
    for (size_t i = 0; i < count; i++) {
        weir_bytes_t histogram = cards[i].statistics[0][BP_HISTOGRAM];
        if (!histogram.size || histogram.size != cards->statistics[0][BP_HISTOGRAM].size)
            return WEIR_OK;
        in = bp_in(histogram, teller->describer->source->index.dialect);
        uint64_t breaks = bp_number(&in, 4);
        bp_take(&in, 2 * sizeof(double));
        for (uint64_t bin = 0; bin <= breaks; bin++)
            weir_buffer_u32(teller->values, (uint32_t)bp_number(&in, 4));
    }
    TRY(tell_list(teller, "bp:frequencies", WEIR_U32, teller->values));
    weir_buffer_clear(teller->values);
    while (count && in.cursor.left)
        weir_buffer_u64(teller->values, bp_number(&in, 8));
    return tell_list(teller, "bp:breaks", WEIR_F64, teller->values);
}

static weir_status_t tell_variable(const teller_t *teller, const weir_variable_t *variable,
                                   size_t first)
{
    const bp_entry_t *entry = teller->describer->blocks.items[first]->ref.entry;
    const bp_card_t *cards = &teller->describer->cards.items[first];
    TRY(tell(teller, "bp:group", WEIR_I32, &entry->group));
    TRY(tell(teller, "bp:position", WEIR_I32, &entry->position));
    if (!variable->ndim)
        return WEIR_OK;
    if (cards->transform.data) {
        char name[UINT8_MAX + 1] = "";
        memcpy(name, cards->transform.data, cards->transform.size);
        TRY(tell(teller, "bp:transform", WEIR_STRING, (const void *)&(const char *){name}));
    }
    for (int statistic = 0; statistic <= BP_SUM_SQUARE; statistic++)
        TRY(tell_statistic(teller, variable, cards, statistic));
    /* Mostly all blocks have values, and a note on each would only slow the reader. */
    for (size_t i = 0; i < variable->block_count; i++) {
        weir_bytes_t finite = cards[i].statistics[0][BP_FINITE];
        if (finite.size && !*(const uint8_t *)finite.data) {
            TRY(tell_statistic(teller, variable, cards, BP_FINITE));
            break;
        }
    }
    return tell_histogram(teller, cards, variable->block_count);
}

weir_status_t bp_describe_details(bp_describer_t *describer, const weir_buffer_t *groups)
{
    teller_t teller = {describer, NULL, &describer->name};
    TRY(tell_file(&teller, groups));
    for (size_t i = 0, first = 0; i < describer->layout.variables.count; i++) {
        const weir_variable_t *variable = &describer->layout.variables.items[i]->shown;
        teller.variable = variable->name;
        TRY(tell_variable(&teller, variable, first));
        first += variable->block_count;
    }
    return WEIR_OK;
}
