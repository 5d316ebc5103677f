/* From a connected socket to an open connection. Each side sends a nonce, then an HMAC of both
 * under the secret. Only after that do they introduce themselves. */
#include <math.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>

#include "net/connection.h"
#include "net/datagram/flow.h"
#include "net/fabric/fabric.h"
#include "net/request.h"
#include "net/tap.h"
#include "net/transport/tls.h"

enum { PROOF_SIZE = 32 };

/* By default OpenSSL frees its tables in exit(), while the thread of an endpoint that is still open
 * may be using them. Only its first call in a process can prevent that. */
__attribute__((constructor)) static void keep_openssl_at_exit(void)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

weir_status_t handshake_start(weir_connection_t *connection, int socket)
{
    handshake_t *handshake = connection->handshake;
    handshake->started = clock_now();
    connection->link.socket = socket;
    connection->state = CONNECTION_AWAITING_HELLO;
    if (connection->transport->attach)
        TRY(connection->transport->attach(&connection->link, connection->dialled));
    return connection->endpoint->tls ? tls_start(connection) : handshake_greet(connection);
}

weir_status_t handshake_greet(weir_connection_t *connection)
{
    handshake_t *handshake = connection->handshake;
    TRY(tap_attach(connection));
    TRY(io_random(handshake->own_nonce, NONCE_SIZE));

    size_t mark;
    weir_buffer_t *hello = outbox_begin(connection, FRAME_HELLO, &mark);
    weir_buffer_u32(hello, WIRE_MAGIC);
    weir_buffer_u32(hello, WIRE_VERSION);
    weir_buffer_u64(hello, handshake->listener.id);
    weir_buffer_raw(hello, handshake->own_nonce, NONCE_SIZE);
    outbox_finish(connection, mark);
    heartbeat_start(connection);
    outbox_flush(connection); /* now, so that a peer that is refused can tell why */
    return WEIR_OK;
}

void handshake_free(weir_connection_t *connection)
{
    handshake_t *handshake = connection->handshake;
    if (!handshake)
        return;
    weir_buffer_free(&handshake->greeting);
    weir_buffer_free(&handshake->early);
    explicit_bzero(&handshake->secret, sizeof handshake->secret);
    free(handshake);
    connection->handshake = NULL;
}

/* The role keeps a proof from being reflected, and the id from being relayed to another endpoint
 * that shares the secret. */
static weir_status_t make_proof(const weir_connection_t *connection, bool by_dialler,
                                unsigned char *proof)
{
    const handshake_t *handshake = connection->handshake;
    bool dialled = connection->dialled;
    unsigned char text[1 + sizeof(uint64_t) + 2 * NONCE_SIZE] = {by_dialler ? 'D' : 'L'};
    unsigned char *next = mempcpy(text + 1, &handshake->listener.id, sizeof(uint64_t));
    next = mempcpy(next, dialled ? handshake->own_nonce : handshake->peer_nonce, NONCE_SIZE);
    memcpy(next, dialled ? handshake->peer_nonce : handshake->own_nonce, NONCE_SIZE);
    if (!HMAC(EVP_sha256(), handshake->secret.bytes, sizeof handshake->secret, text, sizeof text,
              proof, NULL))
        return fail(WEIR_IO, "OpenSSL cannot compute HMAC-SHA256; check its configuration");
    return WEIR_OK;
}

weir_status_t handshake_hello(weir_connection_t *connection, wire_frame_t *frame)
{
    handshake_t *handshake = connection->handshake;
    if (weir_cursor_u32(&frame->body) != WIRE_MAGIC)
        return fail_protocol("something other than Weir's protocol");
    uint32_t version = weir_cursor_u32(&frame->body);
    if (version != WIRE_VERSION)
        return fail(WEIR_UNSUPPORTED, "it speaks version %u of the protocol, and this Weir %d",
                    version, WIRE_VERSION);
    uint64_t id = weir_cursor_u64(&frame->body);
    const void *nonce = weir_cursor_raw(&frame->body, NONCE_SIZE);
    if (frame->body.failed)
        return fail_protocol("a hello that is cut short");
    if (id != 0 && handshake->listener.id != 0 && id != handshake->listener.id)
        return fail(WEIR_NOT_FOUND, "the address was an earlier endpoint's");
    if (connection->dialled)
        handshake->listener.id = id;
    memcpy(handshake->peer_nonce, nonce, NONCE_SIZE);

    unsigned char proof[PROOF_SIZE];
    TRY(make_proof(connection, connection->dialled, proof));
    connection->state = CONNECTION_AWAITING_PROOF;
    outbox_frame(connection, FRAME_PROOF, proof, sizeof proof);
    outbox_flush(connection);
    return WEIR_OK;
}

static void introduce(weir_connection_t *connection, frame_type_t type, weir_bytes_t greeting)
{
    const weir_endpoint_t *endpoint = connection->endpoint;
    size_t mark;
    weir_buffer_t *body = outbox_begin(connection, type, &mark);
    weir_buffer_f64(body, endpoint->options.timeout);
    weir_buffer_u64(body, endpoint->options.message_limit);
    weir_buffer_u64(body, events_largest_message(endpoint));
    weir_buffer_text(body, process_text().s);
    weir_buffer_bytes(body, greeting.data, greeting.size);
    outbox_finish(connection, mark);
}

weir_status_t handshake_proof(weir_connection_t *connection, wire_frame_t *frame)
{
    unsigned char expected[PROOF_SIZE];
    TRY(make_proof(connection, !connection->dialled, expected));
    const void *proof = weir_cursor_raw(&frame->body, PROOF_SIZE);
    if (!proof || CRYPTO_memcmp(proof, expected, PROOF_SIZE) != 0)
        return fail(WEIR_DENIED, "the two sides have different secrets");
    connection->state = CONNECTION_AWAITING_INTRODUCTION;
    if (connection->fabric)
        fabric_introduce(connection);
    if (connection->kind != WEIR_RELIABLE_ORDERED)
        TRY(kind_propose(connection));
    if (connection->dialled)
        introduce(connection, FRAME_CONNECT, buffer_contents(&connection->handshake->greeting));
    return WEIR_OK;
}

static void open_connection(weir_connection_t *connection)
{
    handshake_t *handshake = connection->handshake;
    uint64_t request = handshake->request;
    weir_buffer_t greeting = handshake->greeting;
    handshake->greeting = (weir_buffer_t){0};

    if (!connection->dialled)
        introduce(connection, FRAME_ACCEPT, (weir_bytes_t){0});
    connection->state = CONNECTION_OPEN;
    connection->announced = true;
    outbox_open(connection);
    handshake_free(connection);
    heartbeat_start(connection);
    if (connection->given_up)
        connection_say_farewell(connection, FRAME_CLOSE, "");
    else
        rma_start_waiting(connection);

    if (connection->dialled) {
        request_finish(connection, request, WEIR_OK);
        event_announce(connection, WEIR_EVENT_CONNECTED, (weir_bytes_t){0});
    } else {
        event_announce(connection, WEIR_EVENT_ACCEPTED, buffer_contents(&greeting));
    }
    weir_buffer_free(&greeting);
}

static weir_status_t read_introduction(weir_connection_t *connection, weir_cursor_t *body)
{
    peer_t peer = {.timeout = weir_cursor_f64(body)};
    peer.message_limit = weir_cursor_u64(body);
    peer.event_limit = weir_cursor_u64(body);
    snprintf(peer.name.s, sizeof peer.name.s, "%s", weir_cursor_text(body));
    weir_bytes_t greeting = weir_cursor_bytes(body);
    if (body->failed || isnan(peer.timeout) || MAX(peer.message_limit, peer.event_limit) > 2 * GIB)
        return fail_protocol("a malformed introduction");
    connection->peer = peer;
    weir_buffer_clear(&connection->handshake->greeting);
    weir_buffer_raw(&connection->handshake->greeting, greeting.data, greeting.size);
    return weir_buffer_status(&connection->handshake->greeting);
}

weir_status_t handshake_introduction(weir_connection_t *connection, wire_frame_t *frame)
{
    if (connection->dialled != (frame->header.type == FRAME_ACCEPT))
        return fail_protocol("the other side's introduction");
    TRY(read_introduction(connection, &frame->body));
    if (connection->dialled || !connection->endpoint->options.screen) {
        open_connection(connection);
        return WEIR_OK;
    }
    connection->state = CONNECTION_KNOCKING;
    connection->announced = true;
    heartbeat_start(connection);
    event_announce(connection, WEIR_EVENT_KNOCK, buffer_contents(&connection->handshake->greeting));
    return WEIR_OK;
}

weir_status_t handshake_rejection(weir_connection_t *connection, wire_frame_t *frame)
{
    (void)connection;
    return fail(WEIR_DENIED, "it rejected the connection%s%.*s", frame->body.left ? ": " : "",
                (int)frame->body.left, (const char *)frame->body.next);
}

weir_status_t weir_accept(weir_connection_t *connection)
{
    LOCKED(connection->endpoint);
    TRY(connection_check(connection));
    if (connection->state != CONNECTION_KNOCKING)
        return fail(WEIR_INVALID, "%s is not waiting to be accepted", connection->peer.name.s);
    /* The loop does the rest, since that calls the program back. */
    connection->handshake->accepted = true;
    timer_start(&connection->timer, 0);
    return WEIR_OK;
}

bool handshake_must_finish(const weir_connection_t *connection)
{
    const handshake_t *handshake = connection->handshake;
    return handshake && (connection->dialled ? handshake->early.size > 0 : handshake->accepted);
}

bool handshake_finish_accepting(weir_connection_t *connection)
{
    if (connection->state != CONNECTION_KNOCKING || !connection->handshake->accepted)
        return false;
    open_connection(connection);
    return true;
}
