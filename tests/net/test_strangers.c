/* Peers that get the protocol wrong are dropped with a line in the log, and others are served. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pair.h"
#include "raw.h"

enum { MESSAGE_LIMIT = 100000, SPARE_DESCRIPTORS = 40 };
enum { RPC_FRAME = FRAME_MESSAGE | WEIR_CHANNEL_RPC << 8 };

static void echo(const weir_event_t *event, void *context)
{
    (void)context;
    if (event->kind == WEIR_EVENT_MESSAGE)
        (void)weir_send(event->connection, event->data.data, event->data.size);
}

static void serve(void *timeout)
{
    int kept = dup(STDERR_FILENO);
    REQUIRE(dup2(open("log", O_WRONLY | O_CREAT | O_APPEND, 0600), STDERR_FILENO) >= 0);
    unsetenv("WEIR_LOG");
    weir_endpoint_options_t options = test_options();
    options.on_event = echo;
    options.timeout = *(double *)timeout;
    options.message_limit = MESSAGE_LIMIT;
    weir_endpoint_t *endpoint = open_endpoint(&options);
    REQUIRE_OK(weir_rpc_register(endpoint, "withdrawn", NULL, NULL));
    rlim_t most = (rlim_t)open_descriptor_count() + SPARE_DESCRIPTORS;
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most}) == 0);
    announce(endpoint);
    await_parent("stop");
    dup2(kept, STDERR_FILENO);
    AWAIT(connection_count(endpoint) == 0);
    weir_endpoint_close(endpoint, 0);
}

typedef struct scene {
    child_t server;
    weir_contact_t contact;
    weir_endpoint_t *endpoint;
    weir_connection_t *good;
} scene_t;

static scene_t start(double timeout)
{
    scene_t scene = {.server = spawn_server(serve, &timeout), .endpoint = open_queue(4)};
    REQUIRE_OK(weir_contact_read(CONTACT, &scene.contact));
    scene.good = connect_to_contact(scene.endpoint);
    skip_event(scene.endpoint, WEIR_EVENT_CONNECTED);
    return scene;
}

static void require_service(scene_t *scene)
{
    send_text(scene->good, "still served");
    expect_text(scene->endpoint, "still served");
}

static void finish(scene_t *scene)
{
    require_service(scene);
    weir_endpoint_close(scene->endpoint, PATIENCE);
    tell_child(&scene->server, "stop");
    join_child(&scene->server);
}

static raw_t stranger(const scene_t *scene)
{
    return raw_dial(scene->contact.address, NULL);
}

static raw_t acquaintance(const scene_t *scene)
{
    raw_t raw = stranger(scene);
    raw_open(&raw, &scene->contact.secret);
    return raw;
}

static void require_dropped(scene_t *scene, raw_t *raw, const char *text)
{
    raw_expect_end(raw);
    raw_close(raw);
    char *log = read_whole_file("log", NULL);
    if (!strstr(log, text) || strchr(log, '\n') != strrchr(log, '\n'))
        fail_msg("the log is not one line with \"%s\": %s", text, log);
    free(log);
    REQUIRE(truncate("log", 0) == 0);
    require_service(scene);
}

static void a_peer_written_from_the_specification_is_served(void **state)
{
    (void)state;
    scene_t scene = start(PATIENCE);
    raw_t raw = acquaintance(&scene);
    static const char frame[] = "\5\0\0\0\10\0\0\0hello";
    for (size_t i = 0; i + 1 < sizeof frame; i++) {
        raw_write(&raw, &frame[i], 1);
        require_service(&scene);
    }
    REQUIRE(bytes_are(raw_expect(&raw, FRAME_MESSAGE), "hello"));
    raw_frame(&raw, FRAME_CLOSE, "", 0);
    raw_expect_end(&raw);
    raw_close(&raw);
    finish(&scene);
    REQUIRE_EQUAL(bytes_under("log"), 0);
}

static void a_wrong_secret_or_a_reflected_proof_is_refused(void **state)
{
    (void)state;
    scene_t scene = start(PATIENCE);
    weir_secret_t wrong = scene.contact.secret;
    wrong.bytes[31] ^= 1;
    raw_t raw = stranger(&scene);
    raw_prove(&raw, &wrong);
    require_dropped(&scene, &raw, "different secrets");

    raw = stranger(&scene);
    raw_hello(&raw, 1);
    weir_bytes_t proof = raw_expect(&raw, FRAME_PROOF);
    raw_frame(&raw, FRAME_PROOF, proof.data, proof.size);
    require_dropped(&scene, &raw, "different secrets");

    raw = stranger(&scene);
    raw_hello(&raw, 1);
    raw_frame(&raw, FRAME_MESSAGE, "no proof", 8);
    require_dropped(&scene, &raw, "out of turn");
    finish(&scene);
}

static void another_version_or_another_protocol_is_refused(void **state)
{
    (void)state;
    scene_t scene = start(PATIENCE);
    raw_t raw = stranger(&scene);
    raw_hello(&raw, 2);
    raw_expect(&raw, FRAME_HELLO);
    require_dropped(&scene, &raw, "version 2");

    static const char request[] = "GET / HTTP/1.1\r\n\r\n";
    raw = stranger(&scene);
    raw_write(&raw, request, strlen(request));
    require_dropped(&scene, &raw, "other than Weir's protocol");

    for (uint64_t seed = 0; seed < 20; seed++) {
        unsigned char garbage[500];
        fill_pattern(garbage, sizeof garbage, seed, 0);
        raw = stranger(&scene);
        raw_write(&raw, garbage, sizeof garbage);
        require_dropped(&scene, &raw, strcmp(transport, "shm") ? "(127.0.0.1, port" : "(process");
    }
    finish(&scene);
}

static void an_oversized_length_is_refused_before_its_body_comes(void **state)
{
    (void)state;
    scene_t scene = start(PATIENCE);
    raw_t raw = stranger(&scene);
    raw_header(&raw, FRAME_HELLO, 257);
    require_dropped(&scene, &raw, "over the limit");
    finish(&scene);
}

static void a_proven_peer_has_limits_on_length_too(void **state)
{
    (void)state;
    scene_t scene = start(PATIENCE);
    static const uint32_t headers[][2] = {{FRAME_MESSAGE, MESSAGE_LIMIT + 513},
                                          {FRAME_MESSAGE, UINT32_MAX},
                                          {FRAME_HEARTBEAT, 8193},
                                          {FRAME_READ, 24 * WEIR_PIECES_MAX + 24}};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        raw_t raw = acquaintance(&scene);
        raw_header(&raw, headers[i][0], headers[i][1]);
        require_dropped(&scene, &raw, "over the limit");
    }
    finish(&scene);
}

static void a_proven_peer_that_breaks_the_protocol_is_dropped(void **state)
{
    (void)state;
    static const struct {
        unsigned type;
        const char *text;
    } faults[] = {{200, "unknown"},
                  {FRAME_HELLO, "out of turn"},
                  {FRAME_READ_DATA, "nobody asked for"},
                  {FRAME_DONE, "fits no operation"},
                  {FRAME_READ, "malformed list"},
                  {FRAME_FETCH_ADD, "cut short"},
                  {RPC_FRAME, "malformed RPC"},
                  {FRAME_RING_START, "does not have"}};
    scene_t scene = start(PATIENCE);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        raw_t raw = acquaintance(&scene);
        raw_frame(&raw, faults[i].type, "body", 4);
        require_dropped(&scene, &raw, faults[i].text);
    }
    finish(&scene);
}

static void an_atomic_operation_of_an_unknown_width_fails_alone(void **state)
{
    (void)state;
    weir_endpoint_t *endpoint = open_queue(4);
    uint64_t words[2] = {0};
    weir_region_t *region;
    REQUIRE_OK(weir_region_register(endpoint, words, sizeof words, WEIR_REMOTE_ATOMIC, &region));
    raw_t raw = raw_dial(weir_endpoint_address(endpoint), NULL);
    raw_open(&raw, weir_endpoint_secret(endpoint));
    static const uint64_t sizes[] = {0, 1, 2, 6, 16, 0x100000004, 4};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const uint64_t body[] = {weir_region_key(region), 0, sizes[i], 0x700000001, 0};
        raw_frame(&raw, FRAME_FETCH_ADD, body, sizeof body);
        const unsigned char *status = raw_expect(&raw, FRAME_DONE).data;
        REQUIRE_EQUAL(*status, sizes[i] == 4 ? WEIR_OK : WEIR_UNSUPPORTED);
    }
    raw_close(&raw);
    weir_endpoint_close(endpoint, 0);
    REQUIRE(words[0] == 1 && words[1] == 0);
}

/* Else the program would get back a buffer that the read goes on to fill. */
static void an_rpc_reply_cannot_complete_a_read(void **state)
{
    (void)state;
    enum { REPLY = 3, ID_SHIFT = 16 };
    weir_endpoint_t *endpoint = open_queue(4);
    raw_t raw = raw_dial(weir_endpoint_address(endpoint), NULL);
    raw_open(&raw, weir_endpoint_secret(endpoint));
    const weir_event_t *event = expect_event(endpoint, WEIR_EVENT_ACCEPTED);
    weir_request_t *call;
    weir_request_t *read;
    char buffer[8];
    REQUIRE_OK(weir_rpc_start(event->connection, "any", "", 0, NULL, &call));
    REQUIRE_OK(weir_rma_read(event->connection, &(weir_rma_piece_t){1, 0, buffer, sizeof buffer}, 1,
                             NULL, &read));
    weir_event_release(event);

    uint64_t id;
    memcpy(&id, raw_expect(&raw, FRAME_MESSAGE).data, sizeof id);
    id >>= ID_SHIFT;
    raw_frame(&raw, RPC_FRAME, &(uint64_t){REPLY | (id + 1) << ID_SHIFT}, 8);
    raw_frame(&raw, RPC_FRAME, &(uint64_t){REPLY | id << ID_SHIFT}, 8);
    REQUIRE_OK(weir_request_wait(call, PATIENCE));
    raw_close(&raw);
    REQUIRE_STATUS(weir_request_wait(read, PATIENCE), WEIR_PEER_LOST);
    weir_endpoint_close(endpoint, 0);
}

static void a_record_that_overruns_its_ring_is_refused(void **state)
{
    (void)state;
    scene_t scene = start(PATIENCE);
    raw_t raw = acquaintance(&scene);
    unsigned char *records = raw_start_ring(&raw);
    *(_Atomic uint64_t *)records = 1 | (uint64_t)RAW_RING_SIZE << 40;
    raw_frame(&raw, FRAME_DOORBELL, "", 0);
    require_dropped(&scene, &raw, "overruns");
    raw_unmap_ring(records);
    finish(&scene);
}

static void a_silent_stranger_is_dropped_at_the_timeout(void **state)
{
    (void)state;
    scene_t scene = start(0.6);
    raw_t raw = stranger(&scene);
    require_service(&scene);
    require_dropped(&scene, &raw, "silent for 0.6 s");
    finish(&scene);
}

static void a_stranger_gains_no_time_by_trickling(void **state)
{
    (void)state;
    scene_t scene = start(0.6);
    raw_t raw = stranger(&scene);
    raw_header(&raw, FRAME_HELLO, 256);
    for (int sent = 0; raw_write(&raw, "W", 1); sent++) {
        REQUIRE(sent < 255);
        usleep(50000);
    }
    require_dropped(&scene, &raw, "silent for 0.6 s");
    finish(&scene);
}

static void silent_strangers_cannot_keep_every_descriptor(void **state)
{
    (void)state;
    scene_t scene = start(WEIR_FOREVER);
    static raw_t crowd[SPARE_DESCRIPTORS + 10];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = stranger(&scene);
    require_service(&scene);
    weir_connection_t *late;
    REQUIRE_OK(weir_connect_wait(scene.endpoint, scene.contact.address, &scene.contact.secret,
                                 PATIENCE / 2, &late));
    skip_event(scene.endpoint, WEIR_EVENT_CONNECTED);
    char *log = read_whole_file("log", NULL);
    REQUIRE(strstr(log, "descriptors have run out"));
    free(log);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        raw_close(&crowd[i]);
    finish(&scene);
}

/* Dials a listener of the test's own, and returns its end of the connection. */
static raw_t be_dialled(weir_endpoint_t *endpoint, weir_request_t **request)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof loopback;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(listener >= 0 && bind(listener, (struct sockaddr *)&loopback, size) == 0 &&
            listen(listener, 1) == 0 &&
            getsockname(listener, (struct sockaddr *)&loopback, &size) == 0);
    char address[64];
    snprintf(address, sizeof address, "tcp=127.0.0.1:%u", ntohs(loopback.sin_port));
    weir_connection_t *connection;
    REQUIRE_OK(weir_connect(endpoint, address, NULL, NULL, &connection, request));
    raw_t raw = {.socket = accept(listener, NULL, NULL), .descriptor = -1};
    close(listener);
    return raw;
}

static void a_dialler_says_what_is_wrong_with_a_listener(void **state)
{
    (void)state;
    weir_endpoint_t *endpoint = open_endpoint(NULL);
    weir_request_t *request;
    raw_t raw = be_dialled(endpoint, &request);
    raw_hello(&raw, 7);
    REQUIRE_ERROR(weir_request_wait(request, PATIENCE), WEIR_UNSUPPORTED, "version 7");
    raw_close(&raw);

    raw = be_dialled(endpoint, &request);
    raw_write(&raw, "SSH-2.0-server\r\n", 16);
    REQUIRE_ERROR(weir_request_wait(request, PATIENCE), WEIR_NOT_FOUND, "other than Weir's");
    raw_close(&raw);

    raw = be_dialled(endpoint, &request);
    raw_hello(&raw, 1);
    weir_bytes_t proof = raw_expect(&raw, FRAME_PROOF);
    raw_frame(&raw, FRAME_PROOF, proof.data, proof.size);
    REQUIRE_ERROR(weir_request_wait(request, PATIENCE), WEIR_DENIED, "different secrets");
    raw_close(&raw);
    weir_endpoint_close(endpoint, 0);
}

int main(void)
{
    const struct CMUnitTest unproven[] = {
        TEST(a_wrong_secret_or_a_reflected_proof_is_refused),
        TEST(another_version_or_another_protocol_is_refused),
        TEST(an_oversized_length_is_refused_before_its_body_comes),
        TEST(a_silent_stranger_is_dropped_at_the_timeout),
    };
    const struct CMUnitTest on_shm[] = {
        TEST(a_peer_written_from_the_specification_is_served),
        TEST(a_proven_peer_has_limits_on_length_too),
        TEST(a_proven_peer_that_breaks_the_protocol_is_dropped),
        TEST(a_record_that_overruns_its_ring_is_refused),
    };
    const struct CMUnitTest on_tcp[] = {
        TEST(a_peer_written_from_the_specification_is_served),
        TEST(a_proven_peer_has_limits_on_length_too),
        TEST(a_proven_peer_that_breaks_the_protocol_is_dropped),
        TEST(an_atomic_operation_of_an_unknown_width_fails_alone),
        TEST(an_rpc_reply_cannot_complete_a_read),
        TEST(a_stranger_gains_no_time_by_trickling),
        TEST(silent_strangers_cannot_keep_every_descriptor),
        TEST(a_dialler_says_what_is_wrong_with_a_listener),
    };
    return run_on_each_transport(unproven, COUNT_OF(unproven)) +
           run_on_transport("shm", on_shm, COUNT_OF(on_shm)) +
           run_on_transport("tcp", on_tcp, COUNT_OF(on_tcp));
}
