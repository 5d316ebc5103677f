/* weir_provenance(). */
#include <stdlib.h>

#include "flow/provenance/query/topics.h"

#define PATIENCE 2.0 /* seconds for a runner to finish a change */

static topic_fn *const topics[] = {
    [WEIR_TOPIC_RUNS] = topic_runs,
    [WEIR_TOPIC_RUN] = topic_run,
    [WEIR_TOPIC_SYSTEM] = topic_system,
    [WEIR_TOPIC_ATTEMPTS] = topic_attempts,
    [WEIR_TOPIC_SKIPS] = topic_skips,
    [WEIR_TOPIC_EVENTS] = topic_events,
    [WEIR_TOPIC_DATA] = topic_data,
    [WEIR_TOPIC_MADE] = topic_made,
    [WEIR_TOPIC_USED] = topic_used,
    [WEIR_TOPIC_SERIES] = topic_series,
    [WEIR_TOPIC_ATTRIBUTES] = topic_attributes,
    [WEIR_TOPIC_RANKS] = topic_ranks,
};

weir_status_t weir_provenance(const char *folder, weir_topic_t topic, const weir_question_t *given,
                              weir_buffer_t *json)
{
    weir_question_t question = {0};
    TRY(sized_adopt(&question, sizeof question, given, "WEIR_QUESTION()"));
    if (!folder || !json || (size_t)topic >= COUNT_OF(topics) || !topics[topic])
        return fail(WEIR_INVALID, "weir_provenance() needs a folder, a topic and a buffer");
    question.step = MIN(question.step, INT64_MAX / 2);
    question.after = MIN(question.after, INT64_MAX - 1);
    bool spans_runs = topic == WEIR_TOPIC_RUNS || topic == WEIR_TOPIC_MADE ||
                      topic == WEIR_TOPIC_USED || topic == WEIR_TOPIC_SERIES;
    for (double deadline = clock_deadline(PATIENCE);; clock_sleep(0.02)) {
        annals_t annals;
        json_t *answer = json_object();
        weir_status_t status = annals_open(&annals, folder, spans_runs ? NULL : question.run);
        if (status == WEIR_OK)
            status = answer ? topics[topic](&annals, &question, answer) : fail_memory();
        bool is_final = !annals.is_unsettled || clock_left(deadline) == 0;
        annals_close(&annals);
        if (is_final && status == WEIR_OK) {
            jsontext_append(json, answer);
            return weir_buffer_status(json);
        }
        json_decref(answer);
        if (is_final)
            return status;
    }
}
