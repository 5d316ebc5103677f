/* Messages between the ranks of a group. Each is a column of its receiver's mailbox. */
#include <inttypes.h>
#include <stdio.h>

#include "store/compute/group.h"

enum { MESSAGE = 'm', BROKEN = '!', PART_BYTES = 16 << 20 };

typedef struct receiving {
    uint64_t sender; /* or 0, if it is not known */
    uint64_t size;
} receiving_t;

/* The sender's end counts only if its message is not there, since it may have sent and closed. */
static weir_status_t deliver(weir_operation_t *operation, void *context)
{
    (void)context;
    receiving_t receiving;
    weir_bytes_t value;
    TRY(operation_arguments(operation, &receiving, sizeof receiving));
    weir_status_t status = weir_row_get(operation, operation->key.column, &value);
    if (status == WEIR_NOT_FOUND) {
        if (row_first_of(operation, BROKEN, &value))
            return fail(WEIR_CANCELLED, "another rank has failed");
        if (receiving.sender && !weir_operation_alive(operation, receiving.sender))
            return fail(WEIR_PEER_LOST, "it has gone");
        return operation_await(operation, true, "no message has come");
    }
    TRY(status);
    if (value.size != receiving.size)
        return fail(WEIR_INVALID, "it sent %zu bytes where %" PRIu64 " were expected", value.size,
                    receiving.size);
    TRY(operation_append(operation, value.data, value.size));
    return weir_row_drop(operation, operation->key.column);
}

const weir_operator_t mail_operators[] = {{"weir.group.receive", deliver, NULL}, {0}};

typedef struct mailbox {
    char s[32];
} mailbox_t;

static mailbox_t mailbox_of(const team_t *team, int rank)
{
    mailbox_t mailbox;
    snprintf(mailbox.s, sizeof mailbox.s, "mail:%016" PRIx64, team->mates[rank].mailbox);
    return mailbox;
}

static weir_status_t change(const team_t *team, ask_type_t type, int rank, weir_bytes_t column,
                            weir_bytes_t body)
{
    mailbox_t row = mailbox_of(team, rank);
    return pool_call(team->pool, &(order_t){.type = type,
                                            .by_seat = true,
                                            .seat = WEIR_ANY_SEAT,
                                            .key = {{row.s, strlen(row.s)}, column},
                                            .body = body});
}

/* Whoever fails first tells all the others, since any of them may be waiting for it. */
static weir_status_t conclude(team_t *team, weir_status_t status, int other)
{
    if (status == WEIR_OK)
        return WEIR_OK;
    bool was_told = status == WEIR_CANCELLED;
    failure_keep(&team->broken, was_told
                                    ? fail(WEIR_PEER_LOST, "another rank of the group has failed")
                                    : status_context(status, "rank %d of the group", other));
    for (int rank = 0; !was_told && rank < team->ranks; rank++) {
        if (rank != team->rank && change(team, ASK_PUT, rank, (weir_bytes_t){&(char){BROKEN}, 1},
                                         (weir_bytes_t){0}) != WEIR_OK)
            break;
    }
    return failure_raise(&team->broken);
}

weir_status_t mail_send(context_t *context, int to, const void *data, size_t size)
{
    team_t *team = context->team;
    TRY(failure_raise(&team->broken));
    size_t done = 0;
    do {
        column_t column =
            COLUMN(MESSAGE, context->number, (uint64_t)team->rank, context->counts[to].sent);
        weir_bytes_t part = {size ? (const char *)data + done : NULL, MIN(size - done, PART_BYTES)};
        TRY(conclude(team, change(team, ASK_PUT, to, column_name(&column), part), to));
        context->counts[to].sent++;
    } while ((done += PART_BYTES) < size);
    return WEIR_OK;
}

static weir_status_t receive_part(context_t *context, int from, void *data, size_t size,
                                  double wait)
{
    const team_t *team = context->team;
    mailbox_t row = mailbox_of(team, team->rank);
    column_t column =
        COLUMN(MESSAGE, context->number, (uint64_t)from, context->counts[from].received);
    receiving_t receiving = {team->mates[from].client, size};
    weir_value_t *reply;
    TRY(operate_at(team->pool, WEIR_ANY_SEAT, "weir.group.receive",
                   (weir_key_t){{row.s, strlen(row.s)}, column_name(&column)},
                   (weir_bytes_t){&receiving, sizeof receiving}, wait, &reply));
    if (size > 0)
        TRY(reply_take_trailer(&reply, data, size));
    weir_value_release(reply);
    context->counts[from].received++;
    return WEIR_OK;
}

weir_status_t mail_receive(context_t *context, int from, void *data, size_t size)
{
    TRY(failure_raise(&context->team->broken));
    size_t done = 0;
    do
        TRY(conclude(context->team,
                     receive_part(context, from, size ? (char *)data + done : NULL,
                                  MIN(size - done, PART_BYTES), WEIR_FOREVER),
                     from));
    while ((done += PART_BYTES) < size);
    return WEIR_OK;
}

weir_status_t mail_receive_first(context_t *context, int from, void *data, size_t size, double wait)
{
    return receive_part(context, from, data, size, wait);
}

void mail_close(const team_t *team)
{
    (void)change(team, ASK_DROP_ROW, team->rank, (weir_bytes_t){0}, (weir_bytes_t){0});
}
