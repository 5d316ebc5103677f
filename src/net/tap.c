#include "net/tap.h"

#include <stdlib.h>

struct tap {
    const tap_table_t *table;
    tap_session_t *session;
};

/* A frame that is being delayed, and with it all that follow in its direction. */
typedef struct hold {
    weir_connection_t *connection;
    bool active;
    weir_timer_t timer;
} hold_t;

struct tapped {
    tap_line_t *line;
    hold_t input, output;
    bool input_judged; /* a frame that is delayed, or that its channel cannot take, comes again */
    uint64_t output_left; /* of the frame that was judged last */
};

static const char *const kinds[FRAME_TYPES] = {
    [FRAME_HELLO] = "hello",
    [FRAME_PROOF] = "proof",
    [FRAME_CONNECT] = "connect",
    [FRAME_ACCEPT] = "accept",
    [FRAME_REJECT] = "reject",
    [FRAME_HEARTBEAT] = "heartbeat",
    [FRAME_CLOSE] = "close",
    [FRAME_MESSAGE] = "message",
    [FRAME_RING_OFFER] = "ring-offer",
    [FRAME_RING_START] = "ring-start",
    [FRAME_RING_RECALL] = "ring-recall",
    [FRAME_RING_RETURN] = "ring-return",
    [FRAME_DOORBELL] = "doorbell",
    [FRAME_READ] = "read",
    [FRAME_WRITE] = "write",
    [FRAME_FETCH_ADD] = "fetch-add",
    [FRAME_COMPARE_SWAP] = "compare-swap",
    [FRAME_MAP] = "map",
    [FRAME_CANCEL] = "cancel",
    [FRAME_READ_DATA] = "read-data",
    [FRAME_WRITE_DATA] = "write-data",
    [FRAME_DONE] = "done",
    [FRAME_WINDOW] = "window",
    [FRAME_REVOKE] = "revoke",
    [FRAME_PULL] = "pull",
    [FRAME_KIND] = "kind",
    [FRAME_FABRIC] = "fabric",
    [FRAME_RELEASE] = "release",
    [FRAME_PADDING] = "padding",
};

/* ---- Endpoints ---- */

static weir_status_t parse(char *text, const weir_option_t *options, void *settings)
{
    return options_parse(text, WEIR_FOR_BOTH, &(option_set_t){options, settings}, 1);
}

static weir_status_t start(weir_endpoint_t *endpoint, const char *settings)
{
    static const tap_host_t host = {weir_fail, parse, weir_status_name};
    static const weir_option_t on_or_off = {.key = "tap", .kind = WEIR_OPTION_SWITCH};
    if (!strchr(settings, '=')) {
        bool on;
        if (weir_option_parse(&on_or_off, settings, &on) != WEIR_OK)
            return fail(WEIR_INVALID, "expected on, off, or settings such as log=FILE&drop=0.1");
        if (!on)
            return WEIR_OK;
        settings = "";
    }
    plugin_t plugin;
    TRY(plugin_load("transport", "tap", "weir_tap_plugin", NULL, &plugin));
    struct tap tap = {.table = ((const tap_table_t *(*)(void))plugin.entry)()};
    if (strcmp(tap.table->version, WEIR_VERSION) != 0)
        return fail(WEIR_UNSUPPORTED, "%s is of Weir %s, and this is Weir %s", plugin.path,
                    tap.table->version, WEIR_VERSION);
    TRY(tap.table->open(&host, settings, &tap.session));
    if (!(endpoint->tap = malloc(sizeof tap))) {
        tap.table->close(tap.session);
        return fail_memory();
    }
    *endpoint->tap = tap;
    endpoint->options.rings = 0; /* what is in a ring would go past the tap */
    return WEIR_OK;
}

weir_status_t tap_open(weir_endpoint_t *endpoint)
{
    const char *given = endpoint->options.tap;
    const char *settings = given ? given : secure_getenv("WEIR_TAP");
    if (!settings || !*settings)
        return WEIR_OK;
    return status_context(start(endpoint, settings), "%s='%.200s'", given ? "tap" : "WEIR_TAP",
                          settings);
}

void tap_close(weir_endpoint_t *endpoint)
{
    if (endpoint->tap)
        endpoint->tap->table->close(endpoint->tap->session);
    free(endpoint->tap);
}

/* ---- Connections ---- */

static void release(void *context)
{
    hold_t *hold = context;
    hold->active = false;
    connection_touch(hold->connection);
    if (connection_is_stalled(hold->connection))
        weir_channel_resume(hold->connection->endpoint);
}

static weir_status_t hold_init(hold_t *hold, weir_connection_t *connection)
{
    TRY(timer_init(&hold->timer, connection->endpoint, release, hold));
    hold->connection = connection;
    return WEIR_OK;
}

weir_status_t tap_attach(weir_connection_t *connection)
{
    const struct tap *tap = connection->endpoint->tap;
    if (!tap)
        return WEIR_OK;
    struct tapped *tapped = connection->tap = calloc(1, sizeof *tapped);
    if (tapped && hold_init(&tapped->input, connection) == WEIR_OK &&
        hold_init(&tapped->output, connection) == WEIR_OK &&
        (tapped->line = tap->table->attach(tap->session, connection->transport->name)))
        return WEIR_OK;
    tap_detach(connection);
    return fail_memory();
}

void tap_detach(weir_connection_t *connection)
{
    struct tapped *tapped = connection->tap;
    if (!tapped)
        return;
    if (tapped->line)
        connection->endpoint->tap->table->detach(tapped->line);
    if (tapped->input.connection)
        timer_destroy(&tapped->input.timer);
    if (tapped->output.connection)
        timer_destroy(&tapped->output.timer);
    free(tapped);
    connection->tap = NULL;
}

/* ---- Frames ---- */

static tap_action_t judge(hold_t *hold, bool outgoing, const frame_header_t *header,
                          const void *body)
{
    const weir_connection_t *connection = hold->connection;
    bool is_data = header->type == FRAME_READ_DATA || header->type == FRAME_WRITE_DATA;
    tap_frame_t frame = {kinds[header->type] ? kinds[header->type] : "other",
                         outgoing,
                         header->channel,
                         header->size,
                         {body, is_data ? 0 : header->size}};
    tap_verdict_t verdict = connection->endpoint->tap->table->judge(connection->tap->line, &frame);
    hold->active = verdict.action == TAP_DELAY;
    if (hold->active)
        timer_start(&hold->timer, verdict.seconds);
    return verdict.action;
}

weir_status_t tap_receive(weir_connection_t *connection, wire_frame_t *frame,
                          weir_status_t (*handle)(weir_connection_t *connection,
                                                  wire_frame_t *frame))
{
    struct tapped *tapped = connection->tap;
    tap_action_t action = tapped->input_judged
                              ? TAP_PASS
                              : judge(&tapped->input, false, &frame->header, frame->body.next);
    if (action == TAP_CUT)
        return fail(WEIR_PEER_LOST, "the tap cut the connection");
    if (action == TAP_DROP) {
        /* Nor may it count as a sign of life. */
        connection->heartbeat.heard &= frame->header.type != FRAME_HEARTBEAT;
        return WEIR_OK;
    }
    weir_status_t status = tapped->input.active ? WEIR_BUSY : handle(connection, frame);
    tapped->input_judged = status == WEIR_BUSY;
    return status;
}

tap_action_t tap_next_output(weir_connection_t *connection)
{
    struct tapped *tapped = connection->tap;
    outbox_t *outbox = &connection->outbox;
    if (tapped->output_left > 0)
        return tapped->output.active ? TAP_DELAY : TAP_PASS;
    const unsigned char *next = outbox->queue.data + outbox->sent;
    frame_header_t header;
    memcpy(&header, next, sizeof header);
    tap_action_t action = judge(&tapped->output, true, &header, next + sizeof header);
    if (action == TAP_DROP)
        outbox->sent += sizeof header + header.size;
    else
        tapped->output_left = sizeof header + header.size;
    return action;
}

size_t tap_output_passed(const weir_connection_t *connection)
{
    return connection->tap->output_left;
}

void tap_output_written(weir_connection_t *connection, size_t size)
{
    connection->tap->output_left -= size;
}

tap_action_t tap_datagram(weir_connection_t *connection, bool outgoing, weir_bytes_t message)
{
    tap_frame_t frame = {"datagram", outgoing, WEIR_CHANNEL_EVENTS, message.size, message};
    return connection->endpoint->tap->table->judge(connection->tap->line, &frame).action;
}
