/* OpenSSL never writes to the socket itself. It seals a batch of records into memory, and they
 * leave in one system call. What the socket does not take is kept, and the plain bytes are not
 * reported as sent until it has gone; so the connection goes on offering them, and waits as it
 * would on tcp.
 */
#include "net/transport/tls.h"

#include <errno.h>
#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "net/transport/inet.h"
#include "net/transport/socket.h"
#include "net/transport/trust.h"

enum { BATCH = 128 << 10, READ_AHEAD = 64 << 10 };

struct tls {
    SSL_CTX *context;
    BIO_METHOD *method;
    weir_transport_t transport;
    char names[WEIR_ADDRESS_MAX]; /* tls_name */
    /* Connections share these. */
    weir_buffer_t sealed;
    unsigned char plain[BATCH];
};

/* What only the TLS handshake needs. */
typedef struct opening {
    scrutiny_t scrutiny;
    unsigned char first[sizeof(frame_header_t) + sizeof(uint32_t)]; /* that the peer sent */
    size_t first_size;
    void (*ready)(watch_t *watch, uint32_t events); /* the connection's own */
} opening_t;

typedef struct session {
    weir_connection_t *connection;
    struct tls *tls;
    SSL *ssl;
    opening_t *opening;

    weir_buffer_t unsent; /* sealed bytes, of which `sent` have gone */
    size_t sent;
    size_t owed; /* plain bytes that are sealed, and not yet reported as sent */

    bool drained;     /* the last read emptied the socket */
    bool holds_input; /* which epoll cannot see, and so `timer` stands in for it */
    bool ended;
    int error;
    weir_timer_t timer;
} session_t;

/* ---- Beneath OpenSSL ---- */

static int bio_write(BIO *bio, const char *data, int size)
{
    weir_buffer_t *sealed = &((session_t *)BIO_get_data(bio))->tls->sealed;
    weir_buffer_raw(sealed, data, (size_t)size);
    return size;
}

static int bio_read(BIO *bio, char *data, int size)
{
    session_t *session = BIO_get_data(bio);
    ssize_t got = recv(session->connection->link.socket, data, (size_t)size, 0);
    session->drained = got < size;
    BIO_clear_retry_flags(bio);
    if (got <= 0) {
        /* OpenSSL is not told of the end: a CLOSE frame, inside TLS, marks a proper one. */
        session->ended = got == 0 || (errno != EAGAIN && errno != EINTR);
        session->error = got < 0 ? errno : 0;
        BIO_set_retry_read(bio);
        return -1;
    }
    opening_t *opening = session->opening;
    if (opening) {
        size_t kept = MIN((size_t)got, sizeof opening->first - opening->first_size);
        memcpy(opening->first + opening->first_size, data, kept);
        opening->first_size += kept;
    }
    return (int)got;
}

static long bio_control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* Sends what was kept, and then what has just been sealed. False, with errno, if any is left. */
static bool send_sealed(session_t *session)
{
    weir_buffer_t *sealed = &session->tls->sealed;
    weir_buffer_t *unsent = &session->unsent;
    struct iovec parts[] = {
        {unsent->data ? unsent->data + session->sent : NULL, unsent->size - session->sent},
        {sealed->data, sealed->size}};
    unsent->failed |= sealed->failed;
    bool idle = unsent->failed || parts[0].iov_len + parts[1].iov_len == 0;
    ssize_t result = idle ? 0 : socket_send(&session->connection->link, parts, 2, false, -1);
    int code = result < 0 ? errno : EAGAIN;

    size_t sent = (size_t)MAX(result, 0);
    size_t of_sealed = sent - MIN(sent, parts[0].iov_len);
    session->sent += sent - of_sealed;
    if (of_sealed < sealed->size)
        weir_buffer_raw(unsent, sealed->data + of_sealed, sealed->size - of_sealed);
    weir_buffer_clear(sealed);
    if (unsent->failed || session->sent < unsent->size) {
        errno = unsent->failed ? ENOMEM : code;
        return false;
    }
    weir_buffer_free(unsent);
    session->sent = 0;
    return true;
}

/* ---- The transport ---- */

static bool seal(session_t *session, const void *data, size_t size)
{
    size_t written;
    ERR_clear_error();
    if (SSL_write_ex(session->ssl, data, size, &written) == 1) {
        session->owed += size;
        return true;
    }
    ERR_clear_error();
    weir_buffer_clear(&session->tls->sealed);
    errno = EPIPE;
    return false;
}

static ssize_t report_sent(session_t *session, size_t offered)
{
    if (!send_sealed(session))
        return -1;
    size_t sent = MIN(session->owed, offered);
    session->owed -= sent;
    return (ssize_t)sent;
}

static ssize_t tls_send(weir_link_t *link, const struct iovec *parts, size_t count, bool more,
                        int descriptor)
{
    (void)more, (void)descriptor;
    session_t *session = link->state;
    bool fresh = session->owed == 0;
    size_t offered = 0;
    for (size_t i = 0; i < count; offered += parts[i++].iov_len) {
        size_t size = fresh ? MIN(parts[i].iov_len, BATCH - session->owed) : 0;
        if (size > 0 && !seal(session, parts[i].iov_base, size))
            return -1;
    }
    return report_sent(session, offered);
}

static ssize_t tls_send_file(weir_link_t *link, int file, uint64_t offset, size_t size)
{
    session_t *session = link->state;
    if (session->owed == 0) {
        ssize_t got = pread(file, session->tls->plain, MIN(size, BATCH), (off_t)offset);
        if (got <= 0)
            return got;
        if (!seal(session, session->tls->plain, (size_t)got))
            return -1;
    }
    return report_sent(session, size);
}

static void wake_for_held_input(session_t *session)
{
    if (session->holds_input && !timer_is_running(&session->timer))
        timer_start(&session->timer, 0);
}

static void deliver_held_input(void *context)
{
    session_t *session = context;
    watch_t *watch = &session->connection->watch;
    if (session->holds_input && (watch->events & EPOLLIN))
        watch->ready(watch, EPOLLIN);
}

static ssize_t tls_receive(weir_link_t *link, void *data, size_t size, int *descriptor)
{
    (void)descriptor;
    session_t *session = link->state;
    size_t total = 0;
    int outcome = SSL_ERROR_NONE;
    ERR_clear_error();
    session->drained = false;
    while (total < size && outcome == SSL_ERROR_NONE &&
           (!session->drained || SSL_has_pending(session->ssl))) {
        size_t got = 0;
        if (SSL_read_ex(session->ssl, (char *)data + total, size - total, &got) != 1)
            outcome = SSL_get_error(session->ssl, 0);
        total += got;
    }
    send_sealed(session); /* an alert, if anything */
    session->holds_input = outcome == SSL_ERROR_NONE && SSL_has_pending(session->ssl);
    wake_for_held_input(session);

    if (outcome == SSL_ERROR_ZERO_RETURN)
        return (ssize_t)total;
    if (outcome == SSL_ERROR_SSL || outcome == SSL_ERROR_SYSCALL) {
        errno = EPROTO;
        return -1;
    }
    if (total > 0)
        return (ssize_t)total;
    errno = session->ended ? session->error : EAGAIN;
    return session->ended && session->error == 0 ? 0 : -1;
}

static void end_opening(session_t *session)
{
    if (session->opening)
        session->connection->watch.ready = session->opening->ready;
    free(session->opening);
    session->opening = NULL;
}

static void tls_detach(weir_link_t *link)
{
    session_t *session = link->state;
    end_opening(session);
    SSL_free(session->ssl);
    weir_buffer_free(&session->unsent);
    timer_destroy(&session->timer);
    session->connection->transport = &tcp_transport;
    free(session);
}

static session_t *session_of(const weir_connection_t *connection)
{
    const struct tls *tls = connection->endpoint->tls;
    return tls && connection->transport == &tls->transport ? connection->link.state : NULL;
}

void tls_resume(weir_connection_t *connection)
{
    if (session_of(connection))
        wake_for_held_input(session_of(connection));
}

weir_status_t tls_failure(const weir_connection_t *connection)
{
    weir_status_t status = trust_explain(session_of(connection)->ssl, NULL);
    ERR_clear_error();
    /* A dialler's handshake ends before the listener has judged it. */
    return connection->state == CONNECTION_AWAITING_HELLO ? WEIR_DENIED : status;
}

/* ---- The handshake ---- */

static bool is_record(const unsigned char *bytes)
{
    return (bytes[0] == SSL3_RT_HANDSHAKE || bytes[0] == SSL3_RT_ALERT) &&
           bytes[1] == SSL3_VERSION_MAJOR;
}

weir_status_t tls_check_absent(const frame_header_t *header)
{
    if (!is_record((const unsigned char *)header))
        return WEIR_OK;
    return fail(WEIR_DENIED, "it uses TLS, and this side does not; set tls_ca and tls_certificate "
                             "here too");
}

static weir_status_t refuse_plain_peer(session_t *session)
{
    /* A fatal alert, padded to the size of a frame's header so that the peer looks at it. */
    static const unsigned char alert[sizeof(frame_header_t)] = {
        SSL3_RT_ALERT, SSL3_VERSION_MAJOR, 3, 0, 2, SSL3_AL_FATAL, SSL3_AD_HANDSHAKE_FAILURE};
    uint32_t magic;
    memcpy(&magic, session->opening->first + sizeof(frame_header_t), sizeof magic);
    if (magic != WIRE_MAGIC)
        return fail_protocol("something other than TLS");
    weir_buffer_raw(&session->tls->sealed, alert, sizeof alert);
    send_sealed(session);
    return fail(WEIR_DENIED, "it does not use TLS, and this side does; set tls_ca and "
                             "tls_certificate there too");
}

static weir_status_t shake_hands(session_t *session)
{
    weir_connection_t *connection = session->connection;
    ERR_clear_error();
    int result = SSL_do_handshake(session->ssl);
    bool waiting = result != 1 && SSL_get_error(session->ssl, result) == SSL_ERROR_WANT_READ;
    connection->outbox.blocked = !send_sealed(session) && errno == EAGAIN;
    connection_rewatch(connection);
    if (waiting)
        return session->ended ? fail(WEIR_PEER_LOST, "it hung up during the TLS handshake")
                              : weir_buffer_status(&session->unsent);
    if (result != 1) {
        weir_status_t status = is_record(session->opening->first)
                                   ? trust_explain(session->ssl, &session->opening->scrutiny)
                                   : refuse_plain_peer(session);
        ERR_clear_error();
        return status;
    }
    end_opening(session);
    session->holds_input = SSL_has_pending(session->ssl);
    wake_for_held_input(session);
    return handshake_greet(connection);
}

static void on_handshake(watch_t *watch, uint32_t events)
{
    (void)events;
    weir_connection_t *connection = CONTAINER_OF(watch, weir_connection_t, watch);
    weir_status_t status = shake_hands(connection->link.state);
    if (status != WEIR_OK)
        connection_fail(connection, status);
}

/* Unless tls_name says otherwise, a listener must be the host that the address names. */
static void expect_names(const session_t *session, scrutiny_t *scrutiny)
{
    const handshake_t *handshake = session->connection->handshake;
    if (*session->tls->names || !session->connection->dialled) {
        snprintf(scrutiny->names, sizeof scrutiny->names, "%s", session->tls->names);
        return;
    }
    address_part_t host = {""};
    address_part_t route = {""};
    address_value(handshake->address, "host", 0, &host);
    address_value(handshake->address, "tcp", handshake->route_index - 1, &route);
    snprintf(scrutiny->names, sizeof scrutiny->names, "%s%s%s", host.text, *host.text ? "|" : "",
             inet_route_host(route.text).text);
}

weir_status_t tls_start(weir_connection_t *connection)
{
    struct tls *tls = connection->endpoint->tls;
    session_t *session = calloc(1, sizeof *session);
    if (!session ||
        timer_init(&session->timer, connection->endpoint, deliver_held_input, session) != WEIR_OK) {
        free(session);
        return fail_memory();
    }
    session->connection = connection;
    session->tls = tls;
    connection->link.state = session;
    connection->transport = &tls->transport;

    BIO *bio;
    if (!(session->opening = calloc(1, sizeof *session->opening)))
        return fail_memory();
    session->opening->ready = connection->watch.ready;
    connection->watch.ready = on_handshake;
    if (!(session->ssl = SSL_new(tls->context)) ||
        !SSL_set_app_data(session->ssl, &session->opening->scrutiny) ||
        !(bio = BIO_new(tls->method)))
        return fail_memory();
    BIO_set_data(bio, session);
    SSL_set_bio(session->ssl, bio, bio);
    (connection->dialled ? SSL_set_connect_state : SSL_set_accept_state)(session->ssl);
    expect_names(session, &session->opening->scrutiny);
    heartbeat_start(connection);
    /* The first step is the loop's too, so that every failure is reported in one way. */
    connection->outbox.blocked = true;
    connection_rewatch(connection);
    return WEIR_OK;
}

/* ---- Endpoints ---- */

static weir_status_t check_options(const weir_endpoint_t *endpoint)
{
    const char *names = endpoint->options.tls_name;
    if (endpoint->transport && endpoint->transport != &tcp_transport)
        return fail(WEIR_INVALID, "TLS works on transport 'tcp' only, not on '%s'",
                    endpoint->transport->name);
    if (names && (!*names || strlen(names) >= WEIR_ADDRESS_MAX))
        return fail(WEIR_INVALID, "tls_name has 1 to %d bytes", WEIR_ADDRESS_MAX - 1);
    return WEIR_OK;
}

weir_status_t tls_open(weir_endpoint_t *endpoint)
{
    const weir_endpoint_options_t *options = &endpoint->options;
    if (!options->tls_ca && !options->tls_certificate && !options->tls_key && !options->tls_name)
        return WEIR_OK;
    TRY(check_options(endpoint));
    struct tls *tls = endpoint->tls = calloc(1, sizeof *tls);
    if (!tls || !(tls->method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weir")))
        return fail_memory();
    BIO_meth_set_write(tls->method, bio_write);
    BIO_meth_set_read(tls->method, bio_read);
    BIO_meth_set_ctrl(tls->method, bio_control);
    snprintf(tls->names, sizeof tls->names, "%s", options->tls_name ? options->tls_name : "");

    endpoint->transport = &tcp_transport;
    tls->transport = tcp_transport;
    tls->transport.send = tls_send;
    tls->transport.send_file = tls_send_file;
    tls->transport.receive = tls_receive;
    tls->transport.detach = tls_detach;

    TRY(trust_load(options, &tls->context));
    SSL_CTX_set_mode(tls->context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(tls->context, 1);
    SSL_CTX_set_default_read_buffer_len(tls->context, READ_AHEAD);
    return WEIR_OK;
}

void tls_close(weir_endpoint_t *endpoint)
{
    struct tls *tls = endpoint->tls;
    if (!tls)
        return;
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->method);
    weir_buffer_free(&tls->sealed);
    free(tls);
}
