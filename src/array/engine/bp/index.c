#include "array/engine/bp/index.h"

#include <stdlib.h>

weir_status_t bp_index_group(bp_index_t *index, const char *name, uint32_t *group)
{
    uint32_t *known = names_find(&index->by_group, name);
    if (!known) {
        const char *copy = scratch_text(&index->memory, name);
        known = scratch_take(&index->memory, sizeof *known);
        if (!copy || !known || !ARRAY_PUSH(index->groups, copy))
            return fail_memory();
        *known = (uint32_t)index->groups.count - 1;
        TRY(names_set(&index->by_group, copy, known));
    }
    *group = *known;
    return WEIR_OK;
}

enum { FORM_SIZE = 14 };

/* The key is the group and the form, in letters, and then the full name. */
static const char *make_key(bp_index_t *index, const bp_entry_t *like, const bp_card_t *card)
{
    uint64_t form = like->group | (uint64_t)like->type << 32 | (uint64_t)card->type << 40 |
                    (uint64_t)card->ndim << 48;
    char letters[FORM_SIZE];
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (char)('a' + (form >> 4 * i & 15));
    size_t length = strlen(like->path);
    weir_buffer_t *key = &index->key;
    weir_buffer_clear(key);
    weir_buffer_raw(key, letters, sizeof letters);
    weir_buffer_raw(key, like->path, length);
    if (length && like->path[length - 1] != '/')
        weir_buffer_u8(key, '/');
    weir_buffer_raw(key, like->name, strlen(like->name) + 1);
    return key->failed ? NULL : (const char *)key->data;
}

static bp_entry_t *new_entry(bp_index_t *index, bp_entries_t *entries, const bp_entry_t *like,
                             const char *key)
{
    bp_entry_t *entry = scratch_take(&index->memory, sizeof *entry);
    key = scratch_text(&index->memory, key);
    if (!entry || !key)
        return NULL;
    *entry = (bp_entry_t){.path = scratch_text(&index->memory, like->path),
                          .name = scratch_text(&index->memory, like->name),
                          .full_name = key + FORM_SIZE,
                          .group = like->group,
                          .id = like->id ? like->id : index->last_id + 1,
                          .position = (uint32_t)entries->list.count,
                          .origin = like->origin,
                          .type = like->type};
    index->last_id = MAX(index->last_id, entry->id);
    return entry->path && entry->name && ARRAY_PUSH(entries->list, entry) &&
                   names_set(&entries->by_key, key, entry) == WEIR_OK
               ? entry
               : NULL;
}

weir_status_t bp_index_add(bp_index_t *index, bool is_attribute, const bp_entry_t *like,
                           weir_bytes_t cards, uint64_t count)
{
    bp_entries_t *entries = is_attribute ? &index->attributes : &index->variables;
    bp_in_t in = bp_in(cards, index->dialect);
    bp_card_t first;
    bp_card_decode(&in, like->type, is_attribute, &first);
    const char *key = make_key(index, like, &first);
    bp_entry_t *entry = key ? names_find(&entries->by_key, key) : NULL;
    if (key && !entry)
        entry = new_entry(index, entries, like, key);
    if (!entry)
        return fail_memory();
    weir_buffer_raw(&entry->cards, cards.data, cards.size);
    TRY(weir_buffer_status(&entry->cards));
    entry->count += count;
    return WEIR_OK;
}

static weir_status_t split_entry(const bp_index_t *index, bool is_attribute, bp_entry_t *entry,
                                 bp_index_t *pieces, size_t count)
{
    bp_in_t in = bp_in(buffer_contents(&entry->cards), index->dialect);
    bp_take(&in, entry->split_bytes);
    for (entry->split_bytes = entry->cards.size; in.cursor.left && !in.cursor.failed;) {
        const unsigned char *start = in.cursor.next;
        bp_card_t card;
        bp_card_decode(&in, entry->type, is_attribute, &card);
        if (card.place.subfile >= count)
            continue;
        bp_index_t *piece = &pieces[card.place.subfile];
        const bp_entries_t *own = is_attribute ? &piece->attributes : &piece->variables;
        bp_entry_t *last = own->list.count ? own->list.items[own->list.count - 1] : NULL;
        if (last && last->origin == entry) {
            weir_buffer_raw(&last->cards, start, bp_since(&in, start).size);
            TRY(weir_buffer_status(&last->cards));
            last->count++;
            continue;
        }
        bp_entry_t like = *entry;
        like.origin = entry;
        TRY(bp_index_group(piece, index->groups.items[entry->group], &like.group));
        TRY(bp_index_add(piece, is_attribute, &like, bp_since(&in, start), 1));
    }
    return WEIR_OK;
}

weir_status_t bp_index_split(bp_index_t *index, bp_index_t *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pieces[i].dialect.version = index->dialect.version;
    while (index->split_parts < index->parts.count) {
        bp_part_t part = index->parts.items[index->split_parts++];
        if (part.subfile >= count)
            continue;
        bp_index_t *piece = &pieces[part.subfile];
        TRY(bp_index_group(piece, index->groups.items[part.group], &part.group));
        if (!ARRAY_PUSH(piece->parts, part))
            return fail_memory();
    }
    for (size_t i = 0; i < index->variables.list.count; i++)
        TRY(split_entry(index, false, index->variables.list.items[i], pieces, count));
    for (size_t i = 0; i < index->attributes.list.count; i++)
        TRY(split_entry(index, true, index->attributes.list.items[i], pieces, count));
    return WEIR_OK;
}

static void clear_entries(const bp_entries_t *entries)
{
    for (size_t i = 0; i < entries->list.count; i++) {
        weir_buffer_clear(&entries->list.items[i]->cards);
        entries->list.items[i]->count = 0;
    }
}

void bp_index_clear(bp_index_t *index)
{
    index->parts.count = 0;
    clear_entries(&index->variables);
    clear_entries(&index->attributes);
}

static void free_entries(bp_entries_t *entries)
{
    for (size_t i = 0; i < entries->list.count; i++)
        weir_buffer_free(&entries->list.items[i]->cards);
    free((void *)entries->list.items);
    names_free(&entries->by_key);
}

void bp_index_free(bp_index_t *index)
{
    free_entries(&index->variables);
    free_entries(&index->attributes);
    free((void *)index->groups.items);
    names_free(&index->by_group);
    free(index->parts.items);
    weir_buffer_free(&index->key);
    scratch_free(&index->memory);
    *index = (bp_index_t){0};
}
