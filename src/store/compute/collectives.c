/* Collectives on binomial trees, and the table that lets writers and readers use them. */
#include "store/compute/group.h"

weir_status_t context_create(team_t *team, context_t **context)
{
    *context = calloc(1, sizeof **context + (size_t)team->ranks * sizeof *(*context)->counts);
    if (!*context)
        return fail_memory();
    (*context)->team = team;
    (*context)->number = team->contexts++;
    return WEIR_OK;
}

/* A tree has its root at place 0. The children of a place are at each power of two below its span.
 */
static int place_of(const team_t *team, int root)
{
    return (team->rank - root + team->ranks) % team->ranks;
}

static int rank_at(const team_t *team, int root, int place)
{
    return (place + root) % team->ranks;
}

/* How many places its subtree has. */
static int span_of(const team_t *team, int place)
{
    return place == 0 ? team->ranks : MIN(place & -place, team->ranks - place);
}

weir_status_t tree_pass_down(context_t *context, int root, const void *data, size_t size)
{
    const team_t *team = context->team;
    int place = place_of(team, root), step = 1;
    while (step < span_of(team, place))
        step *= 2;
    while ((step /= 2) > 0)
        TRY(mail_send(context, rank_at(team, root, place + step), data, size));
    return WEIR_OK;
}

static weir_status_t broadcast(context_t *context, int root, void *data, size_t size)
{
    int place = place_of(context->team, root);
    if (place > 0)
        TRY(mail_receive(context, rank_at(context->team, root, tree_parent(place)), data, size));
    return tree_pass_down(context, root, data, size);
}

/* `held` starts with this rank's share, and has room for its subtree's. */
static weir_status_t pass_up(context_t *context, int root, char *held, size_t size)
{
    const team_t *team = context->team;
    int place = place_of(team, root);
    for (int step = 1; step < span_of(team, place); step *= 2)
        TRY(mail_receive(context, rank_at(team, root, place + step), held + (size_t)step * size,
                         (size_t)span_of(team, place + step) * size));
    return place == 0 ? WEIR_OK
                      : mail_send(context, rank_at(team, root, tree_parent(place)), held,
                                  (size_t)span_of(team, place) * size);
}

static weir_status_t reduce_up(context_t *context, weir_reduction_t reduction, weir_type_t type,
                               void *values, size_t count, void *theirs)
{
    const team_t *team = context->team;
    size_t size = count * weir_type_size(type);
    for (int step = 1; step < span_of(team, team->rank); step *= 2) {
        TRY(mail_receive(context, team->rank + step, theirs, size));
        combine(reduction, type, values, theirs, count);
    }
    return team->rank == 0 ? WEIR_OK : mail_send(context, tree_parent(team->rank), values, size);
}

static weir_status_t allreduce(context_t *context, weir_reduction_t reduction, weir_type_t type,
                               void *values, size_t count)
{
    void *theirs = calloc(count + 1, weir_type_size(type));
    if (!theirs)
        return fail_memory();
    weir_status_t status = reduce_up(context, reduction, type, values, count, theirs);
    free(theirs);
    TRY(status);
    return broadcast(context, 0, values, count * weir_type_size(type));
}

/* ---- The table ---- */

static context_t *context_at(uint64_t handle)
{
    return (context_t *)(uintptr_t)handle;
}

static weir_status_t table_duplicate(uint64_t handle, uint64_t *copy, int *rank, int *ranks)
{
    team_t *team = context_at(handle)->team;
    context_t *context;
    TRY(context_create(team, &context));
    *copy = (uintptr_t)context;
    *rank = team->rank;
    *ranks = team->ranks;
    return WEIR_OK;
}

static void table_release(uint64_t copy)
{
    free(context_at(copy));
}

static weir_status_t table_broadcast(uint64_t copy, void *data, size_t bytes)
{
    return broadcast(context_at(copy), 0, data, bytes);
}

static weir_status_t table_minimum(uint64_t copy, int64_t *value)
{
    return allreduce(context_at(copy), WEIR_MIN, WEIR_I64, value, 1);
}

static weir_status_t table_send(uint64_t copy, int to, const void *data, size_t bytes)
{
    return mail_send(context_at(copy), to, data, bytes);
}

static weir_status_t table_receive(uint64_t copy, int from, void *data, size_t bytes)
{
    return mail_receive(context_at(copy), from, data, bytes);
}

const weir_collectives_t pool_collectives = {sizeof(weir_collectives_t),
                                             table_duplicate,
                                             table_release,
                                             table_broadcast,
                                             table_minimum,
                                             table_send,
                                             table_receive};

/* ---- The calls ---- */

static weir_status_t check_call(weir_group_t group, int root, const void *data, size_t size)
{
    if (group.collectives != &pool_collectives)
        return fail(WEIR_INVALID, "the group is not from weir_group_join()");
    int ranks = context_at(group.handle)->team->ranks;
    if (root < 0 || root >= ranks)
        return fail(WEIR_INVALID, "the root is %d, but the group has %d ranks", root, ranks);
    return data || size == 0 ? WEIR_OK : fail(WEIR_INVALID, "the data is NULL");
}

weir_status_t weir_barrier(weir_group_t group)
{
    return weir_allreduce(group, WEIR_SUM, WEIR_U8, NULL, 0);
}

weir_status_t weir_broadcast(weir_group_t group, int root, void *data, size_t size)
{
    TRY(check_call(group, root, data, size));
    return broadcast(context_at(group.handle), root, data, size);
}

weir_status_t weir_gather(weir_group_t group, int root, const void *mine, size_t size, void *all)
{
    TRY(check_call(group, root, mine, size));
    context_t *context = context_at(group.handle);
    const team_t *team = context->team;
    if (team->rank == root)
        TRY(check_call(group, root, all, size));
    char *held = calloc((size_t)span_of(team, place_of(team, root)), MAX(size, 1));
    if (!held)
        return fail_memory();
    append_bytes(held, (weir_bytes_t){mine, size});
    weir_status_t status = pass_up(context, root, held, size);
    for (int place = 0; status == WEIR_OK && team->rank == root && size && place < team->ranks;
         place++)
        memcpy((char *)all + (size_t)rank_at(team, root, place) * size, held + (size_t)place * size,
               size);
    free(held);
    return status;
}

weir_status_t weir_allreduce(weir_group_t group, weir_reduction_t reduction, weir_type_t type,
                             void *values, size_t count)
{
    TRY(check_call(group, 0, values, count));
    TRY(combine_check(reduction, type));
    return allreduce(context_at(group.handle), reduction, type, values, count);
}
