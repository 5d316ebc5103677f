/* The flat layout: an object a key, which holds the label and then the value. */
#include "ceph.h"

static weir_status_t flat_ask(inquiry_t *inquiry, change_t *const *changes, size_t count)
{
    (void)changes, (void)count;
    inquiry->unread = true;
    rados_read_op_read(inquiry->operation, 0, sizeof inquiry->head, inquiry->head,
                       &inquiry->head_size, NULL);
    return WEIR_OK;
}

static bool flat_next_label(inquiry_t *inquiry, weir_bytes_t *label)
{
    bool unread = inquiry->unread && inquiry->head_size > 0; /* a mark makes an empty object */
    inquiry->unread = false;
    *label = (weir_bytes_t){inquiry->head, inquiry->head_size};
    return unread;
}

static void flat_write(rados_write_op_t operation, change_t *const *changes, size_t count)
{
    (void)count;
    if (changes[0]->label_size)
        rados_write_op_write_full(operation, changes[0]->bytes, changes[0]->size);
    else
        rados_write_op_remove(operation);
}

static int flat_read(rados_ioctx_t io, const change_t *key, size_t label_size, void *data,
                     size_t size)
{
    return rados_read(io, key->object.s, data, size, label_size);
}

const layout_t flat_layout = {
    .name = "flat",
    .inline_max = 4 << 20,
    .ask = flat_ask,
    .next_label = flat_next_label,
    .write = flat_write,
    .read = flat_read,
};
