/* One reading of one statistics file, as its parser sees it. */
#ifndef WEIR_MONITOR_READING_H
#define WEIR_MONITOR_READING_H

#include "monitor/sampler.h"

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
