/* Loading UCX and libfabric, and where they listen. */
#include <signal.h>
#include <stdlib.h>

#include "base/plugin.h"
#include "pair.h"
#include "peers.h"
#include "support/hosts.h"

/* ---- Where the library listens ---- */

static weir_endpoint_t *open_on(int host, const char *listen)
{
    go_to(host);
    weir_endpoint_options_t options = queue_options(4);
    options.listen = listen;
    return open_endpoint(&options);
}

/* The namespaces keep the library in, so it can be left to itself. */
static void make_hosts_without_settings(void)
{
    make_hosts();
    static const char *const names[] = {"UCX_TLS",      "UCX_NET_DEVICES", "FI_PROVIDER",
                                        "FI_TCP_IFACE", "SLURM_JOB_ID",    "PBS_JOBID",
                                        "LSB_JOBID",    "FLUX_JOB_ID"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
}

static void by_default_the_library_listens_on_loopback_alone(void **state)
{
    (void)state;
    make_hosts_without_settings();
    setenv("UCX_NET_DEVICES", "all", 1);
    weir_endpoint_t *server = open_on(NEAR, NULL);
    weir_endpoint_t *client = open_on(NEAR, NULL);
    dial(client, server);
    shell("test $(ss -Hlntu | grep -c ' 127.0.0.1:') -ge 4 && ! ss -Hlntu | grep -v ' 127.0.0.1:'");
    weir_endpoint_close(client, 0);
    weir_endpoint_close(server, 0);
}

static void two_hosts_meet_once_both_listen(void **state)
{
    (void)state;
    make_hosts_without_settings();
    pair_t pair = {.server = open_on(NEAR, "eth0")};
    shell("test $(ss -Hlntu | wc -l) -ge 2 && ! ss -Hlntu | grep -v ' 192.0.2.1:'");
    pair.client = open_on(FAR, NULL);
    REQUIRE_ERROR(weir_connect_wait(pair.client, weir_endpoint_address(pair.server),
                                    weir_endpoint_secret(pair.server), PATIENCE, &pair.dialled),
                  WEIR_UNSUPPORTED, "set listen here too");
    weir_endpoint_close(pair.client, 0);

    setenv("SLURM_JOB_ID", "1", 1);
    pair.client = open_on(FAR, NULL);
    pair.dialled = dial(pair.client, pair.server);
    send_text(pair.dialled, "from afar");
    skip_event(pair.server, WEIR_EVENT_ACCEPTED);
    expect_text(pair.server, "from afar");
    close_pair(&pair);
}

/* ---- Loading ---- */

static void load_and_compare_handlers(void *name)
{
    struct sigaction before[SIGSYS + 1];
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    transport = name;
    weir_endpoint_t *endpoint = open_endpoint(NULL);
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction now;
        sigaction(number, NULL, &now);
        REQUIRE_EQUAL(now.sa_handler == before[number].sa_handler ? 0 : number, 0);
    }
    weir_endpoint_close(endpoint, 0);
}

static void the_program_keeps_its_signal_handlers(void **state)
{
    (void)state;
    make_hosts();
    child_t children[] = {spawn(load_and_compare_handlers, "ucx"),
                          spawn(load_and_compare_handlers, "ofi")};
    join_children(children, COUNT_OF(children));
}

static void open_without_plugins(void *argument)
{
    (void)argument;
    static const char *const cases[][3] = {{"ucx", "weir-transport-ucx.so", "libucx-dev"},
                                           {"ofi", "weir-transport-ofi.so", "libfabric-dev"}};
    setenv("WEIR_PLUGIN_PATH", ".", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        transport = cases[i][0];
        weir_endpoint_options_t options = test_options();
        weir_endpoint_t *endpoint;
        if (!plugin_exists("transport", transport)) /* unless a Weir is installed */
            REQUIRE_ERROR(weir_endpoint_open(&endpoint, &options), WEIR_UNSUPPORTED, cases[i][2]);
        REQUIRE(fclose(fopen(cases[i][1], "we")) == 0);
        REQUIRE_ERROR(weir_endpoint_open(&endpoint, &options), WEIR_UNSUPPORTED, cases[i][2]);
    }
}

static void a_missing_or_broken_plugin_is_an_error_that_names_the_package(void **state)
{
    (void)state;
    child_t child = spawn(open_without_plugins, NULL);
    join_child(&child);
}

int main(int count, char **arguments)
{
    (void)count;
    become_network_owner(arguments);
    const struct CMUnitTest tests[] = {
        TEST(by_default_the_library_listens_on_loopback_alone),
        TEST(two_hosts_meet_once_both_listen),
    };
    const struct CMUnitTest loading[] = {
        TEST(the_program_keeps_its_signal_handlers),
        TEST(a_missing_or_broken_plugin_is_an_error_that_names_the_package),
    };
    return run_on_transport("ucx", tests, COUNT_OF(tests)) +
           run_on_transport("ofi", tests, COUNT_OF(tests)) +
           run_chosen_tests(loading, COUNT_OF(loading));
}
