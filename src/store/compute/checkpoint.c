#include "store/compute/checkpoint.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

typedef struct saving {
    weir_pool_t *pool;
    const char *path;
    int fd;
    uint64_t end, tuples;
} saving_t;

static weir_status_t append(saving_t *saving, const void *data, size_t size)
{
    saving->end += size;
    return io_write_at(saving->fd, data, size, saving->end - size, saving->path);
}

/* WEIR_NOT_FOUND if the tuple has been taken since it was listed. */
static weir_status_t fetch(weir_pool_t *pool, int seat, weir_key_t key, bool is_striped,
                           weir_value_t **tuple)
{
    weir_value_t *listed;
    order_t get = {.type = ASK_GET, .by_seat = true, .seat = seat, .key = key, .result = tuple};
    TRY(pool_call(pool, &get));
    if (!is_striped)
        return WEIR_OK;
    listed = *tuple;
    weir_status_t status = stripes_get(pool, (weir_bytes_t){listed->data, listed->size}, tuple);
    weir_value_release(listed);
    if (status != WEIR_NOT_FOUND)
        return status;
    weir_key_info_t info;
    TRY(pool_call(pool, &(order_t){.type = ASK_INFO,
                                   .by_seat = true,
                                   .seat = seat,
                                   .key = key,
                                   .buffer = &info,
                                   .capacity = sizeof info}));
    return fail_lost_stripe();
}

static weir_status_t save_tuple(saving_t *saving, int seat, weir_key_t key)
{
    checkpoint_entry_t entry = {.seat = seat};
    if (!tuple_label_of(key.column, &entry.label) || !(entry.label.flags & WEIR_TUPLE_CRITICAL))
        return WEIR_OK;
    weir_value_t *tuple;
    weir_status_t status =
        fetch(saving->pool, seat, key, entry.label.flags & TUPLE_IN_STRIPES, &tuple);
    entry.label.flags &= ~(uint64_t)TUPLE_APART;
    if (status != WEIR_OK)
        return status == WEIR_NOT_FOUND ? WEIR_OK : status;
    const char *tag = (const char *)key.row.data + strlen(TUPLE_ROWS);
    entry.tag_size = key.row.size - strlen(TUPLE_ROWS);
    entry.data_size = tuple->size;
    entry.tag_checksum = kernel_checksum(tag, entry.tag_size);
    entry.data_checksum = kernel_checksum(tuple->data, tuple->size);
    entry.checksum = CHECKSUM_OF(&entry);
    if ((status = append(saving, &entry, sizeof entry)) == WEIR_OK &&
        (status = append(saving, tag, entry.tag_size)) == WEIR_OK)
        status = append(saving, tuple->data, tuple->size);
    weir_value_release(tuple);
    saving->tuples++;
    return status;
}

static weir_status_t save_tag(saving_t *saving, int seat, weir_bytes_t row)
{
    weir_cells_t *columns;
    TRY(list_at(saving->pool, ASK_LIST_COLUMNS, seat, row.data, "", &columns));
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < columns->count && status == WEIR_OK; i++)
        status = save_tuple(saving, seat, (weir_key_t){row, columns->items[i].name});
    weir_cells_free(columns);
    return status;
}

static weir_status_t save_seat(saving_t *saving, int seat)
{
    weir_cells_t *rows;
    TRY(list_at(saving->pool, ASK_LIST_ROWS, seat, NULL, TUPLE_ROWS, &rows));
    weir_status_t status = WEIR_OK;
    for (size_t i = 0; i < rows->count && status == WEIR_OK; i++)
        status = save_tag(saving, seat, rows->items[i].name);
    weir_cells_free(rows);
    return status;
}

static weir_status_t save_all(saving_t *saving)
{
    weir_cells_t *seats;
    TRY(list_at(saving->pool, ASK_LIST_COLUMNS, WEIR_ANY_SEAT, CRITICAL_SEATS_ROW, "", &seats));
    weir_status_t status = save_seat(saving, WEIR_ANY_SEAT);
    for (size_t i = 0; i < seats->count && status == WEIR_OK; i++) {
        weir_cursor_t in = weir_cursor(seats->items[i].name.data, seats->items[i].name.size);
        status = save_seat(saving, (int)weir_cursor_u32(&in));
    }
    weir_cells_free(seats);
    TRY(status);
    checkpoint_head_t head = {CHECKPOINT_MAGIC, CHECKPOINT_VERSION, saving->tuples, 0};
    head.checksum = CHECKSUM_OF(&head);
    TRY(io_write_at(saving->fd, &head, sizeof head, 0, saving->path));
    return fsync(saving->fd) == 0 ? WEIR_OK : fail_errno("cannot flush '%s'", saving->path);
}

/* Spoils `draft`. */
static weir_status_t put_in_place(char *draft, const char *path)
{
    if (rename(draft, path) != 0)
        return fail_errno("cannot replace '%s'", path);
    int folder = open(dirname(draft), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder); /* not every file system can */
        close(folder);
    }
    return WEIR_OK;
}

weir_status_t weir_tuples_checkpoint(weir_pool_t *pool, const char *path, uint64_t *count)
{
    char draft[PATH_MAX];
    uint64_t mark;
    if (count)
        *count = 0;
    TRY(random_identity(&mark));
    if (!path || snprintf(draft, sizeof draft, "%s.draft-%016" PRIx64, path, mark) >= PATH_MAX)
        return fail(WEIR_INVALID, "a checkpoint needs a path of under %d bytes", PATH_MAX - 23);
    saving_t saving = {pool, path, open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                       sizeof(checkpoint_head_t), 0};
    if (saving.fd < 0)
        return fail_errno("cannot make '%s'", path);
    weir_status_t status = save_all(&saving);
    close(saving.fd);
    if (status == WEIR_OK)
        status = put_in_place(draft, path);
    if (status != WEIR_OK)
        unlink(draft);
    else if (count)
        *count = saving.tuples;
    return status;
}
