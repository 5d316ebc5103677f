/* Finds a node's statistics files, and reads them. */
#ifndef WEIR_MONITOR_SAMPLER_H
#define WEIR_MONITOR_SAMPLER_H

#include <limits.h>
#include <sys/types.h>

#include "monitor/sheet.h"

typedef enum class {
    CLASS_IO,
    CLASS_META,
    CLASS_LOAD,
    CLASS_RPC,
    CLASS_LOCK,
    CLASS_JOB_STATS,
    CLASS_PROCESS,
    CLASS_COUNT
} class_t;

enum { ALL_CLASSES = (1 << CLASS_COUNT) - 1, LONGEST_LINE = 32 << 10 };

extern const char *const class_names[CLASS_COUNT];

/* Sets a bit for each class in a list such as "io,meta", or with NULL for all. */
weir_status_t classes_parse(const char *list, unsigned *classes);

typedef struct found {
    char *path;
    int fd; /* if it is kept open, or -1 */
} found_t;

typedef struct sampler {
    char root[PATH_MAX], host[FIELD_MAX + 1];
    ARRAY_OF(found_t) files[16]; /* of each source, */
    unsigned reads_left[16];     /* until it is searched for again */
    double searched_at[16];
    unsigned frequent; /* the classes that are read so often that their files stay open */
    size_t kept;
    sheet_t warned;
    char text[LONGEST_LINE + sizeof "\r\n"];
} sampler_t;

/* The sampler is zeros at first. */
weir_status_t sampler_open(sampler_t *sampler, const weir_monitor_options_t *options);
void sampler_close(sampler_t *sampler);

/* Names the classes whose files are to stay open between readings. */
void sampler_keep(sampler_t *sampler, unsigned classes);

/* Adds what each of the classes has now to its own sheet. */
void sampler_read(sampler_t *sampler, unsigned classes, sheet_t out[CLASS_COUNT]);

/* Appends a fresh sample, with each job's every counter, as the rows of metrics.h. */
void sampler_dump(sampler_t *sampler, unsigned classes, weir_buffer_t *rows);

#endif
