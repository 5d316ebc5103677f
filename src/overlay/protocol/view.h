/* What is known of a stream. The root's view goes down in each STATE. Every census carries its
 * sender's view up, so that a new root learns it. */
#ifndef WEIR_OVERLAY_VIEW_H
#define WEIR_OVERLAY_VIEW_H

#include "overlay/ids.h"
#include "overlay/protocol/record.h"
#include "overlay/protocol/table.h"

/* A stream's graphs. Version 0 is none yet; of two, the higher version and then author stands. */
typedef struct design {
    uint64_t version;
    weir_tree_id_t author;
    uint64_t quorum;     /* of back ends, at which the stream opens */
    parcel_t *up, *down; /* plans, or NULL */
} design_t;

int design_compare(const design_t *a, const design_t *b);
void design_assign(design_t *design, const design_t *from);
void design_encode(const design_t *design, weir_buffer_t *out);
void design_decode(weir_cursor_t *in, design_t *design);
void design_free(design_t *design);

/* How far the waves of one tag have come. Both only grow. */
typedef struct mark {
    uint64_t emitted; /* the root has put out the waves before this */
    uint64_t done;    /* and every front end has taken those before this */
} mark_t;

/* All zeros is an empty one. A failed allocation sticks. */
typedef struct view {
    uint64_t generation;
    design_t design;
    char *trouble; /* why a daemon cannot run that design, or NULL */
    bool open;
    ids_t backs, fronts;
    ids_t lost;    /* back ends that went without a word */
    table_t marks; /* by tag */
    bool failed;
} view_t;

/* Made if need be. NULL if out of memory. */
mark_t *view_mark(view_t *view, uint64_t tag);
/* The next root learns from the censuses which waves a front end may have had. It must not start a
 * newcomer at one of those. False if out of memory. */
bool view_note_emitted(view_t *view, const record_t *wave);
void view_set_design(view_t *view, const design_t *design);
void view_set_trouble(view_t *view, const char *trouble);

/* Takes from `other` whatever is later. */
void view_learn(view_t *view, const view_t *other);
/* Takes its members, whether or not they are later. */
void view_take_members(view_t *view, const view_t *other);

bool view_is_whole(const view_t *view);
void view_encode(const view_t *view, weir_buffer_t *out);
/* Into an empty view, which must be freed even if the cursor fails. */
void view_decode(weir_cursor_t *in, view_t *view);
void view_clear(view_t *view);

/* Who subscribes below a link, and who has stopped since the last census. */
typedef struct census {
    const char *service, *name;
    bool present; /* if not, this is the last */
    bool silence; /* some were lost to silence */
    ids_t backs, fronts;
    ids_t left, gone; /* with a word, and by dying */
} census_t;

void census_encode(const census_t *census, weir_buffer_t *out);
/* Into an empty one. Its names point into the cursor's bytes. */
void census_decode(weir_cursor_t *in, census_t *census);
void census_free(census_t *census);

#endif
