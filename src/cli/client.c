#include "cli/client.h"

#include "cli/message.h"
#include "cli/support.h"

int client_run(const arguments_t *arguments, weir_status_t (*act)(client_t *client))
{
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.directory = flag_value(arguments, "directory");
    options.bucket = flag_value(arguments, "bucket");
    if (flag_parse(arguments, "timeout", WEIR_OPTION_SECONDS, &options.timeout) != WEIR_OK ||
        flag_parse(arguments, "wait", WEIR_OPTION_SECONDS, &options.wait) != WEIR_OK)
        return misuse(arguments->command, "%s", weir_last_error());

    const char **operands = arguments->operands.items;
    client_t client = {arguments, .key = weir_key(operands[1], flag_value(arguments, "column"))};
    double began = seconds_now();
    weir_status_t status = weir_pool_open(&client.pool, operands[0], &options);
    client.wait =
        options.wait > 0 ? MAX(options.wait - (seconds_now() - began), 1e-3) : options.wait;
    size_t holders;
    /* Refuses a bad key before any input is read. */
    if (status == WEIR_OK &&
        weir_locate(client.pool, client.key, NULL, 0, &holders) == WEIR_INVALID)
        status = WEIR_INVALID;
    if (status == WEIR_OK)
        status = act(&client);
    weir_pool_close(client.pool);
    return conclude(status);
}
