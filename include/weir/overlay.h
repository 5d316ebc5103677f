/* The overlay, as its clients see it: services, streams and messages. <weir/session.h> starts and
 * stops one, and <weir/filter.h> is for writing filters. docs/overlay.md is the guide. Link with
 * -lweir-overlay.
 *
 * Any thread may make any call, until it detaches. A call that fails with WEIR_TIMEOUT may be
 * repeated. WEIR_PEER_LOST means that no daemon has been within reach for the session's timeout, or
 * that the session is down. */
#ifndef WEIR_OVERLAY_H
#define WEIR_OVERLAY_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A process's attachment to a service, and its subscription to one of that service's streams. */
typedef struct weir_tree_service weir_tree_service_t;
typedef struct weir_tree_stream weir_tree_stream_t;

enum {
    WEIR_TREE_NAME_MAX = 100,         /* bytes in the name of a session, service or stream */
    WEIR_TREE_BUFFER_MAX = 256 << 20, /* bytes in one buffer */
    WEIR_TREE_TAGS_MAX = 1 << 16      /* different tags that a stream's SYNC_TAG_WAVE takes */
};

/* ---- Members ----
 *
 * An attachment is a member of its service. It keeps its id when its daemon dies. */

typedef uint64_t weir_tree_id_t;

/* The position of the member's domain in the session's file, from 0. */
static inline unsigned weir_tree_domain(weir_tree_id_t id)
{
    return (unsigned)(id >> 56);
}

/* The number, in its domain, of the daemon that it attached at. The leaves come first, from 0. */
static inline uint32_t weir_tree_rank(weir_tree_id_t id)
{
    return (uint32_t)(id & 0xffffff);
}

typedef struct weir_tree_range {
    weir_tree_id_t first;
    uint64_t count;
} weir_tree_range_t;

/* Ids as ranges in ascending order, which neither overlap nor touch. */
typedef struct weir_tree_set {
    const weir_tree_range_t *ranges;
    size_t range_count;
} weir_tree_set_t;

WEIR_API uint64_t weir_tree_set_size(weir_tree_set_t set);
WEIR_API bool weir_tree_set_has(weir_tree_set_t set, weir_tree_id_t id);

/* ---- Parts ---- */

/* What DATA_GATHER and DATA_GROUP put out is a run of parts: some bytes, and who sent them. */
typedef struct weir_tree_part {
    weir_tree_set_t from;
    weir_bytes_t data; /* aligned to 8 bytes */
} weir_tree_part_t;

/* Takes the first part off *rest, which is aligned to 8 bytes. False if there is none. */
WEIR_API bool weir_tree_next_part(weir_bytes_t *rest, weir_tree_part_t *part);

#ifdef __cplusplus
}
#endif

#endif
