/* Metrics as bytes: a head, and then any number of rows. */
#ifndef WEIR_MONITOR_METRICS_H
#define WEIR_MONITOR_METRICS_H

#include "monitor/sheet.h"

void metrics_put_head(weir_buffer_t *out, const weir_metrics_t *head);
void metrics_put_row(weir_buffer_t *out, const entry_t *entry, const char *host, const char *user,
                     const char *project);

weir_status_t metrics_decode(weir_bytes_t bytes, const weir_metrics_t **metrics);
/* The same, and frees the buffer. */
weir_status_t metrics_from(weir_buffer_t *buffer, const weir_metrics_t **metrics);

/* Up to the first dot. */
short_text_t host_name(void);

#endif
