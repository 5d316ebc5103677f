/* Forming a group. Each rank signs in at the row "group:NAME". Rank 0 takes the list once it is
 * complete, and sends it down a tree. */
#include <inttypes.h>
#include <stdio.h>

#include "store/compute/group.h"

enum { SIGNED = 'r', MOST_RANKS = 1 << 16 };

typedef struct signature {
    mate_t mate;
    uint64_t ranks;
} signature_t;

static weir_status_t read_signature(weir_operation_t *operation, weir_bytes_t column,
                                    signature_t *signature)
{
    weir_bytes_t value;
    TRY(weir_row_get(operation, column, &value));
    if (value.size != sizeof *signature)
        return fail(WEIR_CORRUPT, "the row holds something else; drop it, or choose another name");
    memcpy(signature, value.data, sizeof *signature);
    return WEIR_OK;
}

/* Drops what the ranks of a killed run have left. */
static weir_status_t check_signatures(weir_operation_t *operation, uint64_t ranks)
{
    weir_bytes_t column = {0};
    for (bool more = weir_row_first(operation, column, &column, NULL); more;
         more = weir_row_next(operation, &column, NULL)) {
        signature_t signature;
        TRY(read_signature(operation, column, &signature));
        if (!weir_operation_alive(operation, signature.mate.client))
            TRY(weir_row_drop(operation, column));
        else if (signature.ranks != ranks)
            return fail(WEIR_INVALID, "rank %" PRIu64 " expects %" PRIu64 " ranks, not %" PRIu64,
                        column_number(column, 0), signature.ranks, ranks);
    }
    return WEIR_OK;
}

static weir_status_t muster(weir_operation_t *operation, void *context)
{
    (void)context;
    uint64_t ranks;
    TRY(operation_arguments(operation, &ranks, sizeof ranks));
    if (weir_row_count(operation) >= ranks || operation->expired)
        TRY(check_signatures(operation, ranks));
    if (weir_row_count(operation) < ranks) {
        char lack[64];
        snprintf(lack, sizeof lack, "%" PRIu64 " of %" PRIu64 " ranks have come",
                 weir_row_count(operation), ranks);
        return operation_await(operation, true, lack);
    }
    for (weir_bytes_t column; row_first_of(operation, SIGNED, &column);) {
        signature_t signature;
        TRY(read_signature(operation, column, &signature));
        TRY(operation_append(operation, &signature.mate, sizeof signature.mate));
        TRY(weir_row_drop(operation, column));
    }
    return WEIR_OK;
}

/* The column is dropped only if it is still the caller's. Gives WEIR_NOT_FOUND if it is too late.
 */
static weir_status_t withdraw(weir_operation_t *operation, void *context)
{
    (void)context;
    signature_t signature;
    TRY(read_signature(operation, operation->key.column, &signature));
    return signature.mate.client == operation->client
               ? weir_row_drop(operation, operation->key.column)
               : fail(WEIR_BUSY, "another process has joined with the same rank");
}

const weir_operator_t join_operators[] = {
    {"weir.group.muster", muster, NULL}, {"weir.group.withdraw", withdraw, NULL}, {0}};

/* A member that a handle has yet to reach would take it for dead. */
static weir_status_t meet_every_member(weir_pool_t *pool)
{
    weir_pool_status_t *status;
    weir_endpoint_lock(pool->endpoint);
    links_attach(pool);
    weir_endpoint_unlock(pool->endpoint);
    TRY(weir_pool_status(pool, pool->options.timeout, &status));
    free(status);
    return WEIR_OK;
}

static weir_status_t take_list(team_t *team, weir_key_t row, double wait)
{
    uint64_t ranks = (uint64_t)team->ranks;
    weir_value_t *list;
    TRY(operate_at(team->pool, WEIR_ANY_SEAT, "weir.group.muster", row,
                   (weir_bytes_t){&ranks, sizeof ranks}, wait, &list));
    TRY(reply_take_trailer(&list, team->mates, ranks * sizeof *team->mates));
    weir_value_release(list);
    return WEIR_OK;
}

static weir_status_t await_list(context_t *context, weir_key_t row, double wait)
{
    team_t *team = context->team;
    if (team->rank == 0)
        return take_list(team, row, wait);
    weir_status_t status = mail_receive_first(context, tree_parent(team->rank), team->mates,
                                              (size_t)team->ranks * sizeof *team->mates, wait);
    return status == WEIR_TIMEOUT ? fail(status, "not all %d ranks have come", team->ranks)
                                  : status;
}

static weir_status_t form(context_t *context, const char *row, double wait)
{
    team_t *team = context->team;
    weir_pool_t *pool = team->pool;
    signature_t signature = {{pool->client, 0}, (uint64_t)team->ranks};
    column_t column = COLUMN(SIGNED, (uint64_t)team->rank);
    weir_key_t key = {{row, strlen(row)}, column_name(&column)};
    TRY(random_identity(&signature.mate.mailbox));
    team->mates[team->rank] = signature.mate;
    TRY(meet_every_member(pool));
    TRY(pool_call(pool, &(order_t){.type = ASK_PUT,
                                   .by_seat = true,
                                   .seat = WEIR_ANY_SEAT,
                                   .key = key,
                                   .body = {&signature, sizeof signature}}));
    failure_t failure = {0};
    if (failure_keep(&failure, await_list(context, weir_key(row, NULL), wait)) != WEIR_OK) {
        weir_status_t status =
            operate_at(pool, WEIR_ANY_SEAT, "weir.group.withdraw", key, (weir_bytes_t){0}, 0, NULL);
        /* If rank 0 has taken the list, it is on its way, and the others count on this rank. */
        if (status != WEIR_NOT_FOUND || team->rank == 0 || failure.status != WEIR_TIMEOUT)
            return status == WEIR_BUSY ? status : failure_raise(&failure);
        TRY(await_list(context, key, pool->options.timeout));
    }
    return tree_pass_down(context, 0, team->mates, (size_t)team->ranks * sizeof *team->mates);
}

weir_status_t weir_group_join(weir_group_t *group, weir_pool_t *pool, const char *name, int rank,
                              int ranks, double wait)
{
    row_text_t row;
    *group = (weir_group_t){0};
    TRY(row_text_make(&row, "group", name));
    if (rank < 0 || rank >= ranks || ranks > MOST_RANKS)
        return fail(WEIR_INVALID, "there is no rank %d of %d; a group has at most %d", rank, ranks,
                    MOST_RANKS);
    team_t *team = calloc(1, sizeof *team + (size_t)ranks * sizeof(mate_t));
    if (!team)
        return fail_memory();
    *team = (team_t){.pool = pool, .rank = rank, .ranks = ranks, .mates = (mate_t *)(team + 1)};
    context_t *context = NULL;
    weir_status_t status = context_create(team, &context);
    if (status == WEIR_OK)
        status = form(context, row.s, wait);
    if (status == WEIR_OK) {
        *group = (weir_group_t){&pool_collectives, (uintptr_t)context};
        return WEIR_OK;
    }
    free(context);
    free(team);
    return status_context(status, "cannot join the group '%.100s'", name);
}

void weir_group_leave(weir_group_t group)
{
    if (group.collectives != &pool_collectives)
        return;
    context_t *context = (context_t *)(uintptr_t)group.handle;
    failure_t earlier = {0};
    failure_keep(&earlier, WEIR_IO);
    mail_close(context->team);
    failure_raise(&earlier);
    free(context->team);
    free(context);
}
