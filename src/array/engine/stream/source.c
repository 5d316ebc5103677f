#include "array/engine/stream/source.h"

#include <stdlib.h>
#include <string.h>

#include "array/layout.h"

/* A payload up to this size comes in one transfer, rather than a round trip for each read. */
#define SMALL_PAYLOAD (256 * KIB)
/* The most that a rank copies to let a closing writer go. */
#define MOST_SECURED (256 * MIB)

static void on_arrival(weir_request_t *request, weir_status_t status, void *context);

static mapping_t *mapping_of(const source_t *source, weir_region_key_t key)
{
    for (size_t i = 0; i < source->mappings.count; i++)
        if (source->mappings.items[i].key == key)
            return &source->mappings.items[i];
    return NULL;
}

static weir_status_t start_mapping(source_t *source, weir_region_key_t key)
{
    mapping_t mapping = {.key = key};
    if (mapping_of(source, key))
        return WEIR_OK;
    if (!ARRAY_RESERVE(source->mappings, source->mappings.count + 1))
        return fail_memory();
    TRY(weir_map(source->connection, key, WEIR_REQUEST(.done = on_arrival, .context = source->all),
                 &mapping.request));
    source->mappings.items[source->mappings.count++] = mapping;
    return WEIR_OK;
}

/* Fails with WEIR_BUSY while the mapping is on its way. */
static weir_status_t take_mapping(mapping_t *mapping)
{
    if (!mapping->request)
        return WEIR_OK;
    TRY(weir_request_status(mapping->request));
    TRY(weir_request_mapping(mapping->request, &mapping->memory));
    weir_request_free(mapping->request);
    mapping->request = NULL;
    return WEIR_OK;
}

static void drop_copy(payload_t *payload)
{
    weir_request_free(payload->pull);
    scratch_reset(&payload->memory);
    payload->pull = NULL;
    payload->copy = NULL;
}

static weir_status_t start_pull(source_t *source, payload_t *payload)
{
    const extents_t *extents = &payload->extents;
    if (payload->pull)
        return WEIR_OK;
    payload->copy_size = extents_size(extents);
    char *copy = scratch_take(&payload->memory, align_up(payload->copy_size, BLOCK_ALIGNMENT));
    weir_rma_piece_t *pieces = scratch_take(&payload->memory, extents->count * sizeof *pieces);
    if (!copy || !pieces)
        return fail_memory();
    for (size_t i = 0; i < extents->count; i++) {
        const extent_t *extent = &extents->items[i];
        pieces[i] =
            (weir_rma_piece_t){extent->key, extent->at, copy + extent->offset, extent->size};
    }
    payload->copy = copy;
    return weir_rma_read(source->connection, pieces, extents->count,
                         WEIR_REQUEST(.done = on_arrival, .context = source->all), &payload->pull);
}

static bool has_copy(const payload_t *payload)
{
    return payload->pull && weir_request_done(payload->pull) &&
           weir_request_status(payload->pull) == WEIR_OK;
}

static bool is_mappable(const source_t *source, const extent_t *extent)
{
    return !extent->spilled && weir_connection_can_map(source->connection);
}

static weir_status_t make_source(sources_t *sources, int rank, weir_connection_t *connection)
{
    writer_rank_t *writer = &sources->ranks[rank];
    source_t *source = calloc(1, sizeof *source);
    weir_status_t status =
        source && ARRAY_RESERVE(sources->made, sources->made.count + 1) ? WEIR_OK : fail_memory();
    if (status == WEIR_OK && !connection)
        status = weir_connect(sources->endpoint, writer->address, &sources->secret, NULL,
                              &connection, NULL);
    if (status != WEIR_OK) {
        free(source);
        return status;
    }
    /* NOLINTNEXTLINE(*.NullDereference) */
    *source = (source_t){.all = sources, .rank = rank, .connection = connection};
    writer->source = sources->made.items[sources->made.count++] = source;
    weir_connection_set_data(connection, source);
    notify_number(connection, MESSAGE_HELLO, sources->member);
    return WEIR_OK;
}

static weir_status_t decode_placement(source_t *source, weir_bytes_t placement)
{
    weir_cursor_t in = weir_cursor(placement.data, placement.size);
    payload_t *constants = &source->payloads[PAYLOAD_CONSTANT];
    for (int payload = 0; payload < PAYLOAD_KINDS; payload++)
        TRY(extents_decode(&in, &source->payloads[payload].extents));
    source->is_scheduled = in.left > 0 && weir_cursor_u8(&in) == PLACEMENT_SCHEDULED;
    /* Constants are only ever added, so a copy of them holds until there are more. */
    if (constants->pull && constants->copy_size != extents_size(&constants->extents))
        drop_copy(constants);
    source->is_decoded = true;
    return WEIR_OK;
}

weir_status_t sources_get(sources_t *sources, int rank, source_t **source)
{
    if ((size_t)rank >= sources->rank_count)
        return fail(WEIR_CORRUPT, "a block is of rank %d, which the writer does not have", rank);
    writer_rank_t *writer = &sources->ranks[rank];
    if (!writer->source)
        TRY(make_source(sources, rank, NULL));
    *source = writer->source;
    if (sources->in_step && !(*source)->is_decoded)
        return decode_placement(*source, writer->placement);
    return WEIR_OK;
}

static bool has_payload(const source_t *source, const payload_t *payload)
{
    for (size_t i = 0; i < payload->extents.count; i++) {
        mapping_t *mapping = mapping_of(source, payload->extents.items[i].key);
        if (!mapping || take_mapping(mapping) != WEIR_OK)
            return has_copy(payload);
    }
    return true;
}

/* Starts to bring in a payload, if `allowance` covers what must be copied. */
static weir_status_t start_securing(source_t *source, payload_t *payload, uint64_t *allowance)
{
    const extents_t *extents = &payload->extents;
    bool mappable = true;
    for (size_t i = 0; i < extents->count; i++)
        mappable &= is_mappable(source, &extents->items[i]);
    for (size_t i = 0; mappable && i < extents->count; i++)
        TRY(start_mapping(source, extents->items[i].key));
    if (mappable)
        return WEIR_OK;
    if (extents_size(extents) > *allowance)
        return fail(WEIR_FULL, "the last step is too large to copy");
    *allowance -= extents_size(extents);
    return start_pull(source, payload);
}

/* Whether the whole step is here. With an allowance, it also sends for what is not. */
static bool survey_step(sources_t *sources, uint64_t *allowance)
{
    static const unsigned char empty[PAYLOAD_KINDS];
    bool is_here = true;
    for (size_t rank = 0; rank < sources->rank_count; rank++) {
        source_t *source;
        if (bytes_equal(sources->ranks[rank].placement, (weir_bytes_t){empty, sizeof empty}))
            continue;
        if ((!allowance && !sources->ranks[rank].source) ||
            sources_get(sources, (int)rank, &source) != WEIR_OK)
            return false;
        for (payload_t *payload = source->payloads; payload < source->payloads + PAYLOAD_KINDS;
             payload++) {
            if (allowance && start_securing(source, payload, allowance) != WEIR_OK)
                return false;
            is_here &= has_payload(source, payload);
        }
    }
    return is_here;
}

bool sources_have_step(sources_t *sources)
{
    return survey_step(sources, NULL);
}

/* If this never succeeds, the writer waits for the step to be released instead. */
static void advance_securing(sources_t *sources)
{
    uint64_t allowance = MOST_SECURED;
    if (!sources->in_step || sources->step_to_secure != sources->step + 1 ||
        !survey_step(sources, &allowance))
        return;
    sources->step_to_secure = 0;
    notify_number(sources->ranks[0].source->connection, MESSAGE_SECURED, sources->member);
}

static void on_arrival(weir_request_t *request, weir_status_t status, void *context)
{
    (void)request, (void)status;
    advance_securing(context);
}

/* Messages about memory come from a source, and hold one number. */
static weir_status_t read_message(weir_call_t *call, weir_bytes_t arguments, source_t **source,
                                  uint64_t *number)
{
    *source = weir_connection_data(weir_call_connection(call));
    return *source ? number_of(arguments, number) : fail(WEIR_CORRUPT, "a message is out of turn");
}

/* Mapping ahead keeps a killed writer's committed steps readable. */
static weir_status_t on_region(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    source_t *source;
    uint64_t key;
    TRY(read_message(call, arguments, &source, &key));
    (void)start_mapping(source, key);
    return WEIR_OK;
}

static weir_status_t on_gone(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    (void)context;
    source_t *source;
    uint64_t key;
    TRY(read_message(call, arguments, &source, &key));
    mapping_t *mapping = mapping_of(source, key);
    if (mapping)
        mapping->is_gone = true;
    return WEIR_OK;
}

static weir_status_t on_secure(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    sources_t *sources = context;
    source_t *source;
    uint64_t step;
    TRY(read_message(call, arguments, &source, &step));
    sources->step_to_secure = source->rank == 0 ? step + 1 : 0;
    advance_securing(sources);
    return WEIR_OK;
}

weir_status_t sources_open(sources_t *sources)
{
    static const handler_row_t handlers[] = {
        {MESSAGE_REGION, on_region}, {MESSAGE_GONE, on_gone}, {MESSAGE_SECURE, on_secure}, {0}};
    return stream_serve(sources->endpoint, handlers, sources);
}

weir_status_t sources_meet(sources_t *sources, weir_bytes_t roster, weir_connection_t *first)
{
    weir_buffer_clear(&sources->roster);
    weir_buffer_raw(&sources->roster, roster.data, roster.size);
    TRY(weir_buffer_status(&sources->roster));
    weir_cursor_t in = weir_cursor(sources->roster.data, sources->roster.size);
    const void *secret = weir_cursor_raw(&in, sizeof sources->secret);
    sources->member = weir_cursor_u64(&in);
    size_t count = weir_cursor_count(&in, 2);
    free(sources->ranks);
    sources->rank_count = 0;
    sources->ranks = calloc(count + 1, sizeof *sources->ranks);
    if (!sources->ranks)
        return fail_memory();
    for (size_t rank = 0; rank < count; rank++)
        sources->ranks[rank].address = weir_cursor_text(&in);
    if (in.failed || count == 0)
        return fail(WEIR_CORRUPT, "the writer's list of ranks is malformed");
    memcpy(&sources->secret, secret, sizeof sources->secret);
    sources->rank_count = count;
    return first ? make_source(sources, 0, first) : WEIR_OK;
}

weir_status_t sources_enter(sources_t *sources, uint64_t step, weir_bytes_t placements)
{
    weir_cursor_t in = weir_cursor(placements.data, placements.size);
    for (size_t rank = 0; rank < sources->rank_count; rank++)
        sources->ranks[rank].placement = weir_cursor_bytes(&in);
    if (in.failed)
        return fail(WEIR_CORRUPT, "the writer's list of placements is malformed");
    sources->in_step = true;
    sources->step = step;
    advance_securing(sources);
    return WEIR_OK;
}

static void unmap_gone(source_t *source)
{
    for (size_t i = source->mappings.count; i-- > 0;) {
        mapping_t *mapping = &source->mappings.items[i];
        if (!mapping->is_gone)
            continue;
        weir_request_free(mapping->request);
        if (mapping->memory.data)
            weir_unmap(mapping->memory);
        *mapping = source->mappings.items[--source->mappings.count];
    }
}

void sources_leave(sources_t *sources)
{
    sources->in_step = false;
    for (size_t i = 0; i < sources->made.count; i++) {
        source_t *source = sources->made.items[i];
        source->is_decoded = false;
        if (source->payloads[PAYLOAD_STEP].copy)
            drop_copy(&source->payloads[PAYLOAD_STEP]);
        unmap_gone(source);
    }
}

static bool is_settled(void *context)
{
    const extent_t *extent = ((const void **)context)[1];
    const mapping_t *mapping = mapping_of(((const source_t **)context)[0], extent->key);
    return !mapping->request || weir_request_done(mapping->request);
}

/* While this waits, handlers may move the mappings and take this one, so it is looked up afresh. */
static weir_status_t map_extent(source_t *source, const extent_t *extent, const char **data)
{
    mapping_t *mapping = mapping_of(source, extent->key);
    if (!mapping || mapping->request) {
        const void *awaited[] = {source, extent};
        TRY(start_mapping(source, extent->key));
        TRY(weir_endpoint_wait(source->all->endpoint, is_settled, awaited, WEIR_FOREVER));
        mapping = mapping_of(source, extent->key);
        TRY(take_mapping(mapping));
    }
    if (extent->at + extent->size > mapping->memory.size)
        return fail(WEIR_CORRUPT, "the writer placed a block outside its memory");
    *data = (const char *)mapping->memory.data + extent->at;
    return WEIR_OK;
}

void source_ask_turn(const source_t *source, weir_request_t **request)
{
    *request = NULL;
    if (source->is_scheduled && !weir_connection_can_map(source->connection))
        (void)weir_rpc_start(source->connection, MESSAGE_TURN, &source->all->step,
                             sizeof source->all->step, NULL, request);
}

void source_await_turn(weir_request_t *request)
{
    if (request)
        (void)weir_request_wait(request, WEIR_FOREVER);
    weir_request_free(request);
}

weir_status_t source_find(source_t *source, int kind, const weir_block_t *block,
                          const extent_t **extent, const void **data)
{
    payload_t *payload = &source->payloads[kind];
    *data = NULL;
    *extent = extents_find(&payload->extents, block);
    if (!*extent)
        return fail(WEIR_CORRUPT, "the writer did not say where a block is");
    if (!payload->pull && (mapping_of(source, (*extent)->key) || is_mappable(source, *extent))) {
        const char *start;
        TRY(map_extent(source, *extent, &start));
        *data = start + (block->offset - (*extent)->offset);
    } else if (payload->pull || extents_size(&payload->extents) <= SMALL_PAYLOAD) {
        weir_request_t *turn = NULL;
        if (!payload->pull)
            source_ask_turn(source, &turn);
        source_await_turn(turn);
        TRY(start_pull(source, payload));
        TRY(weir_request_wait(payload->pull, WEIR_FOREVER));
        *data = payload->copy + block->offset;
    }
    return WEIR_OK;
}

void sources_free(sources_t *sources)
{
    for (size_t i = 0; i < sources->made.count; i++) {
        source_t *source = sources->made.items[i];
        for (size_t m = 0; m < source->mappings.count; m++)
            if (source->mappings.items[m].memory.data)
                weir_unmap(source->mappings.items[m].memory);
        for (int payload = 0; payload < PAYLOAD_KINDS; payload++) {
            free(source->payloads[payload].extents.items);
            scratch_free(&source->payloads[payload].memory);
        }
        free(source->mappings.items);
        free(source->pieces.items);
        free(source);
    }
    free(sources->made.items);
    free(sources->ranks);
    weir_buffer_free(&sources->roster);
}
