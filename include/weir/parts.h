/* The parts of a `.weir` file, for a program that copies one while it grows: see
 * docs/formats/weir.md. */
#ifndef WEIR_PARTS_H
#define WEIR_PARTS_H

#include <weir/array.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_file_part {
    char name[112];
    uint64_t id; /* of the segment, which no other file has */
    uint64_t size;
    uint64_t reserved[4];
} weir_file_part_t;

/* Weir may add fields at the end. */
typedef struct weir_file_parts {
    uint64_t head; /* its number */
    bool closed;
    uint64_t first_kept, steps;
    size_t segment_count;
    const weir_file_part_t *segments; /* `name` is the S of index-S, and `size` counts steps */

    /* Data files of the last segment, each with the end of the last step that is in it. */
    size_t settled_count;
    const weir_file_part_t *settled;
    /* Steps from `since` on may have bytes before the ends that the earlier ones had. */
    bool interleaved;
} weir_file_parts_t;

/* Lists the `.weir` file whose head and indexes are in the folder `path`, and whose data files are
 * in `data_path`. If that is NULL, nothing is known to be settled. The caller frees *parts with
 * free(). Fails with WEIR_NOT_FOUND or WEIR_CORRUPT. */
WEIR_API weir_status_t weir_list_parts(const char *path, const char *data_path, uint64_t since,
                                       weir_file_parts_t **parts);

/* Tells the runner of the workflow that this program is in, if any, that it has read or written
 * steps `first` to `end` - 1 of a location without a reader or writer. `side` is WEIR_FOR_READER or
 * WEIR_FOR_WRITER, and `location` a file's path free of links, or a URL. `variables`, which ends
 * with NULL, names those that were read. Nothing fails: trouble is logged. */
WEIR_API void weir_report_steps(const char *location, unsigned side, uint64_t first, uint64_t end,
                                const char *const *variables);

#ifdef __cplusplus
}
#endif

#endif
