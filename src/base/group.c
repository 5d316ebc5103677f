#include "base/group.h"

#include <limits.h>
#include <math.h>
#include <sched.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/status.h"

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

weir_status_t group_send(const group_t *group, int to, const void *data, size_t size)
{
    for (size_t done = 0; done < size; done += LARGEST_COLLECTIVE)
        TRY(COLLECTIVE(group, send, to, (const char *)data + done,
                       MIN(size - done, LARGEST_COLLECTIVE)));
    return WEIR_OK;
}

weir_status_t group_receive(const group_t *group, int from, void *data, size_t size)
{
    for (size_t done = 0; done < size; done += LARGEST_COLLECTIVE)
        TRY(COLLECTIVE(group, receive, from, (char *)data + done,
                       MIN(size - done, LARGEST_COLLECTIVE)));
    return WEIR_OK;
}

/* Gives every rank the failure that rank 0 holds. */
static weir_status_t raise_everywhere(const group_t *group, failure_t *failure)
{
    TRY(group_broadcast(group, failure, sizeof *failure));
    return failure_raise(failure);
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
    if (group->rank == rank)
        TRY(group_send(group, 0, &failure, sizeof failure));
    if (group->rank == 0)
        TRY(group_receive(group, rank, &failure, sizeof failure));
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

void weir_backoff(uint64_t attempt)
{
    enum { YIELDS = 200 };
    if (attempt < YIELDS)
        sched_yield();
    else
        clock_sleep(fmin((double)(attempt - YIELDS + 1) * 5e-6, 1e-3));
}
