/* Waiting for requests, their callbacks, deadlines and cancellation, on every transport. */
#include "pair.h"

enum { CALLS = 5 };

/* A server that answers each call only when the test says so. */
typedef struct desk {
    pair_t pair;
    weir_call_t *calls[CALLS];
    size_t wanted;
} desk_t;

static weir_status_t put_off(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    desk_t *desk = context;
    return weir_call_defer(call, &desk->calls[*(const size_t *)arguments.data]);
}

static void open_desk(desk_t *desk)
{
    *desk = (desk_t){.pair = open_pair(NULL, NULL)};
    REQUIRE_OK(weir_rpc_register(desk->pair.server, "later", put_off, desk));
}

static void ask(desk_t *desk, size_t index, const weir_request_options_t *options,
                weir_request_t **request)
{
    REQUIRE_OK(weir_rpc_start(desk->pair.dialled, "later", &index, sizeof index, options, request));
}

static bool has_call(void *context)
{
    const desk_t *desk = context;
    return desk->calls[desk->wanted];
}

static void answer(desk_t *desk, size_t index, weir_status_t status)
{
    desk->wanted = index;
    REQUIRE_OK(weir_endpoint_wait(desk->pair.server, has_call, desk, PATIENCE));
    if (status == WEIR_OK)
        REQUIRE_OK(weir_reply(desk->calls[index], "done", 4));
    else
        weir_reply_error(desk->calls[index], weir_fail(status, "call %zu failed", index));
}

/* Returns once all that the server has sent has been handled. */
static void catch_up(desk_t *desk)
{
    send_text(desk->pair.accepted, "mark");
    expect_text(desk->pair.client, "mark");
}

static void waiting_for_any_returns_each_as_it_finishes(void **state)
{
    (void)state;
    static const size_t order[CALLS] = {3, 0, 4, 2, 1};
    desk_t desk;
    open_desk(&desk);
    weir_request_t *requests[CALLS];
    for (size_t i = 0; i < CALLS; i++)
        ask(&desk, i, NULL, &requests[i]);
    size_t index;
    for (size_t i = 0; i < CALLS; i++) {
        weir_status_t outcome = i == 2 ? WEIR_DENIED : WEIR_OK;
        REQUIRE_STATUS(weir_request_wait_any(requests, CALLS, 0, &index), WEIR_TIMEOUT);
        REQUIRE_EQUAL(index, CALLS);
        answer(&desk, order[i], outcome);
        REQUIRE_STATUS(weir_request_wait_any(requests, CALLS, PATIENCE, &index), outcome);
        REQUIRE_EQUAL(index, order[i]);
        REQUIRE(bytes_are(weir_request_result(requests[index]), outcome ? "" : "done"));
        weir_request_free(requests[index]);
        requests[index] = NULL;
    }
    REQUIRE_STATUS(weir_request_wait_any(requests, CALLS, PATIENCE, &index), WEIR_INVALID);
    REQUIRE_OK(weir_request_wait_all(requests, CALLS, PATIENCE));
    close_pair(&desk.pair);
}

static void waiting_for_all_outlasts_a_failure_and_reports_the_first_in_the_list(void **state)
{
    (void)state;
    desk_t desk;
    open_desk(&desk);
    weir_request_t *requests[4] = {0};
    for (size_t i = 1; i < 4; i++)
        ask(&desk, i, NULL, &requests[i]);
    answer(&desk, 3, WEIR_FULL);
    answer(&desk, 2, WEIR_DENIED);
    catch_up(&desk);
    REQUIRE_STATUS(weir_request_wait_all(requests, 4, 0.01), WEIR_TIMEOUT);
    REQUIRE(!weir_request_done(requests[1]) && weir_request_done(requests[2]));
    answer(&desk, 1, WEIR_OK);
    REQUIRE_ERROR(weir_request_wait_all(requests, 4, PATIENCE), WEIR_DENIED, "call 2 failed");
    REQUIRE_OK(weir_request_status(requests[1]));
    REQUIRE_ERROR(weir_request_status(requests[3]), WEIR_FULL, "call 3 failed");
    close_pair(&desk.pair);
}

typedef struct outcome {
    int calls;
    weir_status_t status;
} outcome_t;

static void keep_outcome(weir_request_t *request, weir_status_t status, void *context)
{
    outcome_t *outcome = context;
    REQUIRE(weir_request_done(request));
    *outcome = (outcome_t){outcome->calls + 1, status};
}

static void require_outcome(const outcome_t *outcome, weir_status_t status)
{
    REQUIRE_EQUAL(outcome->calls, 1);
    REQUIRE_EQUAL(outcome->status, status);
}

static void each_way_to_end_calls_back_once_and_a_late_answer_changes_nothing(void **state)
{
    (void)state;
    enum { CANCELLED, OVERDUE, FREED, IN_TIME, UNHELD };
    desk_t desk;
    open_desk(&desk);
    outcome_t outcomes[CALLS] = {0};
    weir_request_t *requests[CALLS];
    weir_endpoint_lock(desk.pair.client);
    double start = seconds_now();
    for (size_t i = 0; i < CALLS; i++)
        ask(&desk, i,
            WEIR_REQUEST(.done = keep_outcome, .context = &outcomes[i],
                         .deadline = i == OVERDUE ? 0.05 : PATIENCE),
            i == UNHELD ? NULL : &requests[i]);
    weir_request_cancel(requests[CANCELLED]);
    REQUIRE_STATUS(weir_request_status(requests[CANCELLED]), WEIR_CANCELLED);
    REQUIRE_EQUAL(outcomes[CANCELLED].calls, 0);
    weir_request_free(requests[FREED]);
    weir_endpoint_unlock(desk.pair.client);

    REQUIRE_ERROR(weir_request_wait(requests[OVERDUE], WEIR_FOREVER), WEIR_TIMEOUT, "deadline");
    REQUIRE(seconds_now() - start >= 0.05);
    for (size_t i = 0; i < CALLS; i++)
        answer(&desk, i, WEIR_OK);
    catch_up(&desk);
    weir_request_cancel(requests[IN_TIME]);
    REQUIRE_OK(weir_request_status(requests[IN_TIME]));
    REQUIRE_STATUS(weir_request_status(requests[OVERDUE]), WEIR_TIMEOUT);
    close_pair(&desk.pair);

    require_outcome(&outcomes[CANCELLED], WEIR_CANCELLED);
    require_outcome(&outcomes[OVERDUE], WEIR_TIMEOUT);
    require_outcome(&outcomes[IN_TIME], WEIR_OK);
    require_outcome(&outcomes[UNHELD], WEIR_OK);
    REQUIRE_EQUAL(outcomes[FREED].calls, 0);
}

static void a_late_answer_does_not_reach_the_request_that_took_its_place(void **state)
{
    (void)state;
    desk_t desk;
    open_desk(&desk);
    weir_request_t *request;
    ask(&desk, 0, NULL, &request);
    weir_request_free(request);
    ask(&desk, 1, NULL, &request);
    answer(&desk, 0, WEIR_FULL);
    answer(&desk, 1, WEIR_OK);
    REQUIRE_OK(weir_request_wait(request, PATIENCE));
    close_pair(&desk.pair);
}

static void free_all(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request;
    weir_request_t **requests = context;
    REQUIRE_ERROR(status, WEIR_PEER_LOST, "closed");
    REQUIRE(requests[0]);
    for (size_t i = 0; i < CALLS; i++)
        weir_request_free(requests[i]);
    requests[0] = NULL;
}

static void requests_fail_before_the_last_event_and_may_free_each_other(void **state)
{
    (void)state;
    desk_t desk;
    open_desk(&desk);
    weir_request_t *requests[CALLS];
    for (size_t i = 0; i < CALLS; i++)
        ask(&desk, i, WEIR_REQUEST(.done = free_all, .context = requests), &requests[i]);
    weir_connection_close(desk.pair.accepted);
    skip_event(desk.pair.client, WEIR_EVENT_CLOSED);
    REQUIRE(!requests[0]);
    close_pair(&desk.pair);
}

static void closing_an_endpoint_calls_its_requests_back(void **state)
{
    (void)state;
    desk_t desk;
    open_desk(&desk);
    outcome_t outcome = {0};
    ask(&desk, 0, WEIR_REQUEST(.done = keep_outcome, .context = &outcome), NULL);
    close_pair(&desk.pair);
    require_outcome(&outcome, WEIR_CANCELLED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(waiting_for_any_returns_each_as_it_finishes),
        TEST(waiting_for_all_outlasts_a_failure_and_reports_the_first_in_the_list),
        TEST(each_way_to_end_calls_back_once_and_a_late_answer_changes_nothing),
        TEST(a_late_answer_does_not_reach_the_request_that_took_its_place),
        TEST(requests_fail_before_the_last_event_and_may_free_each_other),
        TEST(closing_an_endpoint_calls_its_requests_back),
    };
    return run_on_each_transport(tests, COUNT_OF(tests));
}
