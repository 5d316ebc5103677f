/* Reads a checkpoint twice: to verify it, and then to put its tuples. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "store/compute/checkpoint.h"

typedef struct restoring {
    weir_pool_t *pool;
    const char *path;
    int fd;
    uint64_t at, added;
    checkpoint_entry_t entry;
    char tag[WEIR_KEY_MAX + 1];
    weir_buffer_t data;

    /* The queue that the last tuple went to, and the labels that it had. */
    int seat;
    row_text_t row;
    ARRAY_OF(tuple_label_t) present;
} restoring_t;

static weir_status_t read_checked(restoring_t *restoring, void *data, size_t size,
                                  uint64_t checksum)
{
    TRY(io_read_at(restoring->fd, data, size, restoring->at, restoring->path));
    restoring->at += size;
    return kernel_checksum(data, size) == checksum
               ? WEIR_OK
               : fail(WEIR_CORRUPT, "'%s' is damaged before byte %" PRIu64, restoring->path,
                      restoring->at);
}

/* Of a record that ends with its own checksum. */
static weir_status_t read_record(restoring_t *restoring, void *record, size_t size)
{
    uint64_t checksum;
    size_t body = size - sizeof checksum;
    TRY(io_read_at(restoring->fd, &checksum, sizeof checksum, restoring->at + body,
                   restoring->path));
    TRY(read_checked(restoring, record, body, checksum));
    restoring->at += sizeof checksum;
    return WEIR_OK;
}

static weir_status_t read_head(restoring_t *restoring, checkpoint_head_t *head)
{
    restoring->at = 0;
    TRY(io_read_at(restoring->fd, head->magic, sizeof head->magic, 0, restoring->path));
    if (memcmp(head->magic, CHECKPOINT_MAGIC, sizeof head->magic) != 0)
        return fail(WEIR_CORRUPT, "'%s' is not a checkpoint of tuples", restoring->path);
    TRY(read_record(restoring, head, sizeof *head));
    if (head->version != CHECKPOINT_VERSION)
        return fail(WEIR_UNSUPPORTED, "'%s' has format %" PRIu64 ", which needs a later Weir",
                    restoring->path, head->version);
    return WEIR_OK;
}

static weir_status_t read_tuple(restoring_t *restoring)
{
    checkpoint_entry_t *entry = &restoring->entry;
    TRY(read_record(restoring, entry, sizeof *entry));
    if (entry->tag_size > WEIR_KEY_MAX ||
        entry->data_size > (uint64_t)lseek(restoring->fd, 0, SEEK_END))
        return fail(WEIR_CORRUPT, "'%s' is cut short", restoring->path);
    TRY(read_checked(restoring, restoring->tag, entry->tag_size, entry->tag_checksum));
    restoring->tag[entry->tag_size] = '\0';
    weir_buffer_clear(&restoring->data);
    void *data = weir_buffer_extend(&restoring->data, entry->data_size + 1);
    return data ? read_checked(restoring, data, entry->data_size, entry->data_checksum)
                : fail_memory();
}

static int compare_labels(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(tuple_label_t, flags));
}

/* A queue's tuples lie together in the file, so each queue is listed once. */
static weir_status_t survey_queue(restoring_t *restoring, int seat)
{
    row_text_t row;
    TRY(row_text_make(&row, "tuple", restoring->tag));
    if (seat == restoring->seat && strcmp(row.s, restoring->row.s) == 0)
        return WEIR_OK;
    weir_cells_t *columns;
    TRY(list_at(restoring->pool, ASK_LIST_COLUMNS, seat, row.s, "", &columns));
    restoring->seat = seat;
    restoring->row = row;
    size_t *count = &restoring->present.count;
    bool has_room = ARRAY_RESERVE(restoring->present, columns->count + 1);
    *count = 0;
    for (size_t i = 0; has_room && i < columns->count; i++)
        *count += tuple_label_of(columns->items[i].name, &restoring->present.items[*count]);
    weir_cells_free(columns);
    if (!has_room)
        return fail_memory();
    qsort(restoring->present.items, *count, sizeof(tuple_label_t), compare_labels);
    return WEIR_OK;
}

static weir_status_t put_if_missing(restoring_t *restoring)
{
    const checkpoint_entry_t *entry = &restoring->entry;
    TRY(survey_queue(restoring, (int)entry->seat));
    if (restoring->present.count > 0 &&
        bsearch(&entry->label, restoring->present.items, restoring->present.count,
                sizeof entry->label, compare_labels))
        return WEIR_OK;
    TRY(tuple_put(restoring->pool, (int)entry->seat, restoring->tag,
                  (weir_bytes_t){restoring->data.data, entry->data_size}, &entry->label));
    restoring->added++;
    return WEIR_OK;
}

static weir_status_t pass(restoring_t *restoring, bool puts)
{
    checkpoint_head_t head;
    TRY(read_head(restoring, &head));
    for (uint64_t i = 0; i < head.tuples; i++) {
        TRY(read_tuple(restoring));
        if (puts)
            TRY(put_if_missing(restoring));
    }
    return WEIR_OK;
}

weir_status_t weir_tuples_restore(weir_pool_t *pool, const char *path, uint64_t *count)
{
    if (!path)
        return fail(WEIR_INVALID, "the checkpoint's path is NULL");
    restoring_t restoring = {
        .pool = pool, .path = path, .fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    weir_status_t status =
        restoring.fd < 0 ? fail_errno("cannot open '%s'", path) : pass(&restoring, false);
    if (status == WEIR_OK)
        status = pass(&restoring, true);
    if (restoring.fd >= 0)
        close(restoring.fd);
    weir_buffer_free(&restoring.data);
    free(restoring.present.items);
    if (count)
        *count = restoring.added;
    return status;
}
