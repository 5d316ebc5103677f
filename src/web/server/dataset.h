/* From the name of a data set to a reader that stays within the root. Readers are kept a while. */
#ifndef WEIR_WEB_SERVER_DATASET_H
#define WEIR_WEB_SERVER_DATASET_H

#include "web/data/source.h"
#include "web/server/request.h"

typedef enum dataset_kind { DATASET_FILE, DATASET_STREAM, DATASET_POOL } dataset_kind_t;

typedef struct dataset {
    dataset_kind_t kind;
    path_t id;   /* after links */
    path_t real; /* of a pool, its state folder's */
} dataset_t;

/* It need not exist. */
weir_status_t dataset_find(dataset_t *dataset, const char *name);
/* The same, if the viewer may see it. */
weir_status_t dataset_find_for(const viewer_t *viewer, dataset_t *dataset, const char *name);

/* Its id, name, kind and format. */
json_t *dataset_json(const char *id);

/* Appends the location that opens it, with `real` in place of its own. */
void dataset_put_location(const dataset_t *dataset, const char *real, weir_buffer_t *out);

/* The format that the ending of a file or folder stands for, or NULL. */
const char *dataset_format(const char *path);

/* 0 if it is absent, or a pool. */
uint64_t dataset_version(const dataset_t *dataset);

/* Whether a stream has a writer. */
bool dataset_is_streaming(const dataset_t *dataset);

weir_status_t dataset_open(const dataset_t *dataset, source_t **source);

/* Lends readers of what a request's viewer may see. They may be closed after the request. */
opener_t dataset_opener(const request_t *request);

/* Closes the readers that have been idle so long. */
void datasets_expire(double seconds);

/* What a child process does for dataset_open(). */
weir_status_t dataset_probe(const char *real);

#endif
