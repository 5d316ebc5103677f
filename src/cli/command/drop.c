#include "cli/client.h"

static weir_status_t drop(client_t *client)
{
    return (flag_value(client->arguments, "row") ? weir_drop_row : weir_drop)(client->pool,
                                                                              client->key);
}

static int run(const arguments_t *arguments)
{
    if (flag_value(arguments, "row") && flag_value(arguments, "column"))
        return misuse(arguments->command, "give --row or --column, not both");
    return client_run(arguments, drop);
}

const command_t drop_command = {
    .name = "drop",
    .operands = "/POOL KEY",
    .least = 2,
    .most = 2,
    .summary = "Remove a key's value",
    .details = "It fails if there is nothing to remove.",
    .flags = {{"row", NULL, "remove every column of the row KEY", false}, KEY_FLAGS},
    .run = run,
};
