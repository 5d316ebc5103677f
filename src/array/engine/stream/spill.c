#include "array/engine/stream/spill.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

weir_status_t spill_open(spill_t *spill)
{
    char *path;
    if (spill->is_open)
        return WEIR_OK;
    if (asprintf(&path, "%s/.weir-spill-XXXXXX", spill->folder) < 0)
        return fail_memory();
    spill->fd = mkostemp(path, O_CLOEXEC);
    spill->is_open = spill->fd >= 0;
    weir_status_t status =
        spill->is_open ? WEIR_OK : fail_errno("cannot make a spill file in '%s'", spill->folder);
    if (spill->is_open)
        unlink(path);
    free(path);
    return status;
}

weir_status_t spill_append(spill_t *spill, const void *data, uint64_t size, uint64_t padded,
                           uint64_t *at)
{
    static const char zeros[64];
    TRY(spill_open(spill));
    weir_status_t status = io_write_at(spill->fd, data, size, spill->end, spill->folder);
    if (status == WEIR_OK)
        status = io_write_at(spill->fd, zeros, padded - size, spill->end + size, spill->folder);
    TRY(status_context(status, "cannot spill"));
    *at = spill->end;
    spill->end += padded;
    spill->live += padded;
    return WEIR_OK;
}

/* Where holes cannot be punched, the space comes back once the readers have caught up. */
void spill_give_back(spill_t *spill, uint64_t at, uint64_t size)
{
    spill->live -= size;
    if (spill->is_abandoned)
        return;
    if (spill->live == 0 && ftruncate(spill->fd, 0) == 0)
        spill->end = 0;
    else
        (void)fallocate(spill->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)at,
                        (off_t)size);
}

void spill_close(spill_t *spill)
{
    if (spill->is_open)
        close(spill->fd);
    *spill = (spill_t){.folder = spill->folder};
}
