/* weir_stream_status(), and the writer's answer to it. */
#include <stdlib.h>
#include <string.h>

#include "array/engine/stream/sender.h"
#include "array/opening.h"

enum { SMALLEST_READER = 8 };

static void encode_reader(const audience_t *audience, const member_t *member, weir_buffer_t *out)
{
    weir_buffer_text(out, weir_connection_peer(member->connection));
    weir_buffer_text(out, weir_connection_transport(member->connection));
    weir_buffer_varint(out, (uint64_t)member->ranks);
    weir_buffer_u8(out, member->observer);
    weir_buffer_u8(out, audience_is_held_by(audience, member));
    weir_buffer_varint(out, member->horizon);
}

static void decode_reader(weir_cursor_t *in, weir_stream_reader_t *reader)
{
    reader->name = weir_cursor_text(in);
    reader->transport = weir_cursor_text(in);
    reader->ranks = (int)weir_cursor_varint(in);
    reader->observer = weir_cursor_u8(in);
    reader->holds_writer = weir_cursor_u8(in);
    reader->next_step = weir_cursor_varint(in);
}

static uint64_t held_steps(const audience_t *audience)
{
    uint64_t released = audience->relay->notice.awaited > 0 ? 0 : audience->published;
    for (size_t i = 0; i < audience->members.count; i++)
        if (!audience->members.items[i]->observer)
            released = MIN(released, audience->members.items[i]->released);
    return audience->published - released;
}

weir_status_t sender_on_status(weir_call_t *call, weir_bytes_t arguments, void *context)
{
    static const char *const policies[] = {"block", "drop", "spill"};
    (void)arguments;
    const sender_t *sender = context;
    const audience_t *audience = &sender->audience;
    weir_buffer_t out = {0};
    weir_buffer_varint(&out, audience->members.count);
    weir_buffer_text(&out, process_text().s);
    weir_buffer_varint(&out, (uint64_t)sender->group.ranks);
    weir_buffer_text(&out, policies[sender->settings->full]);
    weir_buffer_u8(&out, audience->is_closing);
    weir_buffer_varint(&out, sender->relay.notice.awaited);
    weir_buffer_varint(&out, sender->depot.budget);
    weir_buffer_varint(&out, depot_unreleased_bytes(&sender->depot));
    weir_buffer_varint(&out, held_steps(audience));
    weir_buffer_varint(&out, audience->published + sender->dropped);
    weir_buffer_varint(&out, sender->dropped);
    weir_buffer_varint(&out, audience->discarded);
    weir_buffer_varint(&out, sender->spilled);
    for (size_t i = 0; i < audience->members.count; i++)
        encode_reader(audience, audience->members.items[i], &out);
    weir_status_t status = out.failed ? fail_memory() : weir_reply(call, out.data, out.size);
    weir_buffer_free(&out);
    return status;
}

static void decode_writer(weir_cursor_t *in, weir_stream_status_t *status)
{
    status->reader_count = weir_cursor_count(in, SMALLEST_READER);
    status->writer = weir_cursor_text(in);
    status->ranks = (int)weir_cursor_varint(in);
    status->full = weir_cursor_text(in);
    status->closing = weir_cursor_u8(in);
    status->awaited_readers = weir_cursor_varint(in);
    status->budget = weir_cursor_varint(in);
    status->held_bytes = weir_cursor_varint(in);
    status->held_steps = weir_cursor_varint(in);
    status->committed = weir_cursor_varint(in);
    status->dropped = weir_cursor_varint(in);
    status->discarded = weir_cursor_varint(in);
    status->spilled = weir_cursor_varint(in);
}

/* One allocation: the status, its readers, the pointers to them, and the reply that has the text.
 */
static weir_status_t decode_status(weir_bytes_t reply, weir_stream_status_t **result)
{
    weir_cursor_t in = weir_cursor(reply.data, reply.size);
    size_t count = weir_cursor_count(&in, SMALLEST_READER);
    weir_stream_status_t *status = malloc(
        sizeof *status + count * (sizeof(weir_stream_reader_t) + sizeof(void *)) + reply.size);
    if (!status)
        return fail_memory();
    weir_stream_reader_t *readers = (weir_stream_reader_t *)(status + 1);
    const weir_stream_reader_t **pointers = (const weir_stream_reader_t **)(readers + count);
    if (reply.size > 0)
        memcpy(pointers + count, reply.data, reply.size);
    in = weir_cursor(pointers + count, reply.size);
    decode_writer(&in, status);
    status->readers = pointers;
    for (size_t i = 0; i < count; i++) {
        decode_reader(&in, &readers[i]);
        pointers[i] = &readers[i];
    }
    if (in.failed) {
        free(status);
        return fail(WEIR_CORRUPT, "the writer's status is malformed");
    }
    *result = status;
    return WEIR_OK;
}

static weir_status_t ask_writer(weir_endpoint_t *endpoint, const char *path, meeting_t *meeting,
                                double timeout, weir_stream_status_t **result)
{
    weir_contact_t contact;
    weir_connection_t *connection;
    weir_status_t status =
        meeting ? meeting_find(meeting, &contact) : weir_contact_read(path, &contact);
    if (status == WEIR_OK)
        status =
            weir_connect_wait(endpoint, contact.address, &contact.secret, timeout, &connection);
    if (status == WEIR_NOT_FOUND)
        return status_context(status, "it has no writer");
    TRY(status);
    weir_buffer_t reply = {0};
    status = weir_rpc_call(connection, MESSAGE_STATUS, NULL, 0, timeout, &reply);
    if (status == WEIR_OK)
        status = decode_status(buffer_contents(&reply), result);
    weir_buffer_free(&reply);
    return status;
}

static weir_status_t status_of(const weir_opening_t *opening, weir_stream_status_t **result)
{
    const stream_settings_t *settings = opening->settings;
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = options.thread = false;
    weir_endpoint_t *endpoint = NULL;
    char *path;
    meeting_t *meeting = NULL;
    failure_t failure = {0};
    if (failure_keep(&failure, stream_contact_path(opening->path, &path)) == WEIR_OK &&
        failure_keep(&failure, stream_open_endpoint(settings, options, &endpoint)) == WEIR_OK &&
        failure_keep(&failure, meeting_open(&meeting, opening->path, settings)) == WEIR_OK)
        failure_keep(&failure, ask_writer(endpoint, path, meeting, settings->timeout, result));
    weir_endpoint_close(endpoint, 1);
    meeting_close(meeting);
    free(path);
    return failure_raise(&failure);
}

weir_status_t stream_find_writer(const weir_opening_t *opening, const char *writer)
{
    weir_stream_status_t *found = NULL;
    TRY(status_of(opening, &found));
    bool is_same = found && strcmp(found->writer, writer) == 0;
    free(found);
    return is_same ? WEIR_OK : fail(WEIR_NOT_FOUND, "it now has another writer");
}

weir_status_t weir_stream_status(const char *name, const weir_options_t *options,
                                 weir_stream_status_t **result)
{
    if (!result)
        return fail(WEIR_INVALID, "weir_stream_status() has nowhere to put the status");
    *result = NULL;
    weir_options_t alone = WEIR_OPTIONS_INIT;
    alone.config = options && options->size >= sizeof alone ? options->config : NULL;
    opened_t opened;
    TRY(opened_open(&opened, name, &alone, WEIR_FOR_READER, WEIR_OK));
    const location_t *location = &opened.locations.items[0];
    weir_opening_t opening = opening_for(&opened, location);
    weir_status_t status =
        location->engine == &stream_engine
            ? status_of(&opening, result)
            : fail(WEIR_INVALID, "it is not a stream; a stream's location is stream:NAME");
    status = status_context(status, "%s", location->label);
    opened_close(&opened);
    return status;
}
