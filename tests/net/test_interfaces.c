/* Where an endpoint listens, and IPv6, between two network namespaces. */
#include <stdlib.h>
#include <string.h>

#include "peers.h"
#include "support/hosts.h"

static weir_status_t open_listener(const char *listen, weir_endpoint_t **endpoint)
{
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listen = listen;
    options.port_first = options.port_last = 4000;
    go_to(NEAR);
    return weir_endpoint_open(endpoint, &options);
}

static weir_endpoint_t *listen_on(const char *listen)
{
    weir_endpoint_t *endpoint;
    REQUIRE_OK(open_listener(listen, &endpoint));
    return endpoint;
}

/* A NULL address is the server's own. */
static weir_status_t reach(weir_endpoint_t *server, int from, const char *address)
{
    go_to(from);
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.transport = "tcp";
    options.listening = false;
    weir_endpoint_t *client = open_endpoint(&options);
    weir_connection_t *connection;
    weir_status_t status =
        weir_connect_wait(client, address ? address : weir_endpoint_address(server),
                          weir_endpoint_secret(server), PATIENCE, &connection);
    weir_endpoint_close(client, PATIENCE);
    return status;
}

static bool advertises(const weir_endpoint_t *endpoint, const char *routes)
{
    const char *all = strstr(weir_endpoint_address(endpoint), ";tcp=") + strlen(";tcp=");
    return strcspn(all, ";") == strlen(routes) && strncmp(all, routes, strlen(routes)) == 0;
}

static void by_default_another_host_is_shut_out_and_told_why(void **state)
{
    (void)state;
    make_hosts();
    weir_endpoint_t *server = listen_on(NULL);
    REQUIRE_OK(reach(server, NEAR, NULL));
    REQUIRE_ERROR(reach(server, FAR, NULL), WEIR_UNSUPPORTED, "set listen");
    REQUIRE_STATUS(reach(server, FAR, "tcp=192.0.2.1:4000"), WEIR_NOT_FOUND);
    REQUIRE_STATUS(reach(server, FAR, "tcp=[fd00::1]:4000"), WEIR_NOT_FOUND);
    weir_endpoint_close(server, PATIENCE);
}

static void a_named_interface_is_the_only_way_in(void **state)
{
    (void)state;
    make_hosts();
    shell("ip link add ib0 type veth peer name ib0 netns $FAR && ip link set ib0 up && "
          "ip address add 198.51.100.1/24 dev ib0");
    go_to(FAR);
    shell("ip link set ib0 up && ip address add 198.51.100.2/24 dev ib0");
    weir_endpoint_t *server = listen_on("ib0");
    REQUIRE(advertises(server, "198.51.100.1:4000"));
    REQUIRE_OK(reach(server, FAR, NULL));
    REQUIRE_STATUS(reach(server, FAR, "tcp=192.0.2.1:4000"), WEIR_NOT_FOUND);
    REQUIRE_STATUS(reach(server, NEAR, "tcp=127.0.0.1:4000"), WEIR_NOT_FOUND);
    weir_endpoint_close(server, PATIENCE);
}

static void ipv6_is_listened_on_and_dialled(void **state)
{
    (void)state;
    make_hosts();
    shell("ip -4 address flush dev eth0");
    static const char *const spellings[] = {"fd00::1", "[FD00:0::1]", "eth0"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        weir_endpoint_t *server = listen_on(spellings[i]);
        REQUIRE(advertises(server, "[fd00::1]:4000"));
        REQUIRE_OK(reach(server, FAR, NULL));
        REQUIRE_ERROR(reach(server, FAR, "tcp=fd00::1:4000"), WEIR_INVALID, "[ADDRESS]:PORT");
        weir_endpoint_close(server, PATIENCE);
    }
    weir_endpoint_t *server = listen_on("::1");
    REQUIRE_OK(reach(server, NEAR, NULL));
    REQUIRE_ERROR(reach(server, FAR, NULL), WEIR_UNSUPPORTED, "set listen");
    weir_endpoint_close(server, PATIENCE);
}

static void a_batch_job_listens_everywhere_and_a_dead_route_is_passed_over(void **state)
{
    (void)state;
    make_hosts();
    setenv("SLURM_JOB_ID", "1", 1);
    weir_endpoint_t *server = listen_on(NULL);
    unsetenv("SLURM_JOB_ID");
    REQUIRE(advertises(server, "127.0.0.1:4000,192.0.2.1:4000,[fd00::1]:4000"));
    REQUIRE_OK(reach(server, FAR, "tcp=192.0.2.1:4000"));
    shell("ip -4 address flush dev eth0");
    REQUIRE_STATUS(reach(server, FAR, "tcp=192.0.2.1:4000"), WEIR_PEER_LOST);
    REQUIRE_OK(reach(server, FAR, NULL));
    weir_endpoint_close(server, PATIENCE);
}

static void a_link_local_address_is_dialled_with_its_interface_and_never_advertised(void **state)
{
    (void)state;
    make_hosts();
    go_to(FAR);
    shell("ip address add fe80::2/64 dev eth0 nodad");
    go_to(NEAR);
    shell("ip address flush dev eth0 scope global && ip address add fe80::1/64 dev eth0 nodad");
    weir_endpoint_t *server;
    REQUIRE_ERROR(open_listener("fe80::1%eth0", &server), WEIR_INVALID, "link-local");
    REQUIRE_ERROR(open_listener("eth0", &server), WEIR_INVALID, "link-local");
    server = listen_on("all");
    REQUIRE(advertises(server, "127.0.0.1:4000"));
    REQUIRE_OK(reach(server, FAR, "tcp=[fe80::1%eth0]:4000"));
    REQUIRE_ERROR(reach(server, FAR, "tcp=[fe80::1]:4000"), WEIR_INVALID, "needs its interface");
    weir_endpoint_close(server, PATIENCE);
}

static void a_place_that_cannot_be_listened_on_is_named(void **state)
{
    (void)state;
    make_hosts();
    weir_endpoint_t *server;
    REQUIRE_ERROR(open_listener("192.0.2.2", &server), WEIR_INVALID, "not an address of this host");
    shell("ip link set eth0 down");
    REQUIRE_ERROR(open_listener("eth0", &server), WEIR_INVALID, "'eth0': the interface is down");
    REQUIRE_ERROR(open_listener("no such", &server), WEIR_INVALID, "no such interface");
}

int main(int count, char **arguments)
{
    (void)count;
    become_network_owner(arguments);
    unsetenv("SLURM_JOB_ID");
    const struct CMUnitTest tests[] = {
        TEST(by_default_another_host_is_shut_out_and_told_why),
        TEST(a_named_interface_is_the_only_way_in),
        TEST(ipv6_is_listened_on_and_dialled),
        TEST(a_batch_job_listens_everywhere_and_a_dead_route_is_passed_over),
        TEST(a_link_local_address_is_dialled_with_its_interface_and_never_advertised),
        TEST(a_place_that_cannot_be_listened_on_is_named),
    };
    return run_chosen_tests(tests, COUNT_OF(tests));
}
