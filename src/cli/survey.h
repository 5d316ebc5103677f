/* What is known of each variable after a pass over the steps of a source. */
#ifndef WEIR_CLI_SURVEY_H
#define WEIR_CLI_SURVEY_H

#include "cli/source.h"
#include "cli/support.h"
#include "cli/value.h"

typedef struct extreme {
    number_t value;
    weir_type_t type; /* in which the value is exact */
} extreme_t;

typedef struct summary {
    struct summary *next; /* in order of first appearance */
    char *name;
    uint64_t steps; /* that wrote it */
    uint64_t last_step;
    weir_type_t type;
    weir_box_t box;
    bool varies;                           /* in type or shape */
    uint64_t count, nan_count, fill_count; /* `count` values make up the rest */
    extreme_t min, max;
    number_t mean;
} summary_t;

/* All zeros is an empty one. */
typedef struct survey {
    summary_t *first, *last;
    name_map_t by_name, constants;
    uint64_t steps;
    bool has_step; /* one could be read, and then the last such was last_step */
    uint64_t last_step;
    bool has_time;
    double first_time, last_time;
    uint64_t faults; /* each of which has been reported */
} survey_t;

/* Reads to the end of the source, going on past damage. */
weir_status_t survey_source(survey_t *survey, source_t *source);
void survey_free(survey_t *survey);

#endif
