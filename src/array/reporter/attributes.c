#include "array/reporter/attributes.h"

#include <inttypes.h>

enum { MOST_ATTRIBUTES = 1 << 16 };

typedef struct round {
    said_attributes_t *attributes;
    reporter_t *reporter;
    uint64_t place, step;
    weir_buffer_t key, texts;
} round_t;

/* Strings follow each other, each with its zero byte. */
static weir_bytes_t value_of(round_t *round, const weir_attribute_t *attribute)
{
    if (attribute->type != WEIR_STRING)
        return (weir_bytes_t){attribute->data, attribute->count * weir_type_size(attribute->type)};
    const char *const *texts = attribute->data;
    round->texts.size = 0;
    for (size_t i = 0; i < attribute->count; i++)
        weir_buffer_raw(&round->texts, texts[i], strlen(texts[i]) + 1);
    return buffer_contents(&round->texts);
}

/* The limit is a whole number of elements of any type. Text is cut between UTF-8's characters. */
static size_t size_to_report(weir_type_t type, weir_bytes_t value)
{
    const unsigned char *bytes = value.data;
    size_t size = MIN(value.size, WEIR_SPOOL_VALUE);
    for (int back = 0; back < 3 && size < value.size && (type == WEIR_STRING || type == WEIR_CHAR);
         back++)
        size -= (bytes[size] & 0xc0) == 0x80;
    return size;
}

/* NULL if there is no room for another. */
static uint64_t *last_said(round_t *round, uint64_t owner, const char *name)
{
    said_attributes_t *attributes = round->attributes;
    round->key.size = 0;
    buffer_print(&round->key, "%" PRIu64 " %s", owner, name);
    if (round->key.failed)
        return NULL;
    uint64_t *said = names_find(&attributes->checksums, (const char *)round->key.data);
    if (said)
        return said;
    if (attributes->checksums.count == MOST_ATTRIBUTES) {
        if (!attributes->has_overflowed)
            log_warning("provenance records only the first %d attributes of a destination",
                        MOST_ATTRIBUTES);
        attributes->has_overflowed = true;
        return NULL;
    }
    const char *key = scratch_text(&attributes->memory, (const char *)round->key.data);
    said = scratch_copy(&attributes->memory, &(uint64_t){0}, sizeof *said);
    round->key.failed = !key || !said || names_set(&attributes->checksums, key, said) != WEIR_OK;
    return round->key.failed ? NULL : said;
}

static void report_attribute(round_t *round, uint64_t owner, const weir_attribute_t *attribute)
{
    uint64_t *said = last_said(round, owner, attribute->name);
    if (!said)
        return;
    weir_bytes_t value = value_of(round, attribute);
    uint64_t checksum = kernel_checksum(value.data, value.size) + 2 * (uint64_t)attribute->type +
                        attribute->is_list;
    if (checksum == *said)
        return;
    *said = checksum;
    size_t size = size_to_report(attribute->type, value);
    weir_buffer_t *out = reporter_record(round->reporter, WEIR_SPOOL_ATTRIBUTE);
    weir_buffer_varint(out, round->place);
    weir_buffer_varint(out, round->step);
    weir_buffer_varint(out, owner);
    weir_buffer_text(out, attribute->name);
    weir_buffer_u8(out, (uint8_t)attribute->type);
    weir_buffer_u8(out, attribute->is_list);
    weir_buffer_u8(out, size < value.size);
    weir_buffer_varint(out, attribute->count);
    weir_buffer_bytes(out, value.data, size);
    out->failed |= round->texts.failed;
    reporter_flush_if_long(round->reporter);
}

static void report_note(round_t *round, const note_t *note)
{
    uint64_t owner = note->name ? reporter_variable(round->reporter, note->name) + 1 : 0;
    for (size_t i = 0; i < note->attributes.count; i++)
        report_attribute(round, owner, note->attributes.items[i]);
}

void said_attributes_update(said_attributes_t *attributes, reporter_t *reporter,
                            const notes_t *notes, uint64_t place, uint64_t step)
{
    round_t round = {.attributes = attributes, .reporter = reporter, .place = place, .step = step};
    report_note(&round, &notes->global);
    for (size_t i = 0; i < notes->variables.count; i++)
        report_note(&round, notes->variables.items[i]);
    reporter->frame.failed |= round.key.failed;
    weir_buffer_free(&round.key);
    weir_buffer_free(&round.texts);
}

void said_attributes_free(said_attributes_t *attributes)
{
    names_free(&attributes->checksums);
    scratch_free(&attributes->memory);
}
