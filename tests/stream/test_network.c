/* Two network namespaces, joined only by a veth pair, stand in for two hosts. The test itself stays
 * outside them, and so must not call live_status(). */
#include <sched.h>
#include <unistd.h>

#include "program.h"
#include "support/hosts.h"

enum { WRITING_HOST, READING_HOST };

static child_t hosts[2];

static void be_a_host(void *unused)
{
    (void)unused;
    tell_parent(unshare(CLONE_NEWNET) == 0 ? "up" : "refused");
    /* The commands are the test's own. NOLINTNEXTLINE(bugprone-command-processor) */
    for (const char *command; (command = parent_line());)
        tell_parent("%d", system(command));
}

static void require_shell(int host)
{
    REQUIRE_TEXT(next_line(&hosts[host]), "0");
}

#define SHELL(host, ...) (tell_child(&hosts[host], __VA_ARGS__), require_shell(host))

static void start_hosts(void)
{
    for (int host = 0; host < 2; host++) {
        hosts[host] = spawn(be_a_host, NULL);
        if (strcmp(next_line(&hosts[host]), "up") != 0)
            skip_without("the privilege to make network namespaces");
    }
    SHELL(WRITING_HOST, "ip link add name wire0 type veth peer name wire1 netns %d",
          (int)hosts[READING_HOST].pid);
    for (int host = 0; host < 2; host++)
        SHELL(host,
              "ip address add 192.0.2.%d/24 dev wire%d && ip link set wire%d up && "
              "ip link set lo up",
              host + 1, host, host);
    /* The kernel reports a carrier up to a second late, and UCX passes over a device with none. */
    for (int host = 0; host < 2; host++)
        SHELL(host, "until ip link show wire%d | grep -q 'state UP'; do sleep 0.01; done", host);
}

static program_t *start_on(int host, const char *options)
{
    program_t *program = start_program(host == WRITING_HOST ? setting.writers : setting.readers);
    DO(program, "join-network %d", (int)hosts[host].pid);
    order(program, "open-%s stream:live?%s", host == WRITING_HOST ? "writer" : "reader", options);
    return program;
}

static program_t *open_on(int host, const char *options)
{
    program_t *program = start_on(host, options);
    REQUIRE_OK(outcome(program));
    return program;
}

static void a_stream_crosses_between_hosts(void)
{
    start_hosts();
    program_t *writer =
        open_on(WRITING_HOST, setting.writers == 1 ? "listen=wire0" : "listen=192.0.2.1");
    DO(writer, "describe");
    DO(writer, "size 1000");
    order(writer, "write 20");
    program_t *reader = open_on(READING_HOST, "observe=off");
    for (int step = 0; step < 19; step++)
        TAKE(reader, step);
    DO(reader, "check-description");
    REQUIRE_OK(outcome(writer));
    FINISH(writer, reader, 20);
}

static void on_ucx_the_reader_listens_too(void)
{
    start_hosts();
    program_t *writer = open_on(WRITING_HOST, "transport=ucx&listen=wire0");
    DO(writer, "size 1000");
    DO(writer, "write 1");
    program_t *reader = open_on(READING_HOST, "listen=wire1");
    TAKE(reader, 0);
    REQUIRE_OK(RUN(writer, "write 1"));
    FINISH(writer, reader, 2);
}

static void without_listen_the_reader_is_told_to_set_it(void)
{
    start_hosts();
    DO(open_on(WRITING_HOST, "readers=1"), "write 1");
    program_t *reader = start_on(READING_HOST, "observe=off");
    weir_status_t status = outcome(reader);
    if (status == WEIR_OK)
        status = RUN(reader, "next");
    REQUIRE(status != WEIR_OK && status != WEIR_END && status != WEIR_TIMEOUT);
    REQUIRE_ERROR(status, status, "listen");
}

static void a_cut_link_is_noticed_at_both_ends(void)
{
    start_hosts();
    program_t *writer = open_on(WRITING_HOST, "listen=wire0&timeout=1s&" FOUR_STEPS);
    program_t *reader = open_on(READING_HOST, "timeout=1s");
    DO(writer, "write 2");
    TAKE(reader, 0);
    SHELL(READING_HOST, "ip link set wire1 down");
    order(reader, "drain");
    DO(writer, "write 20");
    DO(writer, "close-writer");
    REQUIRE_STATUS(outcome(reader), WEIR_PEER_LOST);
}

int main(int argc, char **argv)
{
    (void)argc;
    become_network_owner(argv);
    static const stream_test_t tests[] = {
        SLOW(a_stream_crosses_between_hosts),
        SLOW(on_ucx_the_reader_listens_too),
        SLOW(without_listen_the_reader_is_told_to_set_it),
        SLOW(a_cut_link_is_noticed_at_both_ends),
    };
    return run_stream_tests(tests, COUNT_OF(tests));
}
