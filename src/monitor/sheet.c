#include "monitor/sheet.h"

#include <stdio.h>
#include <xxhash.h>

bool is_among(const char *word, const char *list)
{
    for (const char *at = list + 1; *at; at++) {
        if (*at != *word || at[-1] != ' ')
            continue;
        size_t same = 1;
        while (word[same] && word[same] == at[same])
            same++;
        if (!word[same] && at[same] == ' ')
            return true;
    }
    return false;
}

char *field_clean(char *to, const char *text)
{
    const char *end = to + FIELD_MAX;
    for (; text && *text && to < end; text++) {
        if (*text >= ' ' && *text <= '~')
            *to++ = *text;
        else if (to + 4 <= end)
            to += sprintf(to, "\\x%02x", (unsigned char)*text);
    }
    *to = 0;
    return to;
}

static const char *key_join(fields_t fields, char key[KEY_SIZE])
{
    char *end = field_clean(key, fields.group);
    const char *rest[] = {fields.name, fields.job, fields.metric};
    for (size_t i = 0; i < COUNT_OF(rest); i++) {
        *end++ = '\t';
        end = field_clean(end, rest[i]);
    }
    return key;
}

fields_t key_split(const char *key, char room[KEY_SIZE])
{
    size_t length = strnlen(key, KEY_SIZE - 1);
    memcpy(room, key, length);
    room[length] = 0;
    const char *parts[4];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = room ? strsep(&room, "\t") : "";
    return (fields_t){parts[0], parts[1], parts[2], parts[3]};
}

/* Unlike names_t this keeps each hash, so that neither a search nor growth visits other keys. Those
 * visits miss the cache, and would take half the time of a large job_stats. */
typedef struct sheet_slot {
    uint64_t hash;
    entry_t *entry;
} slot_t;

/* The key's slot, or the empty one where it belongs. A NULL key is known to be absent. */
static slot_t *slot_of(slot_t *slots, size_t count, uint64_t hash, const char *key)
{
    size_t at = hash & (count - 1);
    while (slots[at].entry && !(key && slots[at].hash == hash && is(slots[at].entry->key, key)))
        at = (at + 1) & (count - 1);
    return &slots[at];
}

static bool grow(sheet_t *sheet)
{
    size_t count = MAX(2 * sheet->slot_count, 16);
    slot_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < sheet->slot_count; i++)
        if (sheet->slots[i].entry)
            *slot_of(slots, count, sheet->slots[i].hash, NULL) = sheet->slots[i];
    free(sheet->slots);
    sheet->slots = slots;
    sheet->slot_count = count;
    return true;
}

entry_t *sheet_find_key(const sheet_t *sheet, const char *key)
{
    uint64_t hash = XXH3_64bits(key, strlen(key));
    return sheet->slots ? slot_of(sheet->slots, sheet->slot_count, hash, key)->entry : NULL;
}

entry_t *sheet_at_key(sheet_t *sheet, const char *key)
{
    size_t length = strlen(key);
    uint64_t hash = XXH3_64bits(key, length);
    if (3 * sheet->entries.count < 2 * sheet->slot_count || grow(sheet)) {
        slot_t *slot = slot_of(sheet->slots, sheet->slot_count, hash, key);
        if (slot->entry)
            return slot->entry;
        entry_t *entry = scratch_take(&sheet->memory, sizeof *entry + length + 1);
        if (entry && ARRAY_PUSH(sheet->entries, entry)) {
            memset(entry, 0, sizeof *entry);
            memcpy(entry->key, key, length + 1);
            *slot = (slot_t){hash, entry};
            return entry;
        }
    }
    sheet->failed = true;
    return NULL;
}

entry_t *sheet_at(sheet_t *sheet, fields_t fields)
{
    char key[KEY_SIZE];
    return sheet_at_key(sheet, key_join(fields, key));
}

void sheet_add(sheet_t *sheet, fields_t fields, double value)
{
    entry_t *entry = sheet_at(sheet, fields);
    if (entry)
        entry->value += value;
}

entry_t *sheet_find(const sheet_t *sheet, fields_t fields)
{
    char key[KEY_SIZE];
    return sheet_find_key(sheet, key_join(fields, key));
}

static int by_key(const void *a, const void *b)
{
    return strcmp((*(entry_t *const *)a)->key, (*(entry_t *const *)b)->key);
}

void sheet_sort(sheet_t *sheet)
{
    if (sheet->entries.count > 1)
        qsort(sheet->entries.items, sheet->entries.count, sizeof(entry_t *), by_key);
}

void sheet_clear(sheet_t *sheet)
{
    if (sheet->slots)
        memset(sheet->slots, 0, sheet->slot_count * sizeof *sheet->slots);
    scratch_reset(&sheet->memory);
    sheet->entries.count = 0;
    sheet->failed = false;
}

void sheet_free(sheet_t *sheet)
{
    free(sheet->slots);
    scratch_free(&sheet->memory);
    free(sheet->entries.items);
    *sheet = (sheet_t){0};
}
