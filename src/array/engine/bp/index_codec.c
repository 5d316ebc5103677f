/* The index as it is stored. */

#include "array/engine/bp/index.h"

enum { NEWEST_VERSION = 3, FLAG_SUBFILES = 1, FLAG_TIMES = 2, SIGNATURE_SIZE = 24 };

static weir_status_t decode_footer(const unsigned char last[BP_FOOTER_SIZE], uint64_t size,
                                   bp_footer_t *footer)
{
    const unsigned char *word = last + BP_FOOTER_SIZE - 4;
    footer->dialect = (bp_dialect_t){word[3], word[0] != 0, word[2] & FLAG_SUBFILES};
    bp_in_t in = bp_in((weir_bytes_t){last, BP_FOOTER_SIZE}, footer->dialect);
    footer->parts = bp_number(&in, 8);
    footer->variables = bp_number(&in, 8);
    footer->attributes = bp_number(&in, 8);
    if (word[3] < 1 || word[3] > NEWEST_VERSION || word[1] || footer->parts >= footer->variables ||
        footer->variables >= footer->attributes || footer->attributes >= size - BP_FOOTER_SIZE)
        return fail(WEIR_CORRUPT, "it does not end with a BP index: it was cut short, its writer "
                                  "has not finished, or it is not a BP file");
    return WEIR_OK;
}

weir_status_t bp_footer_read(int fd, uint64_t size, const char *path, bp_footer_t *footer)
{
    unsigned char last[BP_FOOTER_SIZE] = {0};
    if (size >= sizeof last)
        TRY(io_read_at(fd, last, sizeof last, size - sizeof last, path));
    return decode_footer(last, size, footer);
}

/* NULL if out of memory. */
static const char *decode_name(bp_in_t *in, scratch_t *memory)
{
    weir_bytes_t text = bp_text(in);
    if (!text.size)
        return "";
    char *name = scratch_take(memory, text.size + 1);
    if (name) {
        memcpy(name, text.data, text.size);
        name[text.size] = '\0';
    }
    return name;
}

static weir_status_t decode_group(bp_index_t *index, bp_in_t *in, scratch_t *names, uint32_t *group)
{
    const char *name = decode_name(in, names);
    return name ? bp_index_group(index, name, group) : fail_memory();
}

static weir_status_t absorb_parts(bp_index_t *index, bp_in_t in, scratch_t *names)
{
    uint64_t count = bp_number(&in, 8);
    bp_take(&in, 8);
    for (uint64_t i = 0; i < count && !in.cursor.failed; i++) {
        bp_part_t part = {.subfile = BP_NO_SUBFILE};
        bp_take(&in, 2);
        TRY(decode_group(index, &in, names, &part.group));
        part.fortran = bp_number(&in, 1) == 'y';
        part.rank = (uint32_t)bp_number(&in, 4);
        part.time_name = decode_name(&in, &index->memory);
        part.time = (uint32_t)bp_number(&in, 4);
        part.offset = bp_number(&in, 8);
        in.cursor.failed |= part.rank > INT32_MAX;
        if (!part.time_name || !ARRAY_PUSH(index->parts, part))
            return fail_memory();
    }
    if (in.cursor.failed || in.cursor.left)
        return fail(WEIR_CORRUPT, "its index of process groups is damaged");
    return WEIR_OK;
}

static weir_status_t absorb_entry(bp_index_t *index, bool is_attribute, bp_in_t *in,
                                  scratch_t *names)
{
    bp_entry_t like = {0};
    bp_take(in, 4);
    like.id = bp_id(in);
    TRY(decode_group(index, in, names, &like.group));
    like.name = decode_name(in, names);
    like.path = decode_name(in, names);
    if (!like.name || !like.path)
        return fail_memory();
    like.type = (uint8_t)bp_number(in, 1);
    uint64_t count = bp_number(in, 8);
    const unsigned char *start = in->cursor.next;
    bp_card_t card;
    for (uint64_t i = 0; i < count && !in->cursor.failed; i++)
        bp_card_decode(in, like.type, is_attribute, &card);
    if (in->cursor.failed || !count)
        return WEIR_OK;
    return bp_index_add(index, is_attribute, &like, bp_since(in, start), count);
}

static weir_status_t absorb_entries(bp_index_t *index, bool is_attribute, bp_in_t in,
                                    scratch_t *names)
{
    uint32_t count = bp_id(&in);
    bp_take(&in, 8);
    for (uint32_t i = 0; i < count && !in.cursor.failed; i++)
        TRY(absorb_entry(index, is_attribute, &in, names));
    /* After the attributes, later versions of ADIOS name themselves. */
    if (in.cursor.failed ||
        (in.cursor.left && (!is_attribute || in.cursor.left != SIGNATURE_SIZE + 4)))
        return fail(WEIR_CORRUPT, "its index of %s is damaged",
                    is_attribute ? "attributes" : "variables");
    return WEIR_OK;
}

static weir_status_t absorb_lists(bp_index_t *index, weir_bytes_t bytes, const bp_footer_t *footer,
                                  scratch_t *names)
{
    bp_in_t in = bp_in(bytes, index->dialect);
    weir_bytes_t parts = bp_take(&in, footer->variables - footer->parts);
    weir_bytes_t variables = bp_take(&in, footer->attributes - footer->variables);
    weir_bytes_t attributes = bp_take(&in, in.cursor.left - BP_FOOTER_SIZE);
    TRY(absorb_parts(index, bp_in(parts, index->dialect), names));
    TRY(absorb_entries(index, false, bp_in(variables, index->dialect), names));
    return absorb_entries(index, true, bp_in(attributes, index->dialect), names);
}

weir_status_t bp_index_absorb(bp_index_t *index, weir_bytes_t bytes)
{
    bp_footer_t footer;
    if (bytes.size < BP_FOOTER_SIZE)
        return fail(WEIR_CORRUPT, "its index is cut short");
    TRY(decode_footer((const unsigned char *)bytes.data + bytes.size - BP_FOOTER_SIZE, UINT64_MAX,
                      &footer));
    if (!index->dialect.version)
        index->dialect = footer.dialect;
    scratch_t names = {0};
    weir_status_t status = absorb_lists(index, bytes, &footer, &names);
    scratch_free(&names);
    return status;
}

static void encode_parts(const bp_index_t *index, weir_buffer_t *out)
{
    weir_buffer_u64(out, index->parts.count);
    size_t length_at = out->size;
    weir_buffer_u64(out, 0);
    for (size_t i = 0; i < index->parts.count; i++) {
        const bp_part_t *part = &index->parts.items[i];
        size_t start = out->size;
        bp_put(out, 0, 2);
        bp_put_text(out, index->groups.items[part->group]);
        weir_buffer_u8(out, part->fortran ? 'y' : 'n');
        weir_buffer_u32(out, part->rank);
        bp_put_text(out, part->time_name);
        weir_buffer_u32(out, part->time);
        weir_buffer_u64(out, part->offset);
        bp_patch(out, start, out->size - start - 2, 2);
    }
    bp_patch(out, length_at, out->size - length_at - 8, 8);
}

static void encode_entry(const bp_index_t *index, const bp_entry_t *entry, weir_buffer_t *out)
{
    size_t start = out->size;
    weir_buffer_u32(out, 0);
    weir_buffer_u32(out, entry->id);
    bp_put_text(out, index->groups.items[entry->group]);
    bp_put_text(out, entry->name);
    bp_put_text(out, entry->path);
    weir_buffer_u8(out, entry->type);
    weir_buffer_u64(out, entry->count);
    weir_buffer_raw(out, entry->cards.data, entry->cards.size);
    bp_patch(out, start, out->size - start - 4, 4);
}

/* ADIOS expects the entries of a group to lie together. */
static void encode_entries(const bp_index_t *index, const bp_entries_t *entries, weir_buffer_t *out)
{
    size_t start = out->size;
    uint64_t count = 0;
    weir_buffer_u32(out, 0);
    weir_buffer_u64(out, 0);
    for (size_t group = 0; group < index->groups.count; group++)
        for (size_t i = 0; i < entries->list.count; i++)
            if (entries->list.items[i]->group == group && entries->list.items[i]->count) {
                encode_entry(index, entries->list.items[i], out);
                count++;
            }
    bp_patch(out, start, count, 4);
    bp_patch(out, start + 4, out->size - start - 12, 8);
}

/* Growing by steps would copy a large index, and fault its pages in, several times. */
static void reserve_room(const bp_index_t *index, weir_buffer_t *out)
{
    enum { USUAL_PART = 64, USUAL_ENTRY = 128 };
    size_t size = out->size, room = (index->parts.count + 2) * USUAL_PART;
    for (size_t i = 0; i < index->variables.list.count; i++)
        room += USUAL_ENTRY + index->variables.list.items[i]->cards.size;
    for (size_t i = 0; i < index->attributes.list.count; i++)
        room += USUAL_ENTRY + index->attributes.list.items[i]->cards.size;
    weir_buffer_extend(out, room);
    out->size = size;
}

weir_status_t bp_index_encode(const bp_index_t *index, uint64_t offset, weir_buffer_t *out)
{
    uint64_t base = offset - out->size, offsets[3] = {offset};
    reserve_room(index, out);
    encode_parts(index, out);
    offsets[1] = base + out->size;
    encode_entries(index, &index->variables, out);
    offsets[2] = base + out->size;
    encode_entries(index, &index->attributes, out);
    /* The release of ADIOS whose files these match, as text and as numbers. */
    weir_buffer_raw(out, "ADIOS-BP v1.13.1 (Weir) \1\15\1", SIGNATURE_SIZE + 4);
    weir_buffer_raw(out, offsets, sizeof offsets);
    uint8_t flags = FLAG_TIMES | (index->dialect.has_subfiles ? FLAG_SUBFILES : 0);
    weir_buffer_raw(out, (uint8_t[]){0, 0, flags, NEWEST_VERSION}, 4);
    return weir_buffer_status(out);
}
