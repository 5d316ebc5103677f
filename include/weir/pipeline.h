/* A stage: a user's plugin that `weir cp --plugin` runs on each step in transit, on all its ranks.
 *
 * It is a shared object that exports weir_stage_plugin(), and imports no Weir symbol. In each step
 * the phases run in the order declared, and any may be NULL. One that fails ends the copy. */
#ifndef WEIR_PIPELINE_H
#define WEIR_PIPELINE_H

#include <weir/array.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The local array of bytes in which first passes reach the stage: a block for each writer rank. */
#define WEIR_FIRST_PASS "weir.first_pass"

/* Some elements of a variable, in C order. They last until the phase returns. */
typedef struct weir_part {
    const char *name;
    weir_type_t type;
    weir_box_t box;
    uint64_t count; /* of elements */
    const void *data;
} weir_part_t;

typedef struct weir_job weir_job_t;

struct weir_job {
    int rank, ranks;
    uint64_t step;
    const char *arguments; /* what follows the ? in --plugin, or "" */
    void *state;           /* the stage's own, from step to step; NULL at first */
    /* One note from each writer rank that ran the first pass, in order of rank. */
    const void *notes;
    size_t note_count;

    /* For initialise() and map(): sends a copy of the bytes to the rank that reduces `key`. */
    weir_status_t (*emit)(weir_job_t *job, uint64_t key, const void *data, size_t size);
    /* As weir_write(), to the destination, which gets nothing else of the step's variables. */
    weir_status_t (*write)(weir_job_t *job, const char *name, weir_type_t type,
                           const weir_box_t *box, const void *data);
    weir_status_t (*fail)(weir_status_t status, const char *format, ...) WEIR_PRINTF(2, 3);
};

typedef struct weir_stage {
    size_t size; /* sizeof(weir_stage_t) */

    /* Runs in the writing program, if its destination has first_pass=PLUGIN: for each block, on the
     * rank that wrote it. `note` has `note_size` bytes, which are zeros at the start of a step. */
    size_t note_size;
    void (*first_pass)(void *note, const weir_part_t *block);

    weir_status_t (*initialise)(weir_job_t *job);
    /* For each part of the step that is this rank's. */
    weir_status_t (*map)(weir_job_t *job, const weir_part_t *part);
    /* The rank that reduces a key; by default the key modulo the ranks. All ranks must agree. */
    int (*shuffle)(const weir_job_t *job, uint64_t key);
    /* For each of this rank's keys, in rising order. Its values, which are aligned to 8 bytes, are
     * in order of the ranks that emitted them, and then as they were emitted. */
    weir_status_t (*reduce)(weir_job_t *job, uint64_t key, const weir_bytes_t *values,
                            size_t count);
    weir_status_t (*finalise)(weir_job_t *job);

    /* Once, when the copy ends, however it does. */
    void (*release)(void *state);
} weir_stage_t;

/* A plugin's entry point. The result lasts as long as the process. */
WEIR_API const weir_stage_t *weir_stage_plugin(void);

/* Loads a stage for the life of the process: the file `plugin` if that has a slash in it, and
 * otherwise weir-stage-PLUGIN.so from where other plugins are. Fails with WEIR_UNSUPPORTED. */
WEIR_API weir_status_t weir_stage_load(const char *plugin, const weir_stage_t **stage);

#ifdef __cplusplus
}
#endif

#endif
