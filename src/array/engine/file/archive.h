/* Finds the records and blocks that a head leads to, keeping few files open. */
#ifndef WEIR_FILE_ARCHIVE_H
#define WEIR_FILE_ARCHIVE_H

#include "array/engine/file/foresight.h"
#include "array/engine/file/input.h"

enum { MOST_OPEN_PARTS = 8 };

/* All zeros to begin with, but for `folder` and `head`, which the owner sets and frees. */
typedef struct archive {
    int folder;
    const int *data_folder; /* if the data files are not in `folder` */
    head_t head;
    input_t input;
    handle_t parts[MOST_OPEN_PARTS]; /* the most recently used first */
    weir_buffer_t record;            /* the last that was read, and some bytes before it */
    uint64_t record_start;
    index_entry_t entry; /* that led to it */
    weir_buffer_t table;
    uint64_t next_step, streak; /* of records that were read in order */
    foresight_t entries, records;
} archive_t;

/* The sections of a record. All zeros to begin with. */
typedef struct sections {
    uint64_t segment_id;
    extent_t extents[WEIR_SECTION_COUNT];
    weir_buffer_t bytes[WEIR_SECTION_COUNT];
} sections_t;

/* Where the blocks of one step are. A rank's table is read when it is first needed. All zeros to
 * begin with; it may be used again. */
typedef struct step_map {
    uint64_t step;
    segment_t segment;
    size_t ranks;
    struct mapped_rank *placements;
    scratch_t memory;
} step_map_t;

/* Reads the record of a step, which lasts until this or archive_extend() is called again. */
weir_status_t archive_record(archive_t *archive, uint64_t step, step_record_t *record);

/* Describes the step in `out`. Only the sections that `sections` does not hold already are read,
 * and marked as changed. */
weir_status_t archive_describe(archive_t *archive, const step_record_t *record,
                               sections_t *sections, weir_record_t *out);
void sections_free(sections_t *sections);

/* `shares` are those of the step's record. */
weir_status_t archive_map(const archive_t *archive, uint64_t step, weir_bytes_t shares,
                          step_map_t *map);

/* *block lasts until the archive's next use. */
weir_status_t archive_block(archive_t *archive, step_map_t *map, size_t rank, size_t index,
                            stored_block_t *block);

/* Adds to the head of an unclosed file the steps that its index has gained, up to the last whose
 * bytes are all there and sound. *withheld counts those after that one. */
weir_status_t archive_extend(archive_t *archive, uint64_t *withheld);

/* Closes the open parts. On NFS, only opening a file again shows what has been added to it. */
void archive_forget(archive_t *archive);
void archive_free(archive_t *archive);

#endif
