#include "flow/provenance/transcript.h"

#include <stdlib.h>
#include <xxhash.h>

#include "flow/provenance/attribute.h"
#include "flow/provenance/places.h"
#include "flow/provenance/secrets.h"

#define PUT(self, sql, ...) clerk_put((self)->roster->clerk, sql, CELLS(__VA_ARGS__))

/* Above the ids of declared files. Sources lie close together, and are therefore spread. */
static cell_t access_id(const transcript_t *self, size_t place)
{
    uint64_t first = XXH3_64bits_withSeed(&self->source, sizeof self->source, self->attempt);
    return WHOLE((first >> 3) + place + ((uint64_t)1 << 62));
}

static weir_status_t on_hello(transcript_t *self, const followed_t *record)
{
    free(self->host);
    self->host = strdup(record->host);
    self->ranks = record->ranks;
    self->program = roster_program(self->roster, record->program);
    roster_host(self->roster, record->host);
    return self->host ? WEIR_OK : fail_memory();
}

static weir_status_t on_place(transcript_t *self, const followed_t *record)
{
    const follower_t *follower = &self->follower;
    const followed_place_t *place = &follower->places.items[record->place];
    place_name_t location = place_name(self->root, place->engine, place->real_path);
    char *name = secrets_scrub(follower->name);
    PUT(self,
        "INSERT OR IGNORE INTO accesses (id, attempt, location, writes, engine, name, host,"
        " program, ranks, first_step, visible, opened) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        access_id(self, record->place), WHOLE(self->attempt), TEXT(location.s),
        WHOLE(follower->writes), TEXT(place->engine), TEXT(name), TEXT(self->host), self->program,
        WHOLE(self->ranks), WHOLE(record->step), WHOLE_IF(place->is_deferred, record->step),
        REAL(record->at));
    free(name);
    return ARRAY_PUSH(self->places, (transcribed_place_t){text_id(location.s), false})
               ? WEIR_OK
               : fail_memory();
}

static weir_status_t on_name(transcript_t *self, const followed_t *record)
{
    const char *name = self->follower.variables.items[record->variable];
    int64_t id = text_id(name);
    PUT(self, "INSERT OR IGNORE INTO names VALUES (?, ?)", WHOLE(id), TEXT(name));
    return ARRAY_PUSH(self->variables, id) ? WEIR_OK : fail_memory();
}

static weir_status_t on_shape(transcript_t *self, const followed_t *record)
{
    static const char *const kinds[] = {
        [WEIR_SCALAR] = "scalar", [WEIR_GLOBAL] = "global", [WEIR_LOCAL] = "local"};
    const weir_variable_t *shape = &record->shape;
    json_t *extents = json_array();
    for (int d = 0; d < shape->ndim; d++)
        json_array_append_new(extents, json_integer((json_int_t)shape->shape[d]));
    weir_buffer_t text = {0};
    PUT(self, "INSERT OR IGNORE INTO shapes VALUES (?, ?, ?, ?, ?, ?, ?)",
        access_id(self, record->place), WHOLE(self->variables.items[record->variable]),
        WHOLE(record->step), TEXT(weir_type_name(shape->type)), TEXT(kinds[shape->kind]),
        WHOLE(shape->constant), TEXT(jsontext_print(&text, extents)));
    weir_buffer_free(&text);
    return WEIR_OK;
}

static weir_status_t on_attribute(transcript_t *self, const followed_t *record)
{
    const followed_attribute_t *attribute = &record->attribute;
    weir_buffer_t text = {0};
    PUT(self, "INSERT OR IGNORE INTO attributes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        access_id(self, record->place),
        WHOLE(attribute->is_global ? 0 : self->variables.items[record->variable]),
        TEXT(attribute->name), WHOLE(record->step), TEXT(weir_type_name(attribute->type)),
        WHOLE(attribute->count), WHOLE(attribute->is_cut),
        TEXT(jsontext_print(&text, attribute_value(attribute))));
    weir_buffer_free(&text);
    return WEIR_OK;
}

static weir_status_t on_ranks(transcript_t *self, const followed_t *record)
{
    weir_cursor_t in = weir_cursor(record->ranges.data, record->ranges.size);
    for (uint64_t rank = 0; in.left > 0 && rank < self->ranks; rank += record->stride) {
        double min = weir_cursor_f64(&in), max = weir_cursor_f64(&in);
        if (!isnan(min))
            PUT(self, "INSERT OR IGNORE INTO ranges VALUES (?, ?, ?, ?, ?, ?, ?)",
                access_id(self, record->place), WHOLE(self->variables.items[record->variable]),
                WHOLE(record->step), WHOLE(rank), WHOLE(MIN(record->stride, self->ranks - rank)),
                REAL(min), REAL(max));
    }
    return WEIR_OK;
}

static weir_status_t on_step(transcript_t *self, const followed_t *record)
{
    const follower_t *follower = &self->follower;
    cell_t access = access_id(self, record->place);
    if (!self->places.items[record->place].has_begun)
        PUT(self, "UPDATE accesses SET began = ? WHERE id = ?", REAL(record->at), access);
    self->places.items[record->place].has_begun = true;
    for (size_t i = 0; i < follower->values.count; i++) {
        const reported_value_t *value = &follower->values.items[i];
        PUT(self, "INSERT OR IGNORE INTO samples VALUES (?, ?, ?, ?, ?, ?)", access,
            WHOLE(self->variables.items[follower->numbers.items[i]]), WHOLE(record->step),
            REAL(value->min), REAL(value->max), REAL(value->mean));
    }
    PUT(self, "INSERT OR IGNORE INTO steps VALUES (?, ?, ?, ?)", access, WHOLE(record->step),
        REAL(record->at), REAL(record->time));
    return WEIR_OK;
}

static weir_status_t on_visible(transcript_t *self, const followed_t *record)
{
    PUT(self, "UPDATE accesses SET visible = max(visible, ?) WHERE id = ?", WHOLE(record->step),
        access_id(self, record->place));
    return WEIR_OK;
}

static void put_read(transcript_t *self, int64_t variable, bool is_read)
{
    if (self->has_entered)
        PUT(self,
            is_read
                ? "INSERT OR IGNORE INTO reads VALUES (?, ?, ?, ?, ?)"
                : "DELETE FROM reads WHERE (place, step, at, access, variable) = (?, ?, ?, ?, ?)",
            WHOLE(self->places.items[self->place].id), WHOLE(self->step), REAL(self->at),
            access_id(self, self->place), WHOLE(variable));
}

static weir_status_t on_enter(transcript_t *self, const followed_t *record)
{
    self->has_entered = true;
    self->place = record->place;
    self->step = record->step;
    self->at = record->at;
    for (size_t i = 0; i < self->read.count; i++)
        put_read(self, self->read.items[i], true);
    return WEIR_OK;
}

static weir_status_t on_read(transcript_t *self, const followed_t *record)
{
    int64_t variable = self->variables.items[record->variable];
    put_read(self, variable, true);
    return ARRAY_PUSH(self->read, variable) ? WEIR_OK : fail_memory();
}

static weir_status_t on_unread(transcript_t *self, const followed_t *record)
{
    int64_t variable = self->variables.items[record->variable];
    put_read(self, variable, false);
    for (size_t i = 0; i < self->read.count; i++)
        if (self->read.items[i] == variable) {
            self->read.items[i] = self->read.items[--self->read.count];
            break;
        }
    return WEIR_OK;
}

static weir_status_t on_close(transcript_t *self, const followed_t *record)
{
    PUT(self, "UPDATE accesses SET closed = ?, finished = ? WHERE id = ?", REAL(record->at),
        WHOLE(record->flag), access_id(self, record->place));
    return WEIR_OK;
}

/* A few bytes may make many rows, as when a reader of many variables enters a step. */
static weir_status_t visit(const follower_t *follower, const followed_t *record, void *context)
{
    static weir_status_t (*const handlers[])(transcript_t *, const followed_t *) = {
        [WEIR_SPOOL_HELLO] = on_hello,         [WEIR_SPOOL_PLACE] = on_place,
        [WEIR_SPOOL_NAME] = on_name,           [WEIR_SPOOL_SHAPE] = on_shape,
        [WEIR_SPOOL_STEP] = on_step,           [WEIR_SPOOL_VISIBLE] = on_visible,
        [WEIR_SPOOL_ENTER] = on_enter,         [WEIR_SPOOL_READ] = on_read,
        [WEIR_SPOOL_UNREAD] = on_unread,       [WEIR_SPOOL_CLOSE] = on_close,
        [WEIR_SPOOL_ATTRIBUTE] = on_attribute, [WEIR_SPOOL_RANKS] = on_ranks,
    };
    (void)follower;
    transcript_t *self = context;
    if (record->kind >= COUNT_OF(handlers) || !handlers[record->kind])
        return WEIR_OK;
    TRY(handlers[record->kind](self, record));
    return clerk_is_full(self->roster->clerk) ? WEIR_BUSY : WEIR_OK;
}

weir_status_t transcript_feed(transcript_t *transcript, uint64_t offset, weir_bytes_t bytes)
{
    return follower_feed(&transcript->follower, offset, bytes, visit, transcript);
}

void transcript_free(transcript_t *transcript)
{
    free(transcript->host);
    free(transcript->places.items);
    free(transcript->variables.items);
    free(transcript->read.items);
    follower_free(&transcript->follower);
    *transcript = (transcript_t){.follower = transcript->follower};
}
