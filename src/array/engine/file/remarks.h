/* The part `remarks`, in which each writer leaves a few bytes beside its steps. */
#ifndef WEIR_FILE_REMARKS_H
#define WEIR_FILE_REMARKS_H

#include "array/engine/file/head.h"

#define REMARKS_NAME "remarks"

/* For the holder of the claim, once `head` is the folder's. */
weir_status_t remarks_store(int folder, const head_t *head, weir_bytes_t remark, bool durable);

/* WEIR_CORRUPT if the part is there, and damaged. */
weir_status_t remarks_check(int folder);

/* Appends those whose steps the file at `path` still has, each with weir_buffer_bytes(). */
weir_status_t remarks_list(const char *path, weir_buffer_t *out);

#endif
