/* Finds the step records in a data file without an index. */
#ifndef WEIR_FILE_SCAN_H
#define WEIR_FILE_SCAN_H

#include "array/engine/file/step.h"

typedef struct found_record {
    uint64_t offset;
    uint32_t size;
    step_record_t record; /* without its shares */
} found_record_t;

typedef ARRAY_OF(found_record_t) found_records_t;

/* Appends every whole record in the segment's first subfile, in order. They include those of steps
 * that failed, and any that the user's own data holds. A missing file has none. */
weir_status_t scan_records(int folder, const segment_t *segment, found_records_t *found);

/* The id of the last record whose description is where it says, and so is at home here; or 0. */
uint64_t scan_segment_id(int folder, const segment_t *segment, const found_records_t *found);

#endif
