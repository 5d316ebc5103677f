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

enum { ALL_CLASSES = (1 << CLASS_COUNT) - 1 };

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
    char text[32 << 10];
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

/* ---- For the parsers ---- */

typedef struct reading {
    sampler_t *sampler;
    const char *path, *group, *name;
    unsigned classes; /* that are wanted of it */
    sheet_t *out;     /* for each class, or with `is_dump` one for all */
    bool is_dump;

    int fd;
    double at;
    off_t offset;
    size_t start, end, line;
    bool has_ended, is_cut; /* the last line had no newline */
} reading_t;

/* The next line, without its end, which may be changed; or NULL. */
char *read_line(reading_t *reading);

/* Warns of what is wrong at this line, once for each file. */
void complain(reading_t *reading, const char *what);

/* Reads decimal digits after any blanks, and moves past them. False if there are none, or if they
 * overflow or run into other text. */
bool take_count(char **text, uint64_t *count);
/* Gives how many there were, up to `most`. */
size_t take_counts(char **text, uint64_t *counts, size_t most);

void put_counter(reading_t *reading, class_t class, const char *job, const char *metric,
                 uint64_t count);
void put_gauge(reading_t *reading, class_t class, const char *metric, double value);

/* Whether a counter of Lustre's is of an operation on metadata. */
bool is_operation(const char *metric);

typedef void parser_fn(reading_t *reading);
parser_fn parse_stats, parse_value, parse_health, parse_lnet, parse_job_stats;
parser_fn parse_cpu, parse_memory, parse_load, parse_disks, parse_network, parse_process;

#endif
