/* A wave filter at a join that has a batch within its branches. Its predecessors put out their sets
 * at different times, so it keeps each until the others have caught up. It runs at the root. */
#include "overlay/filter/catalog.h"
#include "overlay/protocol/table.h"

typedef struct wave {
    vertices_t heard;
    size_t bytes;
    bundle_t packets;
} wave_t;

/* The waves of one tag, oldest first. A predecessor that is in one is in all those before it. */
typedef struct line {
    uint32_t tag;
    queue_t waves;
} line_t;

typedef struct joiner {
    size_t held_bytes;
    bool has_overflowed;
    ARRAY_OF(line_t) lines; /* oldest first */
} joiner_t;

static void wave_free(void *wave)
{
    bundle_free(&((wave_t *)wave)->packets);
    free(wave);
}

/* Passes on the first wave of a line, which has none if an allocation failed. */
static weir_status_t let_go(vertex_t *vertex, line_t *line)
{
    joiner_t *joiner = vertex->state;
    wave_t *wave = queue_pop(&line->waves);
    if (line->waves.count == 0) {
        queue_free(&line->waves, wave_free);
        size_t later = --joiner->lines.count - (size_t)(line - joiner->lines.items);
        memmove(line, line + 1, later * sizeof *line);
    }
    if (!wave)
        return WEIR_OK;
    joiner->held_bytes -= wave->bytes;
    weir_status_t status = sort_by_exit(&wave->packets);
    if (status == WEIR_OK)
        status = vertex_pass(vertex, &wave->packets);
    wave_free(wave);
    return status;
}

static weir_status_t make_room(vertex_t *vertex)
{
    joiner_t *joiner = vertex->state;
    if (!joiner->has_overflowed)
        log_warning("filter '%s' is over its limit of %d MiB or %d tags, and lets waves go "
                    "incomplete: its predecessors do not put out sets at the same rate",
                    vertex->name, HELD_BYTES_MAX >> 20, MOST_HELD_TAGS);
    joiner->has_overflowed = true;
    return let_go(vertex, joiner->lines.items);
}

static weir_status_t find_line(vertex_t *vertex, uint32_t tag, line_t **line)
{
    joiner_t *joiner = vertex->state;
    size_t i = 0;
    while (i < joiner->lines.count && joiner->lines.items[i].tag != tag)
        i++;
    if (i == joiner->lines.count) {
        while (joiner->lines.count == MOST_HELD_TAGS)
            TRY(make_room(vertex));
        i = joiner->lines.count;
        if (!ARRAY_PUSH(joiner->lines, (line_t){.tag = tag}))
            return fail_memory();
    }
    *line = &joiner->lines.items[i];
    return WEIR_OK;
}

/* The first that lacks the predecessor. NULL if out of memory. */
static wave_t *find_wave(line_t *line, vertices_t predecessor)
{
    BISECT(at, line->waves.count, ((wave_t *)queue_at(&line->waves, at))->heard & predecessor);
    if (at < line->waves.count)
        return queue_at(&line->waves, at);
    wave_t *wave = calloc(1, sizeof *wave);
    if (wave && queue_push(&line->waves, wave))
        return wave;
    free(wave);
    return NULL;
}

/* Packets with the same key are one set: the tag of its line, under the exit that it came by. */
static uint64_t key_of(const packet_t *packet, const void *vertex)
{
    bool by_tag = ((const vertex_t *)vertex)->filter->waves == TAG_WAVES;
    return (uint64_t)packet->exit << 32 | (by_tag ? packet->tag : 0);
}

/* Leaves NULL in place of the packets that it takes. */
static weir_status_t hold(vertex_t *vertex, packet_t **packets, size_t count)
{
    joiner_t *joiner = vertex->state;
    vertices_t predecessor = only(packets[0]->exit - 1U);
    line_t *line;
    TRY(find_line(vertex, (uint32_t)key_of(packets[0], vertex), &line));
    wave_t *wave = find_wave(line, predecessor);
    if (!wave || !ARRAY_RESERVE(wave->packets, wave->packets.count + count))
        return fail_memory();
    size_t bytes = wave->heard ? 0 : sizeof *wave + wave->packets.capacity * sizeof(packet_t *);
    for (size_t i = 0; i < count; i++) {
        bytes += footprint(packets[i]);
        wave->packets.items[wave->packets.count++] = packets[i];
        packets[i] = NULL;
    }
    wave->bytes += bytes;
    joiner->held_bytes += bytes;
    wave->heard |= predecessor;
    return wave->heard == vertex->previous ? let_go(vertex, line) : WEIR_OK;
}

/* Where one predecessor leads to another, a set from each may come together. */
static weir_status_t hold_sets(vertex_t *vertex, bundle_t *sets)
{
    TRY(bundle_sort(sets, key_of, vertex));
    for (size_t first = 0, end = 0; first < sets->count; first = end) {
        uint64_t key = key_of(sets->items[first], vertex);
        while (end < sets->count && key_of(sets->items[end], vertex) == key)
            end++;
        TRY(hold(vertex, sets->items + first, end - first));
    }
    sets->count = 0;
    return WEIR_OK;
}

/* Bytes are weighed at the end of a turn, so that large sets that come in the same one do meet. */
static weir_status_t release_waves(vertex_t *vertex)
{
    joiner_t *joiner = vertex->state;
    while (vertex->graph->turn.flush && joiner->lines.count > 0)
        TRY(let_go(vertex, joiner->lines.items));
    while (joiner->held_bytes > HELD_BYTES_MAX)
        TRY(make_room(vertex));
    return WEIR_OK;
}

static weir_status_t open_joiner(vertex_t *vertex, const spec_t *spec)
{
    (void)spec;
    vertex->waits_for_fork = false;
    return WEIR_OK;
}

static void close_joiner(vertex_t *vertex)
{
    joiner_t *joiner = vertex->state;
    for (size_t i = 0; i < joiner->lines.count; i++)
        queue_free(&joiner->lines.items[i].waves, wave_free);
    free(joiner->lines.items);
}

#define WAITING_FILTER(its_name, its_waves)                                                        \
    {                                                                                              \
        .name = (its_name), .usage = "()", .role = AT_ROOT, .waves = (its_waves),                  \
        .state_size = sizeof(joiner_t), .open = open_joiner, .run = hold_sets,                     \
        .release = release_waves, .close = close_joiner                                            \
    }

const filter_t waiting_wave_filter = WAITING_FILTER("SYNC_WAVE", WAVES);
const filter_t waiting_tag_wave_filter = WAITING_FILTER("SYNC_TAG_WAVE", TAG_WAVES);
