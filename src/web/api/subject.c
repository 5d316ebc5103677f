#include "web/api/subject.h"

enum { STREAM_TRIES = 4, MOST_EARLIER = 1000 };

weir_status_t read_reach(const request_t *request, uint64_t *reach)
{
    bool earlier = false;
    TRY(parameter_switch(request, "earlier", &earlier));
    *reach = earlier ? MOST_EARLIER : 0;
    return WEIR_OK;
}

weir_status_t subject_read(const request_t *request, subject_t *subject)
{
    *subject = (subject_t){.var = parameter(request, "var"), .expr = parameter(request, "expr")};
    TRY(parameter_required(request, "data", &subject->data));
    return parameter_count(request, "block", 0, UINT64_MAX, &subject->block);
}

weir_status_t subject_open(const request_t *request, quantity_t *quantity)
{
    subject_t subject;
    opener_t opener = dataset_opener(request);
    *quantity = (quantity_t){0};
    TRY(subject_read(request, &subject));
    return quantity_open(quantity, &opener, &subject);
}

/* A stream's writer may take a step back while it is being read; then the next is tried. */
static weir_status_t answer_at(request_t *request, quantity_t *quantity, uint64_t step,
                               weir_status_t (*answer)(request_t *request, quantity_t *quantity))
{
    source_t *source = quantity->sources[0];
    uint64_t reach;
    TRY(read_reach(request, &reach));
    for (int tries = 1;; tries++) {
        TRY(quantity_enter_last(quantity, step, reach));
        weir_status_t status = answer(request, quantity);
        if (status != WEIR_NOT_FOUND || !source->is_stream || tries == STREAM_TRIES)
            return status;
        TRY(status_context(weir_next_step(source->reader, STREAM_ANSWER),
                           "the writer has reused the step's memory"));
    }
}

weir_status_t subject_answer(request_t *request,
                             weir_status_t (*answer)(request_t *request, quantity_t *quantity))
{
    uint64_t step = NEWEST_STEP;
    TRY(parameter_count(request, "step", 0, UINT64_MAX, &step));
    quantity_t quantity;
    weir_status_t status = subject_open(request, &quantity);
    if (status == WEIR_OK)
        status = answer_at(request, &quantity, step, answer);
    return quantity_close(&quantity, status);
}

json_t *quantity_json(const quantity_t *quantity)
{
    const weir_variable_t *variable = quantity_variable(quantity);
    return OBJECT("step", count_json(quantity->step), "time", number_json(quantity->time), "name",
                  text_json(quantity->name), "units", text_json(variable_text(variable, "units")),
                  "long_name", text_json(variable_text(variable, "long_name")));
}

json_t *axis_json(const axis_t *axis)
{
    return OBJECT("name", text_json(axis->name), "units", text_json(axis->units));
}

json_t *extents_json(int count, const uint64_t *extents)
{
    json_t *list = json_array();
    for (int d = 0; d < count; d++)
        json_array_append_new(list, count_json(extents[d]));
    return list;
}

weir_status_t check_array_format(const request_t *request)
{
    const char *format = parameter(request, "format");
    return !format || is_among(format, "json binary")
               ? WEIR_OK
               : fail(WEIR_INVALID, "format is json or binary, not '%.50s'", format);
}
