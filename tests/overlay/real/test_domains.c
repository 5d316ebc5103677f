/* Three domains, each in a network namespace of its own, with TLS on the ring. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "session.h"
#include "support/hosts.h"

enum { DOMAINS = 3, LEAVES = 4, BACKS = DOMAINS * LEAVES, MANAGER = 4, INNER = 5 };

static const char *const names[DOMAINS] = {"a", "b", "c"};
static int networks[DOMAINS];

static int new_network(void)
{
    if (unshare(CLONE_NEWNET) != 0)
        skip_without("the privilege to make network namespaces");
    int network = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    REQUIRE(network >= 0);
    return network;
}

/* The trees are on each one's loopback, and only the ring crosses the switch. */
static int make_networks(void)
{
    int hub = new_network();
    shell("ip link add switch type bridge && ip link set switch up");
    for (int i = 0; i < DOMAINS; i++) {
        char command[256];
        networks[i] = new_network();
        snprintf(
            command, sizeof command,
            "ip link add eth0 type veth peer name port%d netns /proc/%d/fd/%d && "
            "ip link set lo up && ip address add 192.0.2.%d/24 dev eth0 && ip link set eth0 up",
            i, getpid(), hub, i + 1);
        shell(command);
        enter_network(hub);
        snprintf(command, sizeof command, "ip link set port%d master switch up", i);
        shell(command);
    }
    return hub;
}

static void bring_up(const char *settings)
{
    shell("openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=ring "
          "-addext subjectAltName=DNS:ring 2>/dev/null");
    char text[2048];
    int size = snprintf(text, sizeof text, "tls_ca = ca.pem\n%s\n", settings);
    for (int i = 0; i < DOMAINS; i++)
        size += snprintf(text + size, sizeof text - (size_t)size,
                         "[domain %s]\nhosts = localhost*7\nfanout = 2\ntransport = tcp\n"
                         "ring_listen = eth0\nlauncher = local\nlauncher_command = nsenter "
                         "--net=/proc/%d/fd/%d\n"
                         "tls_certificate = ca.pem\ntls_key = key.pem\ntls_name = ring\n",
                         names[i], getpid(), networks[i]);
    enter_network(networks[DOMAINS - 1]);
    session_up(text);
}

static uint64_t value_of(weir_tree_id_t id, uint64_t wave)
{
    uint64_t state = id + wave * 977;
    return random_next(&state);
}

static void keep_sending(void *argument)
{
    int index = *(const int *)argument;
    await_parent("go");
    enter_network(networks[index / LEAVES]);
    end_t back = join_stream(WEIR_TREE_BACK, names[index / LEAVES], index % LEAVES, NULL);
    weir_status_t status = WEIR_OK;
    for (uint64_t wave = 0; status == WEIR_OK || status == WEIR_CANCELLED; wave++)
        status = weir_tree_contribute(back.stream, wave, 0,
                                      &(uint64_t){value_of(weir_tree_self(back.service), wave)}, 8,
                                      LONG);
    REQUIRE_STATUS(status, WEIR_END);
    weir_tree_detach(back.service, 0);
}

/* Gives how many it counted. */
static uint64_t check_next_wave(end_t front, uint64_t *number)
{
    const weir_tree_message_t *wave;
    REQUIRE_OK(weir_tree_receive(front.stream, LONG, &wave));
    uint64_t sum = 0, count = weir_tree_set_size(wave->from);
    for (size_t i = 0; i < wave->from.range_count; i++)
        for (uint64_t j = 0; j < wave->from.ranges[i].count; j++)
            sum += value_of(wave->from.ranges[i].first + j, wave->number);
    assert_int_equal(wave->number, (*number)++);
    assert_int_equal(*(const uint64_t *)wave->data.data, sum);
    assert_int_equal(count + weir_tree_set_size(wave->missing), BACKS);
    weir_tree_release(wave);
    return count;
}

/* More than can have been under way before. */
static void check_many_waves(end_t front, uint64_t *number, uint64_t count)
{
    for (int i = 0; i < 1500; i++)
        assert_int_equal(check_next_wave(front, number), count);
}

static end_t start_sums(child_t *backs, const char *settings)
{
    for (int i = 0; i < BACKS; i++)
        backs[i] = spawn(keep_sending, &i);
    bring_up(settings);
    for (int i = 0; i < BACKS; i++)
        tell_child(&backs[i], "go");
    return join_stream(
        WEIR_TREE_FRONT, "c", 6,
        WEIR_TREE_GRAPHS(.up = "digraph { SRC -> SYNC_WAVE -> \"DATA_SUM(u64)\" -> SNK }",
                         .backs = BACKS));
}

static void sums_go_on_while_an_inner_daemon_and_managers_are_killed(void **state)
{
    (void)state;
    make_networks();
    child_t backs[BACKS];
    end_t front = start_sums(backs, "grace = 20s");
    uint64_t number = 0;
    check_many_waves(front, &number, BACKS);
    kill_daemon(1, INNER);
    check_many_waves(front, &number, BACKS);
    kill_daemon(1, MANAGER);
    check_many_waves(front, &number, BACKS);
    kill_daemon(0, MANAGER); /* the root */
    check_many_waves(front, &number, BACKS);
    kill_daemon(2, 1); /* its back end moves */
    check_many_waves(front, &number, BACKS);

    signal_child(&backs[0], SIGKILL);
    while (check_next_wave(front, &number) == BACKS)
        ;
    check_many_waves(front, &number, BACKS - 1);
    kill((pid_t)daemon_at(2, 0)->pid, SIGUSR1);
    await_daemons();
    weir_tree_detach(front.service, 0);
    join_children(backs + 1, BACKS - 1);
}

static void the_ring_closes_over_a_silent_domain_and_takes_it_back(void **state)
{
    (void)state;
    int hub = make_networks();
    child_t backs[BACKS];
    end_t front = start_sums(backs, "timeout = 2s\ngrace = 200ms");
    uint64_t number = 0;
    assert_int_equal(check_next_wave(front, &number), BACKS);
    enter_network(hub);
    shell("ip link set port1 nomaster");
    while (check_next_wave(front, &number) != BACKS - LEAVES)
        ;
    shell("ip link set port1 master switch");
    while (check_next_wave(front, &number) != BACKS)
        ;
    enter_network(networks[DOMAINS - 1]);
    session_down();
    weir_tree_detach(front.service, 0);
    join_children(backs, BACKS);
}

int main(int argc, char **argv)
{
    (void)argc;
    become_network_owner(argv);
    const struct CMUnitTest tests[] = {
        SESSION_TEST(sums_go_on_while_an_inner_daemon_and_managers_are_killed),
        SESSION_TEST(the_ring_closes_over_a_silent_domain_and_takes_it_back),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
