/* What a handle can tell of its pool's members. */
#include <stdio.h>

#include "store/client/pool.h"

weir_status_t weir_locate(weir_pool_t *pool, weir_key_t key, int *seats, size_t capacity,
                          size_t *count)
{
    *count = 0;
    TRY(key_check(key));
    HOLDING(pool->endpoint);
    uint16_t shard;
    TRY(pool_shard(pool, &(order_t){.type = ASK_GET, .key = key}, &shard));
    uint16_t holders[WEIR_SEATS];
    bool orphaned;
    if (!pool->deserted)
        *count = layout_holders(&pool->layout, shard, holders, &orphaned);
    for (size_t i = 0; i < MIN(*count, capacity); i++)
        seats[i] = pool->layout.members[holders[i]].seat;
    return *count > 0 ? WEIR_OK : fail(WEIR_PEER_LOST, "%s has no member", pool_text(pool).s);
}

static bool is_present(const weir_pool_t *pool, const placed_t *member)
{
    return !member->dead && (!pool->path || roster_find(pool->entry, member->id));
}

static bool is_moving(const weir_pool_t *pool)
{
    for (size_t i = 0; i < pool->layout.count; i++)
        if (!pool->layout.members[i].dead && !is_present(pool, &pool->layout.members[i]))
            return !pool->deserted;
    return layout_is_moving(&pool->layout);
}

static size_t count_staying(const weir_pool_t *pool)
{
    size_t count = 0;
    for (size_t i = 0; i < pool->layout.count; i++)
        count += pool->layout.members[i].wanted && is_present(pool, &pool->layout.members[i]);
    return count;
}

typedef struct wish {
    const weir_pool_t *pool;
    size_t members;
} wish_t;

static bool is_met(void *context)
{
    const wish_t *wish = context;
    return count_staying(wish->pool) >= wish->members && !is_moving(wish->pool);
}

weir_status_t weir_pool_wait(weir_pool_t *pool, size_t members, double timeout)
{
    /* What the handle knows may be behind; between two hosts, the directory is waited for. */
    double deadline = clock_deadline(timeout);
    if (pool->path && pool_refresh(pool) != WEIR_OK) {
        TRY(weir_dir_wait(pool->dir, pool->path, members, clock_left(deadline), NULL));
        TRY(pool_refresh(pool));
    }
    HOLDING(pool->endpoint);
    weir_status_t status =
        weir_endpoint_wait(pool->endpoint, is_met, &(wish_t){pool, members}, clock_left(deadline));
    if (status != WEIR_TIMEOUT)
        return status;
    return count_staying(pool) < members
               ? fail(status, "%s has %zu of the %zu members awaited", pool_text(pool).s,
                      count_staying(pool), members)
               : fail(status, "%s is still moving its rows", pool_text(pool).s);
}

static int by_seat(const void *a, const void *b)
{
    const weir_member_t *first = a;
    const weir_member_t *second = b;
    return first->seat != second->seat ? first->seat - second->seat
                                       : second->leaving - first->leaving;
}

static weir_request_t *ask(weir_pool_t *pool, const placed_t *placed, weir_member_t *member)
{
    layout_describe(placed, member);
    const weir_dir_member_t *listed = roster_find(pool->entry, placed->id);
    applicant_t applicant;
    if (listed && roster_decode(listed, &applicant))
        snprintf(member->name, sizeof member->name, "%s", applicant.name);
    order_t order = {.type = ASK_STATUS,
                     .by_seat = true,
                     .target = pool->path ? link_get(pool, placed->id, NULL) : pool->own,
                     .buffer = member,
                     .capacity = sizeof *member};
    weir_request_t *request = NULL;
    if (order.target)
        op_start(pool, &order, NULL, &request);
    return request;
}

static weir_status_t survey(weir_pool_t *pool, double wait, weir_pool_status_t **made)
{
    size_t most = pool->layout.count;
    weir_pool_status_t *status = calloc(1, sizeof *status + most * sizeof(weir_member_t));
    weir_request_t **requests = calloc(most + 1, sizeof *requests);
    if (!status || !requests) {
        free(status);
        free((void *)requests);
        return fail_memory();
    }
    weir_member_t *members = (weir_member_t *)(status + 1);
    size_t count = 0;
    for (size_t i = 0; i < most; i++) {
        if (is_present(pool, &pool->layout.members[i])) {
            requests[count] = ask(pool, &pool->layout.members[i], &members[count]);
            count++;
        }
    }
    *status = (weir_pool_status_t){pool->layout.epoch, pool->layout.replicas, is_moving(pool),
                                   count, members};
    weir_request_wait_all(requests, count, wait);
    for (size_t i = 0; i < count; i++) {
        weir_request_free(requests[i]);
        members[i].name[sizeof members[i].name - 1] = '\0';
    }
    free((void *)requests);
    qsort(members, count, sizeof *members, by_seat);
    *made = status;
    return WEIR_OK;
}

weir_status_t weir_pool_status(weir_pool_t *pool, double wait, weir_pool_status_t **status)
{
    *status = NULL;
    double deadline = clock_deadline(wait);
    HOLDING(pool->endpoint);
    for (;;) {
        TRY(survey(pool, clock_left(deadline), status));
        if ((*status)->epoch == pool->layout.epoch || clock_left(deadline) == 0)
            return WEIR_OK;
        free(*status);
        *status = NULL;
    }
}
