#include "base/group.h"

#include <limits.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/status.h"
#include "base/text.h"

/* MPI counts bytes in an int. */
#define LARGEST_COLLECTIVE ((uint64_t)INT_MAX)

/* Calls a function of the group's table. */
#define COLLECTIVE(group, function, ...)                                                           \
    (group)->private_copy.collectives->function((group)->private_copy.handle, __VA_ARGS__)

weir_status_t group_open(group_t *group, weir_group_t callers)
{
    *group = (group_t){.ranks = 1};
    if (!callers.collectives)
        return WEIR_OK;
    if (callers.collectives->size < sizeof(weir_collectives_t))
        return fail(WEIR_INVALID, "the group's table of collectives has no valid size");
    TRY(callers.collectives->duplicate(callers.handle, &group->private_copy.handle, &group->rank,
                                       &group->ranks));
    group->private_copy.collectives = callers.collectives;
    return WEIR_OK;
}

void group_close(group_t *group)
{
    if (group->private_copy.collectives)
        group->private_copy.collectives->release(group->private_copy.handle);
    group->private_copy.collectives = NULL;
}

weir_status_t group_minimum(const group_t *group, int64_t *value)
{
    return group->ranks == 1 ? WEIR_OK : COLLECTIVE(group, minimum, value);
}

weir_status_t group_broadcast(const group_t *group, void *data, size_t size)
{
    for (size_t done = 0; group->ranks > 1 && done < size; done += LARGEST_COLLECTIVE)
        TRY(COLLECTIVE(group, broadcast, (char *)data + done,
                       MIN(size - done, LARGEST_COLLECTIVE)));
    return WEIR_OK;
}

/* Gives every rank the failure that rank 0 holds. */
static weir_status_t raise_everywhere(const group_t *group, failure_t *failure)
{
    TRY(group_broadcast(group, failure, sizeof *failure));
    return failure_raise(failure);
}

/* Moves the failure of rank `from` to rank 0. Without memory for that, only the text is lost. */
static weir_status_t fetch_failure(const group_t *group, int from, failure_t *failure)
{
    uint64_t *sizes = group->rank == 0 ? calloc((size_t)group->ranks, sizeof *sizes) : NULL;
    int64_t ready = group->rank != 0 || sizes;
    weir_status_t status = COLLECTIVE(group, minimum, &ready);
    if (status == WEIR_OK && ready) {
        failure_t mine = *failure;
        if (sizes)
            sizes[from] = sizeof mine;
        status = COLLECTIVE(group, gather, &mine, group->rank == from ? sizeof mine : 0, sizes,
                            sizes ? failure : NULL);
    }
    free(sizes);
    return status;
}

weir_status_t group_agree(const group_t *group, weir_status_t status)
{
    enum { STATUS_BITS = 8 };
    if (group->ranks == 1)
        return status;
    failure_t failure = {0};
    failure_keep(&failure, status);
    int64_t first = status == WEIR_OK ? INT64_MAX : (int64_t)group->rank << STATUS_BITS | status;
    TRY(COLLECTIVE(group, minimum, &first));
    if (first == INT64_MAX)
        return WEIR_OK;

    int rank = (int)(first >> STATUS_BITS);
    failure.status = (weir_status_t)(first & ((1 << STATUS_BITS) - 1));
    if (rank == 0)
        return raise_everywhere(group, &failure);
    TRY(fetch_failure(group, rank, &failure));
    return status_context(raise_everywhere(group, &failure), "rank %d", rank);
}

weir_status_t group_share(const group_t *group, weir_status_t status, weir_buffer_t *buffer)
{
    if (group->rank == 0 && status == WEIR_OK)
        status = weir_buffer_status(buffer);
    if (group->ranks == 1)
        return status;
    failure_t failure = {0};
    failure_keep(&failure, status);
    uint64_t size = status == WEIR_OK ? buffer->size : UINT64_MAX;
    TRY(group_broadcast(group, &size, sizeof size));
    if (size == UINT64_MAX)
        return raise_everywhere(group, &failure);

    if (group->rank != 0) {
        weir_buffer_clear(buffer);
        weir_buffer_extend(buffer, size);
    }
    TRY(group_agree(group, weir_buffer_status(buffer)));
    return group_broadcast(group, buffer->data, size);
}

static weir_status_t prepare_tables(const group_t *group, gathered_t *gathered)
{
    if (group->rank != 0)
        return WEIR_OK;
    size_t ranks = (size_t)group->ranks;
    if (!gathered->parts)
        gathered->parts = calloc(ranks, sizeof *gathered->parts);
    /* The sizes received, then the sizes of those sizes. */
    if (!gathered->sizes)
        gathered->sizes = calloc(2 * ranks, sizeof *gathered->sizes);
    if (!gathered->parts || !gathered->sizes)
        return fail_memory();
    for (size_t rank = 0; rank < ranks; rank++)
        gathered->sizes[ranks + rank] = sizeof(uint64_t);
    return WEIR_OK;
}

static weir_status_t prepare_storage(const group_t *group, gathered_t *gathered)
{
    if (group->rank != 0)
        return WEIR_OK;
    uint64_t total = 0;
    for (int rank = 0; rank < group->ranks; rank++)
        total += gathered->sizes[rank];
    if (total > LARGEST_COLLECTIVE)
        return fail(WEIR_FULL, "rank 0 would have to gather %s from the ranks; the limit is 2 GiB",
                    size_text(total).s);
    weir_buffer_clear(&gathered->storage);
    const char *next = weir_buffer_extend(&gathered->storage, total);
    for (int rank = 0; next && rank < group->ranks; next += gathered->sizes[rank++])
        gathered->parts[rank] = (weir_bytes_t){next, gathered->sizes[rank]};
    return weir_buffer_status(&gathered->storage);
}

weir_status_t group_gather(const group_t *group, weir_bytes_t mine, gathered_t *gathered)
{
    if (!gathered->is_prepared)
        TRY(group_agree(group, prepare_tables(group, gathered)));
    gathered->is_prepared = true;
    if (group->ranks == 1) {
        gathered->parts[0] = mine;
        return WEIR_OK;
    }
    uint64_t size = mine.size;
    uint64_t *sizes = gathered->sizes; /* NULL but on rank 0 */
    TRY(COLLECTIVE(group, gather, &size, sizeof size, sizes ? sizes + group->ranks : NULL, sizes));
    TRY(group_agree(group, prepare_storage(group, gathered)));
    return COLLECTIVE(group, gather, mine.data, mine.size, sizes, gathered->storage.data);
}

void gathered_free(gathered_t *gathered)
{
    free(gathered->parts);
    free(gathered->sizes);
    weir_buffer_free(&gathered->storage);
    *gathered = (gathered_t){0};
}
