#include "cli/client.h"
#include "cli/destination.h"
#include "cli/message.h"
#include "cli/support.h"

static weir_status_t drop(client_t *client)
{
    return (flag_value(client->arguments, "row") ? weir_drop_row : weir_drop)(client->pool,
                                                                              client->key);
}

/* Steps go when they are replaced by none. */
static weir_status_t drop_steps(const weir_resolution_t *resolution)
{
    const weir_location_t *location = resolution->locations[0];
    if (resolution->location_count > 1 || strcmp(location->engine, "pool") != 0)
        return weir_fail(WEIR_INVALID, "give a pool and a key, or one location pool:/POOL/NAME");
    uint64_t steps;
    TRY(count_staged(location, &steps));
    weir_writer_t *writer;
    if (steps == 0)
        return weir_fail(WEIR_NOT_FOUND, "%s has no steps", location->label);
    TRY(weir_writer_open(&writer, resolution->text, NULL));
    return weir_writer_close(writer);
}

static int run_on_location(const arguments_t *arguments)
{
    for (const flag_t *flag = arguments->command->flags; flag->name; flag++)
        if (flag_value(arguments, flag->name))
            return misuse(arguments->command, "--%s needs a pool and a key", flag->name);
    if (!strchr(arguments->operands.items[0], ':'))
        return misuse(arguments->command, "drop needs /POOL KEY, or pool:/POOL/NAME");
    weir_resolution_t *resolution = NULL;
    weir_status_t status =
        weir_resolve(arguments->operands.items[0], WEIR_FOR_WRITER, "rewind=0", NULL, &resolution);
    if (status == WEIR_OK)
        status = drop_steps(resolution);
    weir_resolution_free(resolution);
    return conclude(status);
}

static int run(const arguments_t *arguments)
{
    if (arguments->operands.count == 1)
        return run_on_location(arguments);
    if (flag_value(arguments, "row") && flag_value(arguments, "column"))
        return misuse(arguments->command, "give --row or --column, not both");
    return client_run(arguments, drop);
}

const command_t drop_command = {
    .name = "drop",
    .operands = "/POOL KEY",
    .least = 1,
    .most = 2,
    .summary = "Remove a key's value, or staged steps",
    .details = "With pool:/POOL/NAME alone, it frees those steps. It fails if there is nothing to\n"
               "remove.",
    .flags = {{"row", NULL, "remove every column of the row KEY", false}, KEY_FLAGS},
    .run = run,
};
