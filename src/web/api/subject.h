/* The parameters that the routes for data share. */
#ifndef WEIR_WEB_API_SUBJECT_H
#define WEIR_WEB_API_SUBJECT_H

#include "web/api/routes.h"
#include "web/data/axis.h"
#include "web/server/dataset.h"

#define SUBJECT "data var expr block "
#define SUBJECT_AT SUBJECT "step earlier select "

/* How many steps before the one that is asked for may stand in for it. */
weir_status_t read_reach(const request_t *request, uint64_t *reach);

weir_status_t subject_read(const request_t *request, subject_t *subject);

/* Close the quantity even if this fails. */
weir_status_t subject_open(const request_t *request, quantity_t *quantity);

/* Calls `answer` with the quantity at the step that is asked for. */
weir_status_t subject_answer(request_t *request,
                             weir_status_t (*answer)(request_t *request, quantity_t *quantity));

/* Its step, time, name, units and long name. */
json_t *quantity_json(const quantity_t *quantity);
json_t *axis_json(const axis_t *axis);
json_t *extents_json(int count, const uint64_t *extents);

/* Refuses a `format` other than json and binary. */
weir_status_t check_array_format(const request_t *request);

/* /api/download with series=1. */
weir_status_t download_series(request_t *request);

#endif
