/* What every daemon says of itself. */
#include "overlay/session/session.h"

typedef struct survey {
    weir_survey_t public;
    ARRAY_OF(self_report_t *) reports;
    ids_t lost;
    scratch_t memory;
} survey_t;

void weir_survey_free(const weir_survey_t *given)
{
    survey_t *survey = (survey_t *)given;
    if (!survey)
        return;
    free((void *)survey->reports.items);
    ids_free(&survey->lost);
    scratch_free(&survey->memory);
    free(survey);
}

static weir_status_t add_reports(survey_t *survey, const weir_tree_message_t *message)
{
    ids_assign(&survey->lost, message->missing);
    if (message->data.size == 0)
        return WEIR_OK;
    weir_bytes_t rest = {scratch_copy(&survey->memory, message->data.data, message->data.size),
                         message->data.size};
    if (!rest.data || survey->lost.failed)
        return fail_memory();
    for (weir_tree_part_t part; weir_tree_next_part(&rest, &part);) {
        self_report_t *report = scratch_take(&survey->memory, sizeof *report);
        if (!report || !ARRAY_PUSH(survey->reports, report))
            return fail_memory();
        weir_cursor_t in = weir_cursor(part.data.data, part.data.size);
        *report = (self_report_t){0};
        self_report_decode(&in, report);
        if (in.failed || part.from.range_count == 0)
            return fail(WEIR_CORRUPT, "a daemon's report is damaged");
        report->info.id = part.from.ranges->first;
        survey->public.planned = report->planned;
    }
    return WEIR_OK;
}

static int compare_ids(const void *a, const void *b)
{
    weir_tree_id_t left = (*(const weir_daemon_info_t *const *)a)->id;
    weir_tree_id_t right = (*(const weir_daemon_info_t *const *)b)->id;
    return (left > right) - (left < right);
}

static int compare_orders(const void *a, const void *b)
{
    const self_report_t *left = *(self_report_t *const *)a;
    const self_report_t *right = *(self_report_t *const *)b;
    int domains = (int)weir_tree_domain(left->info.id) - (int)weir_tree_domain(right->info.id);
    return domains ? domains : (left->order > right->order) - (left->order < right->order);
}

static void link_parents(survey_t *survey)
{
    self_report_t **reports = survey->reports.items;
    size_t count = survey->reports.count;
    if (count == 0)
        return;
    qsort((void *)reports, count, sizeof *reports, compare_orders);
    for (size_t i = 0; i < count; i++) {
        const self_report_t *key = &(self_report_t){
            .info.id = id_of(reports[i]->parent_domain, 0, 0), .order = reports[i]->parent_order};
        self_report_t **parent = (self_report_t **)bsearch((const void *)&key, (void *)reports,
                                                           count, sizeof *reports, compare_orders);
        reports[i]->info.has_parent &= parent != NULL;
        reports[i]->info.parent = reports[i]->info.has_parent && parent ? (*parent)->info.id : 0;
    }
    qsort((void *)reports, count, sizeof *reports, compare_ids);
}

static weir_status_t gather(weir_session_t *session, double timeout, survey_t *survey)
{
    double deadline = clock_deadline(timeout);
    uint64_t number;
    TRY(session_ask(session, NULL, (outgoing_t){.tag = REQUEST_SURVEY}, "DATA_GATHER", &number));
    for (bool more = true; more;) {
        const weir_tree_message_t *message;
        TRY(session_receive(session, number, deadline, &message));
        weir_status_t status = add_reports(survey, message);
        more = message->more;
        weir_tree_release(message);
        TRY(status);
    }
    link_parents(survey);
    survey->public.daemons = (const weir_daemon_info_t *const *)survey->reports.items;
    survey->public.count = survey->reports.count;
    survey->public.lost = ids_view(&survey->lost);
    return WEIR_OK;
}

weir_status_t weir_session_survey(weir_session_t *session, double timeout,
                                  const weir_survey_t **made)
{
    *made = NULL;
    survey_t *survey = calloc(1, sizeof *survey);
    if (!survey)
        return fail_memory();
    weir_status_t status = gather(session, timeout, survey);
    if (status == WEIR_OK)
        *made = &survey->public;
    else
        weir_survey_free(&survey->public);
    return status;
}

const weir_daemon_info_t *weir_survey_find(const weir_survey_t *survey, weir_tree_id_t id)
{
    const weir_daemon_info_t *key = &(weir_daemon_info_t){.id = id};
    const weir_daemon_info_t *const *found =
        survey->count == 0
            ? NULL
            : (const weir_daemon_info_t *const *)bsearch((const void *)&key,
                                                         (const void *)survey->daemons,
                                                         survey->count, sizeof key, compare_ids);
    return found ? *found : NULL;
}
