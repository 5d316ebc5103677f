#include "monitor/sheet.h"

#include <stdio.h>

bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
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

entry_t *sheet_at_key(sheet_t *sheet, const char *key)
{
    entry_t *entry = names_find(&sheet->index, key);
    if (entry)
        return entry;
    size_t size = strlen(key) + 1;
    if ((entry = scratch_take(&sheet->memory, sizeof *entry + size))) {
        memset(entry, 0, sizeof *entry);
        memcpy(entry->key, key, size);
        if (ARRAY_PUSH(sheet->entries, entry) &&
            names_set(&sheet->index, entry->key, entry) == WEIR_OK)
            return entry;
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
    return names_find(&sheet->index, key_join(fields, key));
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
    names_free(&sheet->index);
    sheet->index = (names_t){0};
    scratch_reset(&sheet->memory);
    sheet->entries.count = 0;
    sheet->failed = false;
}

void sheet_free(sheet_t *sheet)
{
    names_free(&sheet->index);
    scratch_free(&sheet->memory);
    free(sheet->entries.items);
    *sheet = (sheet_t){0};
}
