#include "array/engine/stream/backlog.h"

#include <string.h>

#define MOST_IN_MEMORY (2 * MIB)

static weir_status_t move_to_file(backlog_t *backlog)
{
    uint64_t at;
    weir_buffer_t *recent = &backlog->recent;
    TRY(spill_append(&backlog->file, recent->data, recent->size, recent->size, &at));
    backlog->recent_start += recent->size;
    recent->size = 0;
    return WEIR_OK;
}

weir_status_t backlog_append(backlog_t *backlog, weir_bytes_t entry)
{
    if (backlog->recent.size > MOST_IN_MEMORY)
        TRY(move_to_file(backlog));
    unsigned char *space = weir_buffer_extend(&backlog->recent, sizeof entry.size + entry.size);
    backlog->recent.failed = false;
    if (!space)
        return fail_memory();
    memcpy(space, &entry.size, sizeof entry.size);
    memcpy(space + sizeof entry.size, entry.data, entry.size);
    return WEIR_OK;
}

static weir_status_t load(backlog_t *backlog, uint64_t position, weir_bytes_t *entry)
{
    const spill_t *file = &backlog->file;
    uint64_t at = file->end - (backlog->recent_start - position);
    TRY(io_read_at(file->fd, &entry->size, sizeof entry->size, at, file->folder));
    weir_buffer_clear(&backlog->loaded);
    void *space = weir_buffer_extend(&backlog->loaded, entry->size);
    entry->data = space;
    return space ? io_read_at(file->fd, space, entry->size, at + sizeof entry->size, file->folder)
                 : fail_memory();
}

weir_status_t backlog_read(backlog_t *backlog, uint64_t *position, weir_bytes_t *entry)
{
    if (*position < backlog->recent_start) {
        TRY(load(backlog, *position, entry));
    } else {
        const unsigned char *start = backlog->recent.data + (*position - backlog->recent_start);
        memcpy(&entry->size, start, sizeof entry->size);
        entry->data = start + sizeof entry->size;
    }
    *position += sizeof entry->size + entry->size;
    return WEIR_OK;
}

void backlog_trim(backlog_t *backlog, uint64_t position)
{
    spill_t *file = &backlog->file;
    uint64_t needed = backlog->recent_start - MIN(position, backlog->recent_start);
    if (file->live > needed && (needed == 0 || file->live - needed > MOST_IN_MEMORY))
        spill_give_back(file, file->end - file->live, file->live - needed);

    /* Moving the rest down only when it is the smaller half keeps the cost linear. */
    weir_buffer_t *recent = &backlog->recent;
    uint64_t spent = position - MIN(position, backlog->recent_start);
    if (spent == 0 || 2 * spent < recent->size)
        return;
    recent->size -= spent;
    memmove(recent->data, recent->data + spent, recent->size);
    backlog->recent_start = position;
}

void backlog_free(backlog_t *backlog)
{
    weir_buffer_free(&backlog->recent);
    weir_buffer_free(&backlog->loaded);
    spill_close(&backlog->file);
}
