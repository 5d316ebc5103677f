#include <inttypes.h>
#include <sched.h>
#include <string.h>

#include "cli/command.h"
#include "cli/json.h"
#include "cli/message.h"
#include "cli/numbers.h"
#include "cli/perf/client.h"
#include "cli/perf/server.h"
#include "cli/support.h"
#include "cli/text.h"

enum { TESTS_MAX = 64, DEPTH_MAX = 1 << 20, CONNECTIONS_MAX = 1 << 20 };

typedef struct plan {
    weir_endpoint_options_t options;
    load_t load;
    int cpus[2]; /* this process's, and a forked server's; negative: any */
    const test_t *tests[TESTS_MAX];
    size_t count;
    const char *serve, *connect;
    bool json;
} plan_t;

static const char *const units[] = {[ONE_WAY] = "us",
                                    [MICROSECONDS] = "us",
                                    [MILLIONS_A_SECOND] = "million/s",
                                    [GIGABYTES_A_SECOND] = "GB/s",
                                    [BYTES_EACH] = "bytes"};

static weir_status_t choose_tests(plan_t *plan, words_t names)
{
    for (size_t i = 0; i < names.count; i++) {
        const test_t *test = perf_tests;
        while (test->name && strcasecmp(test->name, names.items[i]) != 0)
            test++;
        if (!test->name)
            return weir_fail(WEIR_INVALID, "there is no test '%s'; --help lists them",
                             names.items[i]);
        plan->tests[plan->count++] = test;
    }
    for (const test_t *test = perf_tests; names.count == 0 && test->name; test++)
        if (test->unit != BYTES_EACH)
            plan->tests[plan->count++] = test;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->load.size < plan->tests[i]->least_size)
            return weir_fail(WEIR_INVALID, "%s needs a --size of at least %" PRIu64,
                             plan->tests[i]->name, plan->tests[i]->least_size);
    return WEIR_OK;
}

static weir_status_t choose_cpus(plan_t *plan, const char *text)
{
    bool both = !plan->serve && !plan->connect;
    uint64_t first, second = 0;
    if (!take_number(&text, &first) || (both && (*text++ != ',' || !take_number(&text, &second))) ||
        *text || MAX(first, second) >= CPU_SETSIZE)
        return weir_fail(WEIR_INVALID, "--cpus takes %s",
                         both ? "two CPUs, such as 0,1" : "one CPU for one end");
    plan->cpus[0] = (int)first;
    plan->cpus[1] = (int)second;
    return WEIR_OK;
}

static weir_status_t choose_load(load_t *load, const arguments_t *arguments)
{
    *load = (load_t){WEIR_UNSET, WEIR_UNSET, .connections = 1000, .seconds = 0.3};
    TRY(flag_parse(arguments, "size", WEIR_OPTION_SIZE, &load->size));
    TRY(flag_within(arguments, "depth", 1, DEPTH_MAX, &load->depth));
    TRY(flag_within(arguments, "connections", 1, CONNECTIONS_MAX, &load->connections));
    TRY(flag_parse(arguments, "time", WEIR_OPTION_SECONDS, &load->seconds));
    load->registered = flag_value(arguments, "registered");
    if (flag_value(arguments, "size") && load->size > PERF_SIZE_MAX)
        return weir_fail(WEIR_INVALID, "--size is at most 1GiB");
    return load->seconds > 0 ? WEIR_OK
                             : weir_fail(WEIR_INVALID, "--time needs a length, such as 2s");
}

static weir_status_t check_role(const plan_t *plan, const arguments_t *arguments)
{
    static const char *const clients[] = {"connect", "size",       "depth", "connections",
                                          "time",    "registered", "json"};
    if (!plan->serve && !flag_value(arguments, "connect") && flag_value(arguments, "listen"))
        return weir_fail(WEIR_INVALID, "--listen goes with --serve or --connect");
    if (plan->serve && arguments->operands.count > 0)
        return weir_fail(WEIR_INVALID, "the client chooses the tests, not --serve");
    for (size_t i = 0; plan->serve && i < COUNT_OF(clients); i++)
        if (flag_value(arguments, clients[i]))
            return weir_fail(WEIR_INVALID, "--%s is for the client, not for --serve", clients[i]);
    return WEIR_OK;
}

static weir_status_t make_plan(plan_t *plan, const arguments_t *arguments)
{
    *plan = (plan_t){.options = WEIR_ENDPOINT_OPTIONS_INIT,
                     .cpus = {-1, -1},
                     .serve = flag_value(arguments, "serve"),
                     .connect = flag_value(arguments, "connect"),
                     .json = flag_value(arguments, "json")};
    plan->options.thread = false;
    plan->options.transport = flag_value(arguments, "transport");
    plan->options.listen = flag_value(arguments, "listen");
    plan->options.backlog_limit = SIZE_MAX; /* --depth and --size bound it */
    if (flag_value(arguments, "poll"))
        plan->options.spin = 1;
    TRY(check_role(plan, arguments));
    TRY(choose_load(&plan->load, arguments));
    if (flag_value(arguments, "cpus"))
        TRY(choose_cpus(plan, flag_value(arguments, "cpus")));
    return choose_tests(plan, arguments->operands);
}

static void emit_figure(const client_t *client, const test_t *test, double figure)
{
    emit_open(NULL, '{');
    emit_text("test", test->name);
    emit_text("transport", weir_connection_transport(client->connection));
    emit_count("size", client->size);
    emit_count("depth", client->depth);
    emit_number("value", WEIR_F64, figure);
    emit_text("unit", units[test->unit]);
    emit_close('}');
}

static void print_figure(const client_t *client, const test_t *test, double figure)
{
    char depth[48] = "";
    if (test->depth)
        snprintf(depth, sizeof depth, ", %" PRIu64 " at a time", client->depth);
    print_line("%-9s %8s %10.3f %-9s  %s%s", test->name,
               test->unit == BYTES_EACH ? "" : size_text(client->size).s, figure, units[test->unit],
               test->meaning, depth);
}

static weir_status_t run_tests(client_t *client, const plan_t *plan)
{
    TRY(pin_to(plan->cpus[0]));
    TRY(client_open(client, plan->options));
    if (!plan->json)
        print_line("over %s to %s", weir_connection_transport(client->connection),
                   weir_connection_peer(client->connection));
    for (size_t i = 0; i < plan->count; i++) {
        TRY(flush_output());
        double figure;
        weir_status_t status = client_measure(client, plan->tests[i], &figure);
        if (status != WEIR_OK)
            return weir_fail(status, "%s: %s", plan->tests[i]->name, weir_last_error());
        (plan->json ? emit_figure : print_figure)(client, plan->tests[i], figure);
    }
    return WEIR_OK;
}

static int run(const arguments_t *arguments)
{
    plan_t plan;
    if (make_plan(&plan, arguments) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    allow_descriptors(UINT64_MAX); /* each idle connection takes one */
    if (plan.serve) {
        weir_status_t status = pin_to(plan.cpus[0]);
        return conclude(status == WEIR_OK ? server_run(plan.options, plan.serve) : status);
    }
    client_t client = {.load = plan.load};
    pid_t server = 0;
    weir_status_t status = plan.connect
                               ? weir_contact_read(plan.connect, &client.contact)
                               : server_spawn(plan.options, plan.cpus[1], &server, &client.contact);
    int exit_status = conclude(status == WEIR_OK ? run_tests(&client, &plan) : status);
    client_close(&client);
    server_stop(server);
    return exit_status;
}

const command_t perf_command = {
    .name = "perf",
    .operands = "[TEST]...",
    .most = TESTS_MAX,
    .summary = "Measure messages, calls and remote memory on a transport",
    .details =
        "The tests are latency, rate, bandwidth, rpc, rpc-rate, read, write, atomic, register,\n"
        "allocate and idle; by default all but idle. Both ends run on this machine, unless one is\n"
        "started with --serve and the other with --connect.",
    .flags =
        {TRANSPORT_FLAG,
         {"size", "SIZE", .help = "of each message, call or transfer; each test has its default"},
         {"depth", "N",
          .help = "operations in flight, for rpc-rate, read and write; a batch, for rate"},
         {"connections", "N", .help = "that idle opens, and keeps for the tests after it (1000)"},
         {"time", "TIME", .help = "to measure each test for (300ms)"},
         {"registered", NULL,
          .help = "use the program's own memory for RMA, not memory that Weir allocates"},
         {"poll", NULL, .help = "poll for up to a second before sleeping; each end needs a core"},
         {"cpus", "A,B",
          .help = "pin the client and the server; one number with --serve or --connect"},
         {"serve", "FILE", .help = "be the server, and write a contact file"},
         {"listen", "WHERE",
          .help = "an interface or address for other hosts, or all; on ucx and ofi, at both ends"},
         {"connect", "FILE", .help = "be the client of that server"},
         {"json", NULL, .help = "print it as JSON, a line for each test"}},
    .run = run,
};
