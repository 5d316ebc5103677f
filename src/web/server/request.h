/* One request, and the ways to answer it. A handler that fails leaves the answer to its caller. */
#ifndef WEIR_WEB_SERVER_REQUEST_H
#define WEIR_WEB_SERVER_REQUEST_H

#include <microhttpd.h>

#include "web/server/access.h"
#include "web/server/budget.h"
#include "web/server/site.h"

enum { MOST_PARAMETERS = 72 };

typedef struct request {
    struct MHD_Connection *connection;
    const char *method, *url;
    viewer_t viewer;

    size_t parameter_count;
    struct parameter {
        const char *key, *value;
    } parameters[MOST_PARAMETERS];
    weir_buffer_t upload;
    json_t *body;

    struct MHD_Response *response;
    unsigned code;
    portion_t budget;
} request_t;

/* Fails with WEIR_CANCELLED once the client has gone or the server is stopping. */
weir_status_t request_check_wanted(const request_t *request);

/* NULL if it is absent. */
const char *request_header(const request_t *request, const char *name);
const char *parameter(const request_t *request, const char *key);

weir_status_t parameter_required(const request_t *request, const char *key, const char **value);
/* These leave the value as it is if the parameter is absent. */
weir_status_t parameter_count(const request_t *request, const char *key, uint64_t least,
                              uint64_t most, uint64_t *value);
weir_status_t parameter_number(const request_t *request, const char *key, double *value);
weir_status_t parameter_switch(const request_t *request, const char *key, bool *value);

/* Takes over `json`. */
weir_status_t reply_json(request_t *request, json_t *json);
/* The same if `status` is WEIR_OK. Otherwise it drops `json` and gives `status`. */
weir_status_t reply_if(request_t *request, weir_status_t status, json_t *json);

weir_status_t reply_text(request_t *request, const char *media_type, const char *text);

/* Takes over the descriptor. */
weir_status_t reply_file(request_t *request, const char *media_type, int fd, uint64_t offset,
                         uint64_t size);

/* An answer that is made as it is sent. */
typedef struct producer {
    weir_status_t (*next)(void *state, weir_buffer_t *out); /* appends a piece, or gives WEIR_END */
    void (*close)(void *state, weir_status_t outcome);
    void *state;
    size_t lead;   /* bytes to make at once, while a failure can still be told */
    size_t budget; /* bytes that the request keeps until it has been sent */
} producer_t;

/* Takes over the producer. */
weir_status_t reply_stream(request_t *request, const char *media_type, producer_t producer);

/* Has the browser save the answer, which has been made, under that name. */
void reply_as_download(request_t *request, const char *name, const char *ending);

enum { MOST_ARRAYS = 6 };

typedef struct array {
    const char *name; /* NULL after the last */
    void *data;       /* NULL leaves it out */
    size_t count;
    bool is_single;
} array_t;

/* An object with arrays of numbers, as JSON or binary. Takes over `head` and the arrays' data. */
weir_status_t reply_arrays(request_t *request, json_t *head, const array_t *arrays);

#endif
