#include "array/reporter/usage.h"

#include <stdlib.h>

typedef struct used {
    uint64_t visit; /* in which this rank last read it */
    bool was_read;  /* by this rank, in the step before */
    bool is_foreign, is_reported, is_listed;
    char name[];
} used_t;

void usage_enter(usage_t *usage, const opened_t *opened, uint64_t place, uint64_t step)
{
    usage->visit++;
    usage->read = 0;
    if (!opened->reporter)
        return;
    weir_buffer_t *out = reporter_record(opened->reporter, WEIR_SPOOL_ENTER);
    weir_buffer_varint(out, place);
    weir_buffer_varint(out, step);
    weir_buffer_f64(out, clock_wall());
    reporter_flush(opened->reporter);
}

/* NULL if out of memory. */
static used_t *enlist(usage_t *usage, const char *name)
{
    used_t *used = names_find(&usage->by_name, name);
    if (!used) {
        size_t size = strlen(name) + 1;
        if (!(used = scratch_take(&usage->memory, sizeof *used + size)))
            return NULL;
        *used = (used_t){0};
        if (names_set(&usage->by_name, memcpy(used->name, name, size), used) != WEIR_OK)
            return NULL;
    }
    used->is_listed = used->is_listed || ARRAY_PUSH(usage->listed, used);
    return used->is_listed ? used : NULL;
}

static void report(reporter_t *reporter, used_t *used, bool is_read)
{
    if (used->is_reported == is_read)
        return;
    used->is_reported = is_read;
    uint64_t number = reporter_variable(reporter, used->name);
    weir_buffer_varint(reporter_record(reporter, is_read ? WEIR_SPOOL_READ : WEIR_SPOOL_UNREAD),
                       number);
}

void usage_mark(usage_t *usage, const opened_t *opened, const char *name)
{
    used_t *used = enlist(usage, name);
    if (!used || used->visit == usage->visit)
        return;
    used->visit = usage->visit;
    usage->read++;
    usage->has_grown |= !used->was_read;
    if (opened->reporter && !used->is_reported) {
        report(opened->reporter, used, true);
        reporter_flush(opened->reporter);
    }
}

static void hear_ranks(usage_t *usage, int ranks)
{
    for (int rank = 1; rank < ranks; rank++) {
        weir_bytes_t part = usage->gathered.parts[rank];
        for (weir_cursor_t in = weir_cursor(part.data, part.size); in.left > 0 && !in.failed;) {
            used_t *used = enlist(usage, weir_cursor_text(&in));
            if (used)
                used->is_foreign = true;
        }
    }
}

static weir_status_t share_names(usage_t *usage, const group_t *group)
{
    weir_buffer_t names = {0};
    for (size_t i = 0; i < usage->listed.count; i++) {
        used_t *used = usage->listed.items[i];
        used->was_read = used->visit == usage->visit;
        used->is_foreign = false;
        if (used->was_read && group->rank != 0)
            weir_buffer_text(&names, used->name);
    }
    weir_status_t status =
        group->ranks > 1 ? group_gather(group, buffer_contents(&names), &usage->gathered) : WEIR_OK;
    weir_buffer_free(&names);
    if (status == WEIR_OK && group->rank == 0)
        hear_ranks(usage, group->ranks);
    return status;
}

weir_status_t usage_leave(usage_t *usage, const opened_t *opened)
{
    int64_t is_same = !usage->has_grown && usage->read == usage->read_before;
    usage->has_grown = false;
    usage->read_before = usage->read;
    TRY(group_minimum(&opened->group, &is_same));
    if (is_same)
        return WEIR_OK;
    TRY(group_agree(&opened->group, share_names(usage, &opened->group)));
    size_t kept = 0;
    for (size_t i = 0; i < usage->listed.count; i++) {
        used_t *used = usage->listed.items[i];
        used->is_listed = used->was_read || used->is_foreign;
        if (opened->reporter)
            report(opened->reporter, used, used->is_listed);
        if (used->is_listed)
            usage->listed.items[kept++] = used;
    }
    usage->listed.count = kept;
    if (opened->reporter)
        reporter_flush(opened->reporter);
    return WEIR_OK;
}

void usage_free(usage_t *usage)
{
    names_free(&usage->by_name);
    scratch_free(&usage->memory);
    free((void *)usage->listed.items);
    gathered_free(&usage->gathered);
}
