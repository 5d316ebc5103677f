#include "flow/provenance/follower.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

static size_t take_index(weir_cursor_t *in, size_t count)
{
    uint64_t index = weir_cursor_varint(in);
    in->failed |= index >= count;
    return index;
}

static uint64_t take_step(weir_cursor_t *in)
{
    return take_index(in, INT64_MAX / 2);
}

static const char *keep_text(follower_t *follower, weir_cursor_t *in)
{
    const char *text = scratch_text(&follower->texts, weir_cursor_text(in));
    in->failed |= !text;
    return text;
}

static void decode_hello(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    follower->writes = weir_cursor_u8(in);
    record->ranks = weir_cursor_varint(in);
    follower->name = keep_text(follower, in);
    record->host = weir_cursor_text(in);
    record->program = weir_cursor_text(in);
}

static void decode_place(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    followed_place_t place;
    place.engine = keep_text(follower, in);
    place.real_path = keep_text(follower, in);
    record->step = take_step(in);
    place.is_deferred = weir_cursor_u8(in);
    record->at = weir_cursor_f64(in);
    record->place = follower->places.count;
    in->failed = in->failed || !follower->name || !ARRAY_PUSH(follower->places, place);
}

static void decode_name(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    const char *name = keep_text(follower, in);
    record->variable = follower->variables.count;
    in->failed = in->failed || !ARRAY_PUSH(follower->variables, name);
}

static void decode_variable(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    record->variable = take_index(in, follower->variables.count);
}

static void decode_position(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    record->place = take_index(in, follower->places.count);
    record->step = take_step(in);
}

static void decode_shape(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    weir_variable_t *shape = &record->shape;
    decode_variable(follower, in, record);
    shape->type = (weir_type_t)weir_cursor_u8(in);
    shape->kind = (weir_kind_t)weir_cursor_u8(in);
    shape->constant = weir_cursor_u8(in);
    shape->ndim = weir_cursor_u8(in);
    shape->shape = record->extents;
    in->failed |= !weir_type_size(shape->type) || shape->kind < WEIR_SCALAR ||
                  shape->kind > WEIR_LOCAL || shape->ndim > WEIR_MAX_DIMS;
    for (int d = 0; !in->failed && d < shape->ndim; d++)
        record->extents[d] = weir_cursor_varint(in);
    decode_position(follower, in, record);
}

static void decode_enter(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    decode_position(follower, in, record);
    record->at = weir_cursor_f64(in);
}

static void decode_step(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    decode_enter(follower, in, record);
    record->time = weir_cursor_f64(in);
    size_t count = weir_cursor_count(in, 2);
    in->failed |=
        !ARRAY_RESERVE(follower->values, count) || !ARRAY_RESERVE(follower->numbers, count);
    follower->values.count = follower->numbers.count = count;
    for (size_t i = 0; i < count; i++) {
        size_t number = take_index(in, follower->variables.count);
        unsigned given = weir_cursor_u8(in);
        if (in->failed)
            return;
        reported_value_t *value = &follower->values.items[i];
        follower->numbers.items[i] = number;
        value->name = follower->variables.items[number];
        value->min = given ? weir_cursor_f64(in) : NAN;
        value->max = given == 3 ? weir_cursor_f64(in) : value->min;
        value->mean = given == 3 ? weir_cursor_f64(in) : value->min;
    }
}

static void decode_attribute(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    followed_attribute_t *attribute = &record->attribute;
    decode_position(follower, in, record);
    size_t owner = take_index(in, follower->variables.count + 1);
    attribute->is_global = owner == 0;
    record->variable = owner ? owner - 1 : 0;
    attribute->name = weir_cursor_text(in);
    attribute->type = (weir_type_t)weir_cursor_u8(in);
    attribute->is_list = weir_cursor_u8(in);
    attribute->is_cut = weir_cursor_u8(in);
    attribute->count = take_index(in, INT64_MAX);
    attribute->value = weir_cursor_bytes(in);
    size_t element = weir_type_size(attribute->type), size = attribute->value.size;
    in->failed |= !element || size > WEIR_SPOOL_VALUE || size % element != 0 ||
                  (!attribute->is_list && size == 0);
}

static void decode_ranks(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    decode_position(follower, in, record);
    decode_variable(follower, in, record);
    record->stride = take_index(in, (size_t)INT32_MAX + 1);
    record->ranges.size = 2 * sizeof(double) * take_index(in, WEIR_SPOOL_RANGES + 1);
    record->ranges.data = weir_cursor_raw(in, record->ranges.size);
    in->failed |= record->stride == 0;
}

static void decode_close(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    record->place = take_index(in, follower->places.count);
    record->flag = weir_cursor_u8(in);
    record->at = weir_cursor_f64(in);
}

static void decode_destinations(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    (void)record;
    followed_list_t list = {.count = weir_cursor_count(in, 1)};
    list.places = scratch_take(&follower->texts, (list.count + 1) * sizeof *list.places);
    for (size_t i = 0; list.places && i < list.count; i++) {
        size_t number = take_index(in, follower->places.count);
        if (in->failed)
            return;
        const followed_place_t *place = &follower->places.items[number];
        list.places[i] = (struct reported_place){place->engine, place->real_path, 0};
    }
    list.best = take_index(in, follower->places.count);
    list.best_location = keep_text(follower, in);
    in->failed = in->failed || !list.places || !ARRAY_PUSH(follower->lists, list);
}

static void decode_end(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    (void)in, (void)record;
    follower->has_ended = true;
}

static void (*const decoders[])(follower_t *, weir_cursor_t *, followed_t *) = {
    [WEIR_SPOOL_HELLO] = decode_hello,
    [WEIR_SPOOL_PLACE] = decode_place,
    [WEIR_SPOOL_NAME] = decode_name,
    [WEIR_SPOOL_SHAPE] = decode_shape,
    [WEIR_SPOOL_STEP] = decode_step,
    [WEIR_SPOOL_VISIBLE] = decode_position,
    [WEIR_SPOOL_ENTER] = decode_enter,
    [WEIR_SPOOL_READ] = decode_variable,
    [WEIR_SPOOL_UNREAD] = decode_variable,
    [WEIR_SPOOL_CLOSE] = decode_close,
    [WEIR_SPOOL_END] = decode_end,
    [WEIR_SPOOL_DESTINATIONS] = decode_destinations,
    [WEIR_SPOOL_ATTRIBUTE] = decode_attribute,
    [WEIR_SPOOL_RANKS] = decode_ranks,
};

weir_status_t follower_decode(follower_t *follower, weir_cursor_t *in, followed_t *record)
{
    weir_cursor_t start = *in;
    record->kind = (weir_spool_record_t)weir_cursor_u8(in);
    if (record->kind >= COUNT_OF(decoders) || !decoders[record->kind])
        return fail(WEIR_INVALID, "a record is of the unknown kind %d", record->kind);
    decoders[record->kind](follower, in, record);
    record->bytes = (weir_bytes_t){start.next, start.left - in->left};
    return in->failed ? fail(WEIR_INVALID, "a record is malformed") : WEIR_OK;
}

static weir_status_t take_head(weir_cursor_t *in)
{
    const void *magic = weir_cursor_raw(in, strlen(WEIR_SPOOL_MAGIC));
    uint32_t version = weir_cursor_u32(in);
    if (in->failed)
        return WEIR_END;
    if (memcmp(magic, WEIR_SPOOL_MAGIC, strlen(WEIR_SPOOL_MAGIC)) != 0)
        return fail(WEIR_CORRUPT, "it is not a spool of reports");
    return version == WEIR_SPOOL_VERSION
               ? WEIR_OK
               : fail(WEIR_UNSUPPORTED, "it is of version %" PRIu32 "; upgrade the runner",
                      version);
}

static weir_status_t take_frame(follower_t *follower, weir_cursor_t *in, followed_fn *visit,
                                void *context)
{
    uint32_t size = weir_cursor_u32(in);
    uint64_t checksum = weir_cursor_u64(in);
    const void *payload = weir_cursor_raw(in, size);
    if (size > GIB || (payload && XXH3_64bits(payload, size) != checksum))
        return fail(WEIR_CORRUPT, "a frame fails its checksum");
    if (in->failed)
        return WEIR_END;
    weir_cursor_t records = weir_cursor(payload, size);
    weir_cursor_raw(&records, follower->visited);
    while (records.left > 0) {
        followed_t record = {0};
        TRY(follower_decode(follower, &records, &record));
        weir_status_t status = visit(follower, &record, context);
        if (status == WEIR_BUSY)
            follower->visited = size - records.left;
        TRY(status);
    }
    follower->visited = 0;
    return WEIR_OK;
}

weir_status_t follower_feed(follower_t *follower, uint64_t offset, weir_bytes_t bytes,
                            followed_fn *visit, void *context)
{
    weir_buffer_t *partial = &follower->partial;
    if (offset > follower->position || follower->position - offset >= bytes.size)
        return WEIR_OK;
    size_t known = follower->position - offset, taken = 0;
    uint64_t start = follower->position - partial->size;
    weir_buffer_raw(partial, (const char *)bytes.data + known, bytes.size - known);
    weir_status_t status = weir_buffer_status(partial);
    for (weir_cursor_t in = weir_cursor(partial->data, partial->size); status == WEIR_OK;) {
        taken = partial->size - in.left;
        status = start + taken == 0 ? take_head(&in) : take_frame(follower, &in, visit, context);
    }
    if (status == WEIR_END)
        memmove(partial->data, partial->data + taken, partial->size -= taken);
    else
        weir_buffer_clear(partial);
    follower->position = start + taken + partial->size;
    return status == WEIR_END || status == WEIR_BUSY
               ? WEIR_OK
               : status_context(status, "at byte %" PRIu64, follower->position);
}

void follower_free(follower_t *follower)
{
    weir_buffer_free(&follower->partial);
    free(follower->places.items);
    free(follower->lists.items);
    free((void *)follower->variables.items);
    scratch_free(&follower->texts);
    free(follower->values.items);
    free(follower->numbers.items);
    *follower = (follower_t){.position = follower->position, .has_ended = follower->has_ended};
}
