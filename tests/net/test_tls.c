/* TLS: what works over it, what it hides, and whom it refuses. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weir/array.h>

#include "pair.h"

enum { DAY = 86400, LARGE = 6 << 20 };

/* ---- Certificates ---- */

typedef struct identity {
    EVP_PKEY *key;
    X509 *certificate;
} identity_t;

static void extend(X509 *certificate, int kind, const char *value)
{
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, kind, value);
    REQUIRE(extension && X509_add_ext(certificate, extension, -1));
    X509_EXTENSION_free(extension);
}

/* Writes NAME.pem, with the key unless it is an authority's, which a NULL `names` makes it. */
static identity_t issue(const char *name, const identity_t *issuer, const char *names, long life)
{
    identity_t made = {EVP_EC_gen("P-256"), X509_new()};
    X509 *certificate = made.certificate;
    issuer = issuer ? issuer : &made;
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -2L * DAY);
    X509_gmtime_adj(X509_getm_notAfter(certificate), life);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)name, -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate));
    X509_set_pubkey(certificate, made.key);
    extend(certificate, names ? NID_subject_alt_name : NID_basic_constraints,
           names ? names : "critical,CA:TRUE");
    REQUIRE(X509_sign(certificate, issuer->key, EVP_sha256()));

    char path[64];
    snprintf(path, sizeof path, "%s.pem", name);
    FILE *file = fopen(path, "we");
    REQUIRE(file && PEM_write_X509(file, certificate));
    REQUIRE(!names || PEM_write_PrivateKey(file, made.key, NULL, NULL, 0, NULL, NULL));
    fclose(file);
    return made;
}

static void issue_all(void)
{
    char host[80] = "DNS:";
    gethostname(host + 4, sizeof host - 5);
    identity_t ca = issue("ca", NULL, NULL, DAY);
    identity_t other_ca = issue("other-ca", NULL, NULL, DAY);
    identity_t all[] = {
        ca,
        other_ca,
        issue("server", &ca, host, DAY),
        issue("numeric", &ca, "IP:127.0.0.1", DAY),
        issue("client", &ca, "DNS:client.example", DAY),
        issue("expired", &ca, host, -DAY),
        issue("foreign", &other_ca, host, DAY),
    };
    FILE *file = fopen("locked.key", "we");
    REQUIRE(PEM_write_PrivateKey(file, all[2].key, EVP_aes_128_cbc(), NULL, 0, NULL, "passphrase"));
    fclose(file);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        EVP_PKEY_free(all[i].key);
        X509_free(all[i].certificate);
    }
}

/* No transport is named, so shm would be chosen if TLS allowed it. NULL is no TLS. */
static weir_endpoint_options_t tls_options(const char *certificate, const char *name)
{
    weir_endpoint_options_t options = queue_options(8);
    options.event_buffer_size = 256 << 10;
    options.tls_ca = certificate ? "ca.pem" : NULL;
    options.tls_certificate = certificate;
    options.tls_name = name;
    return options;
}

static pair_t open_tls_pair(void)
{
    issue_all();
    weir_endpoint_options_t server = tls_options("server.pem", NULL);
    weir_endpoint_options_t client = tls_options("client.pem", NULL);
    return open_pair(&server, &client);
}

/* ---- What works over it ---- */

static void tls_name_has_up_to_511_bytes(void **state)
{
    (void)state;
    char names[513] = {0};
    memset(names, 'x', 512);
    issue_all();
    weir_endpoint_t *endpoint;
    weir_endpoint_options_t options = tls_options("server.pem", names);
    REQUIRE_ERROR(weir_endpoint_open(&endpoint, &options), WEIR_INVALID, "511 bytes");
    options.tls_name++;
    weir_endpoint_close(open_endpoint(&options), 0);
}

static size_t size_of_message(uint64_t number)
{
    return 8 + random_below(&number, number % 16 ? 300 : 200 << 10);
}

/* The small queue stalls the connection again and again, with records that are read in part. */
static void a_backlog_of_messages_arrives_whole_and_then_the_close(void **state)
{
    (void)state;
    enum { COUNT = 3000 };
    pair_t pair = open_tls_pair();
    REQUIRE_TEXT(weir_connection_transport(pair.dialled), "tcp");
    weir_endpoint_lock(pair.client);
    for (uint64_t i = 0; i < COUNT; i++)
        REQUIRE_OK(send_numbered(pair.dialled, i, size_of_message(i)));
    REQUIRE(weir_connection_backlog(pair.dialled) > 0);
    weir_endpoint_unlock(pair.client);
    for (uint64_t i = 0; i < COUNT; i++)
        expect_numbered(pair.server, i, size_of_message(i));
    weir_connection_close(pair.dialled);
    skip_event(pair.server, WEIR_EVENT_CLOSED);
    close_pair(&pair);
}

static void move(weir_connection_t *connection, bool write, const weir_region_t *region,
                 char *local, size_t size)
{
    weir_rma_piece_t piece = {weir_region_key(region), 0, local, size};
    weir_request_t *request;
    REQUIRE_OK((write ? weir_rma_write : weir_rma_read)(connection, &piece, 1, NULL, &request));
    REQUIRE_OK(weir_request_wait(request, 10)); /* sooner than a heartbeat would wake it */
    weir_request_free(request);
}

static void rma_moves_allocated_and_registered_memory(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 16383, 16385, 70000, (256 << 10) + 1, LARGE};
    const unsigned rights = WEIR_REMOTE_READ | WEIR_REMOTE_WRITE;
    pair_t pair = open_tls_pair();
    char *local = malloc(LARGE);
    char *remote = malloc(LARGE);
    weir_region_t *regions[2];
    REQUIRE_OK(weir_region_allocate(pair.server, LARGE, rights, &regions[0]));
    REQUIRE_OK(weir_region_register(pair.server, remote, LARGE, rights, &regions[1]));
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        size_t size = sizes[i / 2];
        fill_pattern(local, size, i, 0);
        move(pair.dialled, true, regions[i % 2], local, size);
        memset(local, 0, size);
        move(pair.dialled, false, regions[i % 2], local, size);
        REQUIRE(has_pattern(local, size, i, 0));
    }
    weir_connection_abort(pair.dialled);
    expect_loss(pair.server, WEIR_PEER_LOST, "dropped the connection");
    close_pair(&pair);
    free(local);
    free(remote);
}

static void write_stream(void *argument)
{
    (void)argument;
    weir_writer_t *writer, *second;
    weir_box_t box = {.ndim = 1, .shape = {LARGE}, .count = {LARGE}};
    REQUIRE_OK(weir_writer_open(&writer, "fields", NULL));
    REQUIRE_STATUS(weir_writer_open(&second, "fields", NULL), WEIR_BUSY);
    REQUIRE_STATUS(weir_writer_open(&second, "stream:live", NULL), WEIR_BUSY);
    tell_parent("open");
    for (int step = 0; step < 2; step++) {
        void *data;
        REQUIRE_OK(weir_reserve(writer, "T", WEIR_U8, &box, &data));
        fill_pattern(data, LARGE, (uint64_t)step, 0);
        REQUIRE_OK(weir_commit(writer));
    }
    REQUIRE_OK(weir_writer_close(writer));
}

static void a_stream_takes_it_from_weir_ini_and_a_tap_sees_through_it(void **state)
{
    (void)state;
    issue_all();
    write_text_file("weir.ini", "[fields]\n"
                                "to = stream:live?tls_ca=ca.pem&tls_certificate=server.pem\n"
                                "from = stream:live?tls_ca=ca.pem&tls_certificate=client.pem"
                                "&tap=log=tap.log\\&delay=1ms\n");
    child_t child = spawn(write_stream, NULL);
    wait_for_line(&child, "open");
    weir_reader_t *reader;
    REQUIRE_OK(weir_reader_open(&reader, "stream:live", NULL));
    REQUIRE_ERROR(weir_next_step(reader, PATIENCE), WEIR_DENIED, "it uses TLS");
    weir_reader_close(reader);

    REQUIRE_OK(weir_reader_open(&reader, "fields", NULL));
    for (int step = 0; step < 2; step++) {
        const void *data;
        REQUIRE_OK(weir_next_step(reader, PATIENCE));
        REQUIRE_OK(weir_borrow(reader, "T", WEIR_U8, NULL, &data));
        REQUIRE(has_pattern(data, LARGE, (uint64_t)step, 0));
    }
    REQUIRE_STATUS(weir_next_step(reader, PATIENCE), WEIR_END);
    weir_reader_close(reader);
    join_child(&child);
    char *log = read_whole_file("tap.log", NULL);
    REQUIRE(strstr(log, "< notify:step") && strstr(log, "< read-data") && strstr(log, "DELAYED"));
    free(log);
}

/* ---- What it hides ---- */

static const char MARKER[] = "a sentence that must not be seen";

/* Passes one connection on to the port that the test names, and tells it if MARKER went by. Any
 * piece of over 4 KiB has a bit flipped. */
static void relay(void *argument)
{
    (void)argument;
    struct sockaddr_in at = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(bind(listener, (struct sockaddr *)&at, sizeof at) == 0 && listen(listener, 1) == 0);
    REQUIRE(getsockname(listener, (struct sockaddr *)&at, &(socklen_t){sizeof at}) == 0);
    tell_parent("tcp=127.0.0.1:%d", ntohs(at.sin_port));
    at.sin_port = htons((uint16_t)strtol(parent_line(), NULL, 10));
    struct pollfd ends[] = {{accept(listener, NULL, NULL), POLLIN, 0},
                            {socket(AF_INET, SOCK_STREAM, 0), POLLIN, 0}};
    REQUIRE(connect(ends[1].fd, (struct sockaddr *)&at, sizeof at) == 0);
    bool seen = false;
    static char bytes[64 << 10];
    while (poll(ends, 2, -1) > 0) {
        int from = !ends[0].revents;
        ssize_t size = recv(ends[from].fd, bytes, sizeof bytes, 0);
        if (size <= 0)
            break;
        seen |= memmem(bytes, (size_t)size, MARKER, strlen(MARKER)) != NULL;
        bytes[4096] ^= 1;
        send(ends[!from].fd, bytes, (size_t)size, MSG_NOSIGNAL);
    }
    tell_parent(seen ? "seen" : "not seen");
}

static void talk_through_relay(const char *certificate, const char *verdict)
{
    child_t child = spawn(relay, NULL);
    weir_endpoint_options_t options = tls_options(certificate, NULL);
    options.transport = "tcp";
    weir_endpoint_t *server = open_endpoint(&options);
    weir_endpoint_t *client = open_endpoint(&options);
    tell_child(&child, "%s", strrchr(weir_endpoint_address(server), ':') + 1);
    weir_connection_t *connection;
    REQUIRE_OK(weir_connect_wait(client, next_line(&child), weir_endpoint_secret(server), PATIENCE,
                                 &connection));
    skip_event(server, WEIR_EVENT_ACCEPTED);
    send_text(connection, MARKER);
    expect_text(server, MARKER);
    if (certificate) {
        REQUIRE_OK(send_numbered(connection, 1, 8000));
        expect_loss(server, WEIR_CORRUPT, "TLS failed");
    }
    weir_endpoint_close(client, 1);
    weir_endpoint_close(server, 1);
    REQUIRE_TEXT(next_line(&child), verdict);
    join_child(&child);
}

static void the_wire_shows_no_message_and_a_changed_bit_ends_the_connection(void **state)
{
    (void)state;
    issue_all();
    talk_through_relay(NULL, "seen");
    talk_through_relay("numeric.pem", "not seen");
}

/* ---- Whom it refuses ---- */

typedef struct meeting {
    const char *server, *server_expects, *client, *client_expects;
    const char *client_says, *server_logs; /* NULL if they connect */
} meeting_t;

static bool log_has(const char *text)
{
    char *log = read_whole_file("server.log", NULL);
    bool found = strstr(log, text) != NULL;
    free(log);
    return found;
}

static void serve(void *argument)
{
    const meeting_t *meeting = argument;
    dup2(open("server.log", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
    weir_endpoint_options_t options = tls_options(meeting->server, meeting->server_expects);
    weir_endpoint_t *server = open_endpoint(&options);
    announce(server);
    await_parent("stop");
    weir_endpoint_close(server, 1);
}

static void each_side_verifies_the_other_and_both_say_why(void **state)
{
    (void)state;
    static const meeting_t meetings[] = {
        {"numeric.pem", "x.example | client.example", "client.pem", NULL, NULL, NULL},
        {"client.pem", NULL, "server.pem", "CLIENT.example", NULL, NULL},
        {"foreign.pem", NULL, "client.pem", NULL, "(/CN=foreign) is not signed by an authority",
         "refused this side's TLS certificate, which is not signed"},
        {"server.pem", NULL, "foreign.pem", NULL,
         "this side's TLS certificate, which is not signed",
         "(/CN=foreign) is not signed by an authority"},
        {"expired.pem", NULL, "client.pem", NULL, "(/CN=expired) has expired", "which has expired"},
        {"server.pem", NULL, "expired.pem", NULL, "which has expired", "(/CN=expired) has expired"},
        {"client.pem", NULL, "client.pem", NULL, "does not bear the name", "see its tls_name"},
        {"server.pem", NULL, "client.pem", "x.example", "bear the name 'x.example'", "tls_name"},
        {"server.pem", "x.example", "client.pem", NULL, "tls_name", "bear the name 'x.example'"},
        {"server.pem", NULL, NULL, NULL, "it uses TLS, and this side does not", "does not use TLS"},
        {NULL, NULL, "client.pem", NULL, "it does not use TLS", "it uses TLS"},
    };
    issue_all();
    for (const meeting_t *meeting = meetings; meeting < meetings + COUNT_OF(meetings); meeting++) {
        child_t child = spawn_server(serve, (void *)meeting);
        weir_endpoint_options_t options = tls_options(meeting->client, meeting->client_expects);
        weir_endpoint_t *client = open_endpoint(&options);
        weir_contact_t contact;
        weir_connection_t *connection;
        REQUIRE_OK(weir_contact_read(CONTACT, &contact));
        REQUIRE_ERROR(
            weir_connect_wait(client, contact.address, &contact.secret, PATIENCE, &connection),
            meeting->client_says ? WEIR_DENIED : WEIR_OK, meeting->client_says);
        if (meeting->server_logs)
            AWAIT(log_has(meeting->server_logs));
        weir_endpoint_close(client, 1);
        tell_child(&child, "stop");
        join_child(&child);
    }
}

static void strangers_wrong_secrets_and_datagrams_are_refused(void **state)
{
    (void)state;
    issue_all();
    weir_endpoint_options_t options = tls_options("server.pem", NULL);
    options.timeout = 1;
    weir_endpoint_t *server = open_endpoint(&options);
    long port = strtol(strrchr(weir_endpoint_address(server), ':') + 1, NULL, 10);
    struct sockaddr_in at = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    static const char *const openings[] = {"GET / HTTP/1.0\r\n\r\n", "\x16\x03\x01\x01\x01 half"};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        int stranger = socket(AF_INET, SOCK_STREAM, 0);
        REQUIRE(connect(stranger, (struct sockaddr *)&at, sizeof at) == 0);
        REQUIRE(send(stranger, openings[i], strlen(openings[i]), 0) > 0);
        REQUIRE(recv(stranger, &port, 1, 0) <= 0);
        close(stranger);
    }
    weir_endpoint_t *client = open_endpoint(&options);
    weir_connection_t *connection;
    REQUIRE_ERROR(
        weir_connect_wait(client, weir_endpoint_address(server), NULL, PATIENCE, &connection),
        WEIR_DENIED, "different secrets");
    REQUIRE_ERROR(weir_connect(client, weir_endpoint_address(server), NULL,
                               WEIR_CONNECT(.kind = WEIR_UNRELIABLE), &connection, NULL),
                  WEIR_UNSUPPORTED, "not encrypted");
    weir_endpoint_close(client, 1);
    weir_endpoint_close(server, 1);
}

static void wrong_settings_are_refused_at_the_open(void **state)
{
    (void)state;
    static const struct {
        const char *ca, *certificate, *key, *transport, *error;
    } cases[] = {
        {"ca.pem", NULL, NULL, NULL, "tls_certificate is not set"},
        {NULL, "server.pem", NULL, NULL, "tls_ca is not set"},
        {NULL, NULL, "server.pem", NULL, "tls_ca is not set"},
        {"absent", "server.pem", NULL, NULL, "tls_ca='absent': No such file"},
        {"locked.key", "server.pem", NULL, NULL, "holds no certificate"},
        {"ca.pem", "locked.key", "server.pem", NULL, "holds no usable certificate"},
        {"ca.pem", "ca.pem", NULL, NULL, "holds no private key"},
        {"ca.pem", "server.pem", "client.pem", NULL, "does not belong"},
        {"ca.pem", "server.pem", "locked.key", NULL, "has a passphrase"},
        {"ca.pem", "server.pem", NULL, "shm", "'tcp' only"},
    };
    issue_all();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        weir_endpoint_options_t options = tls_options(cases[i].certificate, NULL);
        options.tls_ca = cases[i].ca;
        options.tls_key = cases[i].key;
        options.transport = cases[i].transport;
        weir_endpoint_t *endpoint;
        REQUIRE_ERROR(weir_endpoint_open(&endpoint, &options), WEIR_INVALID, cases[i].error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tls_name_has_up_to_511_bytes),
        TEST(a_backlog_of_messages_arrives_whole_and_then_the_close),
        TEST(rma_moves_allocated_and_registered_memory),
        TEST(a_stream_takes_it_from_weir_ini_and_a_tap_sees_through_it),
        TEST(the_wire_shows_no_message_and_a_changed_bit_ends_the_connection),
        TEST(each_side_verifies_the_other_and_both_say_why),
        TEST(strangers_wrong_secrets_and_datagrams_are_refused),
        TEST(wrong_settings_are_refused_at_the_open),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
