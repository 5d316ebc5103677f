/* The parts that a `.weir` folder holds: their names, and listing, renaming and removing them. */
#ifndef WEIR_FILE_FOLDER_H
#define WEIR_FILE_FOLDER_H

#include <weir/engine.h>

#include "base/support.h"

/* How long a listing that contradicts itself is taken for a stale cache, in seconds. */
#define STALE_LISTING_PATIENCE 5.0

/* Ends a message about a head or an index. */
#define REPAIR_ADVICE "; rebuild it with `weir check --repair`"

typedef enum part_kind {
    PART_HEAD,
    PART_DRAFT, /* a head that is being written */
    PART_CLAIM,
    PART_INDEX,
    PART_DATA,
    PART_KINDS
} part_kind_t;

/* Nodes that share a data file each have a lane of it: every `lanes`th stripe. Each lane is a
 * subfile, with offsets of its own. All zeros is a file that is one subfile. */
typedef struct weave {
    uint64_t lanes;
    uint64_t stripe;
} weave_t;

enum { MOST_LANES = 1 << 24 };

bool weave_is_valid(weave_t weave);

typedef struct part {
    part_kind_t kind;
    uint64_t number;  /* of the claim under which it was made; from 1 */
    uint64_t serial;  /* of an index or data file: which of that writer's segments, from 0 */
    uint64_t subfile; /* of a data file, as is `weave` */
    weave_t weave;
} part_t;

/* A head, draft or claim. */
static inline part_t part_of_writer(part_kind_t kind, uint64_t number)
{
    return (part_t){.kind = kind, .number = number};
}

typedef struct part_name {
    char s[112];
} part_name_t;

part_name_t part_name(part_t part);

/* Opens the folder itself, making it first if `create`. */
weir_status_t folder_open(const char *path, bool create, int *folder);

/* Flushes the folder's names to the device; folder_sync_parent() does so for its own name. */
weir_status_t folder_sync(int folder);
weir_status_t folder_sync_parent(int folder);

#define USUAL_STRIPE MIB

/* Checks the options stripe_count and stripe_size, either of which may be WEIR_UNSET. */
weir_status_t stripes_check(uint64_t count, uint64_t size);

/* Has Lustre give those options' layout to the files made in the folder from now on. */
weir_status_t folder_stripe(int folder, uint64_t count, uint64_t size);

/* The system's own calls, and those of the plugin for tier=on. */
extern const weir_file_calls_t plain_calls;
weir_status_t folder_load_tiers(const weir_file_calls_t **calls);

/* Calls `visit` for each part, and passes over every other name. */
weir_status_t folder_list(int folder, void (*visit)(part_t part, void *argument), void *argument);

/* The highest number of each kind of part, or 0. */
typedef struct survey {
    uint64_t highest[PART_KINDS];
} survey_t;

/* Leaves out the claim numbered `own_claim`. */
weir_status_t folder_survey(int folder, uint64_t own_claim, survey_t *survey);

weir_status_t part_rename(int folder, part_t from, part_t to);

/* Succeeds if the part is absent afterwards. */
weir_status_t part_remove(const weir_file_calls_t *calls, int folder, part_t part);

#endif
