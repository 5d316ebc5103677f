/* The engine's table, and what its two sides share. */
#include "array/engine/stream/stream.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define AT(field) offsetof(stream_settings_t, field)

static const weir_option_t option_table[] = {
    {"readers", WEIR_OPTION_COUNT, WEIR_FOR_WRITER, AT(readers), "1", NULL,
     "keep every step until this many readers have attached"},
    {"budget", WEIR_OPTION_SIZE, WEIR_FOR_WRITER, AT(budget), NULL, NULL,
     "most bytes a rank holds for its readers; by default two to four steps, and at least 4MiB"},
    {"full", WEIR_OPTION_CHOICE, WEIR_FOR_WRITER, AT(full), "block", "block|drop|spill",
     "what happens to a step at the budget"},
    {"spill", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, AT(spill), NULL, NULL,
     "the folder for full=spill; by default the stream's own"},
    {"defer", WEIR_OPTION_SECONDS, WEIR_FOR_WRITER, AT(defer), "1s", NULL,
     "how long readers on other nodes may wait for the program's next computation"},
    {"stats", WEIR_OPTION_SWITCH, WEIR_FOR_WRITER, AT(stats), "off", NULL,
     "send statistics with each step, so that readers need not compute them"},
    {"listen", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(listen), NULL, NULL,
     "the interface or address on which to accept other hosts, or all; for a reader, on ucx or "
     "ofi"},
    {"ports", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, AT(ports), NULL, NULL,
     "the TCP ports to choose from, as FIRST-LAST"},
    {"group", WEIR_OPTION_TEXT, WEIR_FOR_WRITER, AT(group), NULL, NULL,
     "a Unix group whose members may read the stream"},
    {"observe", WEIR_OPTION_SWITCH, WEIR_FOR_READER, AT(observe), "off", NULL,
     "get the newest step, without being counted or holding the writer back"},
    {"meet", WEIR_OPTION_CHOICE, WEIR_FOR_BOTH, AT(meet), "file", "file|directory",
     "where the ends find each other: at a contact file, or in $WEIR_DIRECTORY"},
    {"transport", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(transport), NULL, NULL,
     "the one transport to use; by default the fastest for each peer"},
    {"timeout", WEIR_OPTION_SECONDS, WEIR_FOR_BOTH, AT(timeout), "60s", NULL,
     "how long to wait for a peer that is absent or silent"},
    {"tls_ca", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(tls_ca), NULL, NULL,
     "use TLS, and trust peers whose certificate is signed by an authority in this PEM file"},
    {"tls_certificate", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(tls_certificate), NULL, NULL,
     "this side's certificate, as a PEM file"},
    {"tls_key", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(tls_key), NULL, NULL,
     "its private key; by default in the same file"},
    {"tls_name", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(tls_name), NULL, NULL,
     "names joined by |, one of which a peer's certificate must bear; by default the writer's "
     "host"},
    {"tap", WEIR_OPTION_TEXT, WEIR_FOR_BOTH, AT(tap), NULL, NULL,
     "on: print each message; or settings that also delay, drop or cut. By default, $WEIR_TAP"},
    {0},
};

const weir_engine_t stream_engine = {
    .size = sizeof(weir_engine_t),
    .name = "stream",
    .options = option_table,
    .settings_size = sizeof(stream_settings_t),
    .writer = &stream_writer,
    .reader = &stream_reader,
    .adjustable = (const char *const[]){"budget", "full", NULL},
};

weir_status_t stream_serve(weir_endpoint_t *endpoint, const handler_row_t *rows, void *context)
{
    for (; rows->name; rows++)
        TRY(weir_rpc_register(endpoint, rows->name, rows->handler, context));
    return WEIR_OK;
}

static weir_status_t parse_ports(const char *text, weir_endpoint_options_t *options)
{
    char *end;
    unsigned long first = strtoul(text, &end, 10);
    unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
    if (*end || first == 0 || first > last || last > UINT16_MAX)
        return fail(WEIR_INVALID, "ports='%.100s': expected a range such as 40000-40999", text);
    options->port_first = (uint16_t)first;
    options->port_last = (uint16_t)last;
    return WEIR_OK;
}

weir_status_t stream_open_endpoint(const stream_settings_t *settings,
                                   weir_endpoint_options_t options, weir_endpoint_t **endpoint)
{
    if (settings->timeout == 0)
        return fail(WEIR_INVALID, "timeout=0 would lose every peer at once; give a time, or never");
    options.transport = settings->transport;
    options.timeout = settings->timeout;
    options.tap = settings->tap;
    options.tls_ca = settings->tls_ca;
    options.tls_certificate = settings->tls_certificate;
    options.tls_key = settings->tls_key;
    options.tls_name = settings->tls_name;
    options.listen = settings->listen;
    if (options.listening) {
        options.contact_group = settings->group;
        if (settings->ports)
            TRY(parse_ports(settings->ports, &options));
    }
    return weir_endpoint_open(endpoint, &options);
}

weir_status_t stream_contact_path(const char *name, char **path)
{
    *path = NULL;
    if (!*name)
        return fail(WEIR_INVALID, "a stream needs a name, as in stream:live");
    char *folder = *name == '/' ? NULL : getcwd(NULL, 0);
    if (*name != '/' && !folder)
        return fail_errno("cannot find the working folder");
    if (asprintf(path, "%s%s%s.contact", folder ? folder : "", folder ? "/" : "", name) < 0)
        *path = NULL;
    free(folder);
    return *path ? WEIR_OK : fail_memory();
}

weir_status_t stream_wait(weir_endpoint_t *endpoint, const weir_opening_t *opening,
                          bool (*done)(void *context), void *context, double timeout)
{
    const double between_looks = 0.1;
    double deadline = clock_deadline(timeout);
    while (opening->interrupted && (timeout < 0 || timeout > between_looks)) {
        weir_status_t status = weir_endpoint_wait(endpoint, done, context, between_looks);
        if (status != WEIR_TIMEOUT)
            return status;
        if (opening->interrupted(opening->context))
            return fail(WEIR_CANCELLED, "the wait for its readers was interrupted");
        timeout = clock_left(deadline);
    }
    return weir_endpoint_wait(endpoint, done, context, timeout);
}

void notify_number(weir_connection_t *connection, const char *name, uint64_t number)
{
    (void)weir_rpc_notify(connection, name, &number, sizeof number);
}

weir_status_t number_of(weir_bytes_t arguments, uint64_t *number)
{
    weir_cursor_t in = weir_cursor(arguments.data, arguments.size);
    *number = weir_cursor_u64(&in);
    return in.failed ? fail(WEIR_CORRUPT, "a stream message is cut short") : WEIR_OK;
}
