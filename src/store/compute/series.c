/* A series: numbered records with one writer at a time, which readers follow. The array layer's
 * pool engine keeps its steps in one. docs/arrays/staging.md gives the arguments and the replies.
 */
#include <inttypes.h>

#include "store/compute/compute.h"

enum { RECORD = 's' };

typedef struct state {
    uint64_t claimant; /* the client that may change it */
    uint64_t writer;   /* the one that last did, or 0 if none has */
    uint64_t run;      /* changes whenever records are replaced */
    uint64_t first, end;
    uint64_t closed;
} state_t;

static weir_status_t reply_with(weir_operation_t *operation, const state_t *state, uint64_t number)
{
    const uint64_t head[] = {state->run, state->first, state->end};
    TRY(operation_append(operation, head, sizeof head));
    if (number < state->first || number >= state->end)
        return WEIR_OK;
    column_t column = COLUMN(RECORD, number);
    weir_bytes_t record;
    TRY(weir_row_get(operation, column_name(&column), &record));
    return operation_append(operation, record.data, record.size);
}

static weir_status_t drop_records(weir_operation_t *operation, uint64_t from, uint64_t to)
{
    for (uint64_t number = from; number < to; number++) {
        column_t column = COLUMN(RECORD, number);
        TRY(weir_row_drop(operation, column_name(&column)));
    }
    return WEIR_OK;
}

static weir_status_t load_as_claimant(weir_operation_t *operation, state_t *state)
{
    TRY(row_load_state(operation, state, sizeof *state));
    if (state->claimant == operation->client)
        return WEIR_OK;
    return state->claimant || state->writer
               ? fail(WEIR_BUSY, "another writer took over while this one was out of touch")
               : fail(WEIR_NOT_FOUND, "its steps were dropped, or went with their server");
}

/* Makes the caller the writer, with the records from `end` on gone. */
static weir_status_t take_over(weir_operation_t *operation, state_t *state, uint64_t end)
{
    if (end < state->end || !state->writer)
        state->run = operation->client;
    TRY(drop_records(operation, MAX(end, state->first), state->end));
    state->first = MIN(state->first, end);
    state->end = end;
    state->writer = operation->client;
    state->closed = false;
    return WEIR_OK;
}

static bool has_other_claimant(weir_operation_t *operation, const state_t *state)
{
    return state->claimant && state->claimant != operation->client &&
           weir_operation_alive(operation, state->claimant);
}

static weir_status_t await_claim(weir_operation_t *operation)
{
    return operation->expired ? fail(WEIR_BUSY, "it already has a writer")
                              : weir_operation_park(operation, NULL);
}

static weir_status_t claim(weir_operation_t *operation, void *context)
{
    (void)context;
    struct {
        uint64_t appends, rewind;
    } asked;
    state_t state;
    TRY(operation_arguments(operation, &asked, sizeof asked));
    TRY(row_load_state(operation, &state, sizeof state));
    if (has_other_claimant(operation, &state))
        return await_claim(operation);
    uint64_t end = asked.rewind == WEIR_UNSET ? state.end : asked.rewind;
    if (end > state.end || (end > 0 && end <= state.first))
        return fail(WEIR_INVALID,
                    "rewind=%" PRIu64 ", but it has only the steps from %" PRIu64
                    " to before %" PRIu64,
                    end, state.first, state.end);
    state.claimant = operation->client;
    if (asked.appends && state.writer && end == state.end)
        TRY(take_over(operation, &state, end));
    TRY(row_store_state(operation, &state, sizeof state));
    return reply_with(operation, &state, state.end - 1);
}

/* The record comes after the arguments. A writer's first may replace those from its number on. */
static weir_status_t append(weir_operation_t *operation, void *context)
{
    (void)context;
    weir_cursor_t in = weir_cursor(operation->arguments.data, operation->arguments.size);
    uint64_t number = weir_cursor_u64(&in), keep = weir_cursor_u64(&in);
    state_t state;
    TRY(load_as_claimant(operation, &state));
    bool rewinds = state.writer != operation->client && number > state.first && number < state.end;
    if (in.failed || keep == 0 || (number > 0 && number != state.end && !rewinds))
        return fail(WEIR_INVALID, "the series has %" PRIu64 " records, so the next is not %" PRIu64,
                    state.end, number);
    TRY(take_over(operation, &state, number));
    column_t column = COLUMN(RECORD, state.end);
    TRY(weir_row_put(operation, column_name(&column), in.next, in.left));
    state.end++;
    uint64_t first = MAX(state.first, state.end - MIN(keep, state.end));
    TRY(drop_records(operation, state.first, first));
    state.first = first;
    return row_store_state(operation, &state, sizeof state);
}

static weir_status_t release(weir_operation_t *operation, void *context)
{
    (void)context;
    struct {
        uint64_t finished, end;
    } asked;
    state_t state;
    TRY(operation_arguments(operation, &asked, sizeof asked));
    TRY(load_as_claimant(operation, &state));
    if (asked.finished || !state.writer) {
        TRY(take_over(operation, &state, MIN(asked.end, state.end)));
        state.closed = asked.finished != 0;
    }
    state.claimant = 0;
    return row_store_state(operation, &state, sizeof state);
}

/* The first record from `number` on that is kept. With `follows` off it is that one or none. */
static weir_status_t read_record(weir_operation_t *operation, void *context)
{
    (void)context;
    struct {
        uint64_t run, number, follows;
    } asked;
    state_t state;
    TRY(operation_arguments(operation, &asked, sizeof asked));
    TRY(row_load_state(operation, &state, sizeof state));
    if (asked.run && asked.run != state.run)
        return fail(WEIR_NOT_FOUND, "it has been replaced, rewound or dropped; open it again");
    if (!asked.follows)
        return state.writer ? reply_with(operation, &state, asked.number)
                            : fail(WEIR_NOT_FOUND, "nobody has written it");
    if (asked.number < state.end)
        return reply_with(operation, &state, MAX(asked.number, state.first));
    if (state.closed)
        return fail(WEIR_END, "the writer has closed it");
    /* Until there is a record, readers follow whoever has the claim. */
    uint64_t followed = state.claimant && state.end == 0 ? state.claimant : state.writer;
    if (followed && (state.claimant != followed || !weir_operation_alive(operation, followed)))
        return fail(WEIR_PEER_LOST, "its writer went without closing it");
    return operation_await(operation, true,
                           followed ? "the writer has committed no new step"
                                    : "no writer has appeared");
}

/* Leaves the name as if it had never been used. No record is loaded, so a damaged one goes too. */
static weir_status_t remove_all(weir_operation_t *operation, void *context)
{
    (void)context;
    state_t state;
    TRY(row_load_state(operation, &state, sizeof state));
    if (has_other_claimant(operation, &state))
        return await_claim(operation);
    if (weir_row_count(operation) == 0)
        return fail(WEIR_NOT_FOUND, "nobody has written it");
    for (weir_bytes_t column; weir_row_first(operation, (weir_bytes_t){0}, &column, NULL);)
        TRY(weir_row_drop(operation, column));
    return WEIR_OK;
}

const weir_operator_t series_operators[] = {
    {"weir.series.claim", claim, NULL},       {"weir.series.append", append, NULL},
    {"weir.series.release", release, NULL},   {"weir.series.read", read_record, NULL},
    {"weir.series.remove", remove_all, NULL}, {0}};
