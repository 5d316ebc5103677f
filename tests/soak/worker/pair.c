#include <sys/socket.h>

#include "worker.h"

static int link_to_other = -1, own_rank;

static weir_status_t check(ssize_t moved, size_t bytes)
{
    return moved == (ssize_t)bytes ? WEIR_OK : weir_fail(WEIR_PEER_LOST, "the other rank is gone");
}

static weir_status_t pair_send(uint64_t copy, int to, const void *data, size_t bytes)
{
    (void)copy, (void)to;
    return check(send(link_to_other, data, bytes, MSG_NOSIGNAL), bytes);
}

static weir_status_t pair_receive(uint64_t copy, int from, void *data, size_t bytes)
{
    (void)copy, (void)from;
    return check(recv(link_to_other, data, bytes, MSG_WAITALL), bytes);
}

static weir_status_t pair_broadcast(uint64_t copy, void *data, size_t bytes)
{
    return own_rank ? pair_receive(copy, 0, data, bytes) : pair_send(copy, 1, data, bytes);
}

static weir_status_t pair_minimum(uint64_t copy, int64_t *value)
{
    int64_t theirs = INT64_MAX;
    weir_status_t status = pair_send(copy, !own_rank, value, sizeof *value);
    if (status == WEIR_OK)
        status = pair_receive(copy, !own_rank, &theirs, sizeof theirs);
    *value = theirs < *value ? theirs : *value;
    return status;
}

static weir_status_t pair_duplicate(uint64_t handle, uint64_t *copy, int *rank, int *ranks)
{
    *copy = handle;
    *rank = own_rank;
    *ranks = 2;
    return WEIR_OK;
}

static void pair_release(uint64_t copy)
{
    (void)copy;
}

weir_group_t pair_group(int *rank, int *ranks)
{
    static const weir_collectives_t collectives = {
        sizeof collectives, pair_duplicate, pair_release, pair_broadcast,
        pair_minimum,       pair_send,      pair_receive,
    };
    char *pair = getenv("SOAK_PAIR");
    if (pair) {
        link_to_other = (int)strtol(pair, &pair, 10);
        own_rank = (int)strtol(pair, NULL, 10);
    }
    *rank = own_rank;
    *ranks = pair ? 2 : 1;
    return (weir_group_t){pair ? &collectives : NULL, 0};
}

bool pair_any(bool says)
{
    int64_t value = !says;
    return link_to_other < 0 ? says : pair_minimum(0, &value) != WEIR_OK || !value;
}
