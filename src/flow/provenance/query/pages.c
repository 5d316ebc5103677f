/* The topics that come in pages. A page goes on from a number, so a late one costs no more. */
#include "flow/provenance/query/topics.h"

enum { USUAL_PAGE = 1000 };

typedef struct page {
    json_t *rows;
    uint64_t limit, offset;
    int64_t last;
    bool has_more;
} page_t;

/* The first column is the number. */
static weir_status_t take_row(sqlite3_stmt *row, void *context)
{
    page_t *page = context;
    if (page->offset > 0) {
        page->offset--;
        return WEIR_OK;
    }
    page->has_more = json_array_size(page->rows) >= page->limit;
    if (page->has_more)
        return WEIR_END;
    page->last = sqlite3_column_int64(row, 0);
    return take_object(row, page->rows);
}

static weir_status_t fill_page(annals_t *annals, annal_t *run, const weir_question_t *question,
                               const char *sql, cells_t cells, json_t *answer, const char *key)
{
    page_t page = {json_array(), question->limit ? question->limit : USUAL_PAGE, question->offset,
                   0, false};
    json_object_set_new(answer, "run", jsontext_of(run->name));
    if (json_object_set_new(answer, key, page.rows) != 0)
        return fail_memory();
    TRY(annals_each(annals, run, sql, cells, take_row, &page));
    json_object_set_new(answer, "next", page.has_more ? json_integer(page.last) : json_null());
    return WEIR_OK;
}

/* `sql` keeps the numbers from ?1 to ?2. */
static weir_status_t fill_in_order(annals_t *annals, annal_t *run, const weir_question_t *question,
                                   const char *sql, size_t cell_count, json_t *answer,
                                   const char *key)
{
    uint64_t first = question->newest_first ? 0 : question->after + 1;
    uint64_t last = question->newest_first && question->after ? question->after - 1 : INT64_MAX;
    if (question->attempt)
        first = last = question->attempt;
    cell_t cells[] = {WHOLE(first), WHOLE(last), TEXT(question->state), TEXT(question->module)};
    return fill_page(annals, run, question, sql, (cells_t){cells, cell_count}, answer, key);
}

#define ATTEMPTS                                                                                   \
    ATTEMPT_COLUMNS " WHERE t.id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR state = lower(?3))"

#define COUNT                                                                                      \
    "SELECT count(*) AS total FROM attempts WHERE (?1 IS NULL OR coalesce(outcome, 'running') = "  \
    "lower(?1))"

weir_status_t topic_attempts(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    static const char *const statements[2][2] = {
        {ATTEMPTS " ORDER BY t.id", ATTEMPTS " ORDER BY t.id DESC"},
        {ATTEMPTS " AND module = ?4 ORDER BY t.id", ATTEMPTS " AND module = ?4 ORDER BY t.id DESC"},
    };
    annal_t *run;
    TRY(annals_find(annals, question->run, &run));
    json_object_set_new(answer, "total", json_integer(0));
    if (question->after || question->attempt)
        json_object_del(answer, "total");
    else
        TRY(annals_each(annals, run, question->module ? COUNT " AND module = ?2" : COUNT,
                        (cells_t){(cell_t[]){TEXT(question->state), TEXT(question->module)},
                                  question->module ? 2 : 1},
                        take_fields, answer));
    return fill_in_order(annals, run, question,
                         statements[question->module != NULL][question->newest_first],
                         question->module ? 4 : 3, answer, "attempts");
}

static weir_question_t paging_of(const weir_question_t *question)
{
    return (weir_question_t){
        .after = question->after, .offset = question->offset, .limit = question->limit};
}

weir_status_t topic_skips(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    annal_t *run;
    weir_question_t paging = paging_of(question);
    TRY(annals_find(annals, question->run, &run));
    return fill_in_order(annals, run, &paging,
                         "SELECT rowid AS number, task, module, why FROM skips"
                         " WHERE rowid BETWEEN ? AND ? ORDER BY rowid",
                         2, answer, "skips");
}

weir_status_t topic_events(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    annal_t *run;
    weir_question_t paging = paging_of(question);
    TRY(annals_find(annals, question->run, &run));
    return fill_in_order(annals, run, &paging,
                         "SELECT id AS number, time, text FROM events"
                         " WHERE id BETWEEN ? AND ? ORDER BY id",
                         2, answer, "events");
}

static weir_status_t add_details(annals_t *annals, annal_t *run, json_t *row)
{
    json_int_t access = json_integer_value(json_object_get(row, "access"));
    json_object_del(row, "access");
    return annals_list(annals, run, VARIABLES_OF_ACCESS, CELLS(WHOLE(access)), row, "variables");
}

/* A page may end within an attempt, so its number is that of an access. */
weir_status_t topic_data(annals_t *annals, const weir_question_t *question, json_t *answer)
{
    annal_t *run;
    cells_t cells = CELLS(WHOLE(question->after), WHOLE(MAX(question->attempt, 1)),
                          WHOLE(question->attempt ? question->attempt : INT64_MAX));
    TRY(annals_find(annals, question->run, &run));
    TRY(fill_page(
        annals, run, question,
        "SELECT a.id AS access, attempt, task, module, step, location, engine, name, opened,"
        " closed, finished AS 'bool finished', size, modified,"
        " iif(engine NOT NULL, first_step, NULL) AS first_step,"
        " iif(engine NOT NULL, coalesce(visible, (SELECT max(s.step) + 1 FROM steps s"
        " WHERE access = a.id), first_step), NULL) AS end_step"
        " FROM accesses a INDEXED BY accesses_by_attempt LEFT JOIN attempts t ON t.id = attempt"
        " WHERE (attempt, location, a.id) > (SELECT attempt, location, id FROM accesses"
        " WHERE id = ?1 UNION ALL SELECT ?2, '', 0 WHERE ?1 = 0)"
        " AND attempt <= ?3 AND writes AND " OUTPUT_STANDS " ORDER BY attempt, location, a.id",
        cells, answer, "data"));
    json_t *rows = json_object_get(answer, "data");
    for (size_t i = 0; i < json_array_size(rows); i++)
        TRY(add_details(annals, run, json_array_get(rows, i)));
    return WEIR_OK;
}
