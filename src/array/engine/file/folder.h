/* The parts that a `.weir` folder holds: their names, and opening, listing and flushing them. */
#ifndef WEIR_FILE_FOLDER_H
#define WEIR_FILE_FOLDER_H

#include "base/support.h"

/* How long a listing that contradicts itself is taken for a stale cache, in seconds. */
#define STALE_LISTING_PATIENCE 5.0

typedef enum part_kind {
    PART_HEAD,
    PART_DRAFT, /* a head that is being written */
    PART_CLAIM,
    PART_INDEX,
    PART_DATA,
    PART_KINDS
} part_kind_t;

typedef struct part {
    part_kind_t kind;
    uint64_t number;  /* of the claim under which it was made; from 1 */
    uint64_t subfile; /* of a data file */
} part_t;

typedef struct part_name {
    char s[48];
} part_name_t;

part_name_t part_name(part_t part);

/* A part that is open. All zeros is none. */
typedef struct handle {
    bool open;
    int fd;
    part_t part;
    part_name_t name;
} handle_t;

/* Opens the folder itself, making it first if `create`. */
weir_status_t folder_open(const char *path, bool create, int *folder);

/* Flushes the folder's names to the device; folder_sync_parent() does so for its own name. */
weir_status_t folder_sync(int folder);
weir_status_t folder_sync_parent(int folder);

/* Calls `visit` for each part, and passes over every other name. */
weir_status_t folder_list(int folder, void (*visit)(part_t part, void *argument), void *argument);

/* The highest number of each kind of part, or 0. */
typedef struct survey {
    uint64_t highest[PART_KINDS];
} survey_t;

/* Leaves out the claim numbered `own_claim`. */
weir_status_t folder_survey(int folder, uint64_t own_claim, survey_t *survey);

/* `flags` are those of open(2). Fails with WEIR_NOT_FOUND, or with WEIR_BUSY under O_EXCL. */
weir_status_t part_open(int folder, part_t part, int flags, handle_t *handle);
weir_status_t part_rename(int folder, part_t from, part_t to);

/* Succeeds if the part is absent afterwards. */
weir_status_t part_remove(int folder, part_t part);

weir_status_t handle_size(const handle_t *handle, uint64_t *size);

/* Hands what was written to the file server, so that whoever opens the part next sees it and a full
 * disk is reported now. If `durable`, also to the device. */
weir_status_t handle_flush(const handle_t *handle, bool durable);

/* Allots space for a coming write, where that makes the write quicker. The size does not change. */
void handle_allot(const handle_t *handle, uint64_t offset, uint64_t size);

/* Takes back a failed write. If that fails too, the bytes stay behind with nothing naming them. */
void handle_cut(const handle_t *handle, uint64_t size);

void handle_close(handle_t *handle);

#endif
