#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <weir/net.h>

#include "cli/command.h"
#include "cli/compose.h"
#include "cli/message.h"
#include "cli/support.h"
#include "cli/text.h"

typedef struct plan {
    const char *target;
    uint64_t count;
    double interval, timeout;
} plan_t;

typedef struct tally {
    uint64_t count;
    double least, most, sum;
} tally_t;

static const char *stream_name(const char *target)
{
    static const char scheme[] = "stream:";
    return strncasecmp(target, scheme, strlen(scheme)) == 0 ? target + strlen(scheme) : NULL;
}

static weir_status_t make_plan(plan_t *plan, const arguments_t *arguments)
{
    *plan = (plan_t){arguments->operands.items[0], .count = 3, .interval = 0.2, .timeout = 5};
    TRY(flag_within(arguments, "times", 1, UINT64_MAX, &plan->count));
    TRY(flag_parse(arguments, "interval", WEIR_OPTION_SECONDS, &plan->interval));
    TRY(flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &plan->timeout));
    if (plan->timeout == 0)
        return weir_fail(WEIR_INVALID, "--timeout is more than 0, or never");
    if (plan->interval < 0)
        return weir_fail(WEIR_INVALID, "--interval needs a length, such as 1s");
    const char *name = stream_name(plan->target);
    if (name && (!*name || strchr(name, '?')))
        return weir_fail(WEIR_INVALID, "give a stream as stream:NAME, with no options");
    return WEIR_OK;
}

static weir_status_t find_contact(const char *target, weir_contact_t *contact)
{
    if (!stream_name(target))
        return weir_contact_read(target, contact);
    char *path = text_of("%s.contact", stream_name(target));
    weir_status_t status = weir_contact_read(path, contact);
    free(path);
    return status == WEIR_NOT_FOUND
               ? weir_fail(status, "%s has no writer: %s", target, weir_last_error())
               : status;
}

/* Every endpoint's loop answers RMA, whatever its program does, and no region has the key 0. */
static weir_status_t round_trip(weir_connection_t *connection, double timeout)
{
    weir_request_t *request;
    TRY(weir_rma_fetch_add_u64(connection, 0, 0, 0, NULL, NULL, &request));
    weir_status_t status = weir_request_wait(request, timeout);
    weir_request_free(request);
    if (status == WEIR_TIMEOUT)
        return weir_fail(status, "%s gave no answer within %g s", weir_connection_peer(connection),
                         timeout);
    return status == WEIR_NOT_FOUND ? WEIR_OK : status;
}

static weir_status_t repeat(weir_connection_t *connection, const plan_t *plan, tally_t *tally)
{
    while (tally->count < plan->count) {
        if (tally->count > 0)
            weir_endpoint_wait(weir_connection_endpoint(connection), NULL, NULL, plan->interval);
        double start = seconds_now();
        TRY(round_trip(connection, plan->timeout));
        double time = (seconds_now() - start) * 1e6;
        *tally = (tally_t){tally->count + 1, fmin(tally->least, time), fmax(tally->most, time),
                           tally->sum + time};
        print_line("%" PRIu64 ": %.1f us", tally->count, time);
        TRY(flush_output());
    }
    return WEIR_OK;
}

static weir_status_t ping(weir_endpoint_t *endpoint, const plan_t *plan)
{
    weir_contact_t contact;
    weir_connection_t *connection;
    TRY(find_contact(plan->target, &contact));
    double start = seconds_now();
    TRY(weir_connect_wait(endpoint, contact.address, &contact.secret, plan->timeout, &connection));
    print_line("%s, over %s, connected in %.2f ms", weir_connection_peer(connection),
               weir_connection_transport(connection), (seconds_now() - start) * 1e3);
    tally_t tally = {.least = INFINITY};
    TRY(repeat(connection, plan, &tally));
    print_line("%" PRIu64 " round trip%s: least %.1f, mean %.1f, most %.1f us", tally.count,
               plural(tally.count), tally.least, tally.sum / (double)tally.count, tally.most);
    return WEIR_OK;
}

static int run(const arguments_t *arguments)
{
    plan_t plan;
    if (make_plan(&plan, arguments) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());
    weir_endpoint_options_t options = WEIR_ENDPOINT_OPTIONS_INIT;
    options.listening = options.thread = false;
    options.transport = flag_value(arguments, "transport");
    options.listen = flag_value(arguments, "listen");
    weir_endpoint_t *endpoint;
    weir_status_t status = weir_endpoint_open(&endpoint, &options);
    int exit_status = conclude(status == WEIR_OK ? ping(endpoint, &plan) : status);
    weir_endpoint_close(endpoint, 0);
    return exit_status;
}

const command_t ping_command = {
    .name = "ping",
    .operands = "FILE|stream:NAME",
    .least = 1,
    .most = 1,
    .summary = "Check that a server or a stream's writer answers, and how quickly",
    .details =
        "It connects with the contact file and times round trips. It does not attach to a stream.",
    .flags = {{"times", "N", .help = "how many round trips (3)"},
              {"interval", "TIME", .help = "between them (200ms)"},
              {"timeout", "TIME", .help = "how long to wait for each answer (5s)"},
              TRANSPORT_FLAG,
              {"listen", "WHERE",
               .help = "on ucx and ofi: an interface or address to reach other hosts by, or all"}},
    .run = run,
};
