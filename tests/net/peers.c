#include "peers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

const char *transport;

/* The plugins' libraries would otherwise open every interface of the machine. */
static void keep_to_loopback(void)
{
    setenv("UCX_TLS", "tcp", 1);
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("FI_PROVIDER", "tcp", 0);
    setenv("FI_TCP_IFACE", "lo", 1);
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0); /* or each endpoint starts by clearing 70 MB */
    setenv("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "0",
           0); /* and each connection by spinning for 10 ms */
}

static int run_group(const struct CMUnitTest *tests, size_t count)
{
    print_message("transport: %s\n", transport);
    if (weir_transport_check(transport) == WEIR_OK)
        return run_chosen_tests(tests, count);
    print_error("%s: %s\n", getenv("CI") ? "failed" : "skipped", weir_last_error());
    return getenv("CI") != NULL;
}

/* In a process of its own, so that no transport meets the threads or hooks of another's library. */
int run_on_transport(const char *name, const struct CMUnitTest *tests, size_t count)
{
    const char *only = getenv("WEIR_TEST_TRANSPORT");
    const char *skipped = getenv("WEIR_TEST_SKIP");
    if ((only && fnmatch(only, name, 0) != 0) || (skipped && fnmatch(skipped, name, 0) == 0))
        return 0;
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0) {
        transport = name;
        keep_to_loopback();
        exit(run_group(tests, count) != 0);
    }
    int status;
    if (pid > 0 && waitpid(pid, &status, 0) == pid && status == 0)
        return 0;
    print_error("the tests on %s failed\n", name);
    return 1;
}

int run_on_each_transport(const struct CMUnitTest *tests, size_t count)
{
    int failures = 0;
    const char *name;
    for (size_t i = 0; (name = weir_transport_name(i)); i++)
        failures += run_on_transport(name, tests, count);
    return failures;
}

weir_endpoint_options_t test_options(void)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.transport = transport;
    options.listen = "127.0.0.1";
    return options;
}

weir_endpoint_t *open_endpoint(const weir_endpoint_options_t *options)
{
    weir_endpoint_options_t defaults = test_options();
    weir_endpoint_t *endpoint;
    REQUIRE_OK(weir_endpoint_open(&endpoint, options ? options : &defaults));
    return endpoint;
}

void announce(weir_endpoint_t *endpoint)
{
    REQUIRE_OK(weir_contact_publish(endpoint, CONTACT));
    tell_parent("ready");
}

child_t spawn_server(void (*run)(void *argument), void *argument)
{
    child_t child = spawn(run, argument);
    wait_for_line(&child, "ready");
    return child;
}

weir_connection_t *connect_to_contact(weir_endpoint_t *endpoint)
{
    weir_contact_t contact;
    weir_connection_t *connection;
    REQUIRE_OK(weir_contact_read(CONTACT, &contact));
    REQUIRE_OK(
        weir_connect_wait(endpoint, contact.address, &contact.secret, PATIENCE, &connection));
    REQUIRE(!transport || strcmp(weir_connection_transport(connection), transport) == 0);
    return connection;
}

const weir_event_t *expect_event(weir_endpoint_t *endpoint, weir_event_kind_t kind)
{
    const weir_event_t *event;
    REQUIRE_OK(weir_event_next(endpoint, PATIENCE, &event));
    if (event->kind != kind)
        fail_msg("expected event %d, and got %d (%s)", kind, event->kind, event->reason);
    return event;
}

void skip_event(weir_endpoint_t *endpoint, weir_event_kind_t kind)
{
    weir_event_release(expect_event(endpoint, kind));
}

enum { CHUNK = 4096 };

/* ThreadSanitizer checks a memcpy() or memcmp() of the chunk far faster than each byte. */
__attribute__((no_sanitize("thread"))) static void make_chunk(unsigned char *chunk, size_t size,
                                                              uint64_t seed, uint64_t offset)
{
    for (size_t i = 0; i < size; i++)
        chunk[i] = (unsigned char)(((offset + i + seed * 7919) * 0x9e3779b97f4a7c15) >> 56);
}

void fill_pattern(void *data, size_t size, uint64_t seed, uint64_t offset)
{
    unsigned char chunk[CHUNK];
    for (size_t done = 0; done < size; done += CHUNK) {
        size_t part = size - done < CHUNK ? size - done : CHUNK;
        make_chunk(chunk, part, seed, offset + done);
        memcpy((char *)data + done, chunk, part);
    }
}

bool has_pattern(const void *data, size_t size, uint64_t seed, uint64_t offset)
{
    unsigned char chunk[CHUNK];
    for (size_t done = 0; done < size; done += CHUNK) {
        size_t part = size - done < CHUNK ? size - done : CHUNK;
        make_chunk(chunk, part, seed, offset + done);
        if (memcmp((const char *)data + done, chunk, part) != 0)
            return false;
    }
    return true;
}

int mapping_count(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    REQUIRE(maps);
    int count = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        count += strstr(line, name) != NULL;
    fclose(maps);
    return count;
}
