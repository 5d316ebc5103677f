/* Numbers by key. Raw counters, rates and sums are all kept in these. */
#ifndef WEIR_MONITOR_SHEET_H
#define WEIR_MONITOR_SHEET_H

#include <stdlib.h>
#include <string.h>

#include <weir/monitor.h>

#include "base/support.h"

enum { FIELD_MAX = 255, KEY_SIZE = 4 * (FIELD_MAX + 1) };

typedef struct fields {
    const char *group, *name, *job, *metric; /* NULL is "" */
} fields_t;

typedef struct entry {
    double value;
    uint64_t count; /* of a counter, */
    double read_at; /* and when it was read */
    weir_metric_kind_t kind;
    weir_level_t level;
    char key[]; /* the fields, cleaned, with tabs between */
} entry_t;

/* All zeros is an empty one. */
typedef struct sheet {
    ARRAY_OF(entry_t *) entries;
    struct sheet_slot *slots;
    size_t slot_count;
    scratch_t memory;
    bool failed; /* an allocation did, and what was to be added is lost */
} sheet_t;

static inline bool is(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it does not begin so. */
static inline const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Whether `word` is in a list that has a space before and after each. */
bool is_among(const char *word, const char *list);

/* Copies up to FIELD_MAX bytes, with \xNN for what is not printable ASCII, and gives their end. */
char *field_clean(char *to, const char *text);

/* The fields point into `room`. */
fields_t key_split(const char *key, char room[KEY_SIZE]);

/* The entry, which is made with zeros if it is absent. NULL if the sheet has failed. */
entry_t *sheet_at_key(sheet_t *sheet, const char *key);
entry_t *sheet_at(sheet_t *sheet, fields_t fields);
void sheet_add(sheet_t *sheet, fields_t fields, double value);
/* NULL if it is absent. */
entry_t *sheet_find(const sheet_t *sheet, fields_t fields);
entry_t *sheet_find_key(const sheet_t *sheet, const char *key);

void sheet_sort(sheet_t *sheet);
void sheet_clear(sheet_t *sheet);
void sheet_free(sheet_t *sheet);

#endif
