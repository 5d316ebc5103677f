#include <stdio.h>
#include <stdlib.h>

#include <weir/array.h>

#include "cli/client.h"
#include "cli/message.h"
#include "cli/support.h"

static weir_status_t drop(client_t *client)
{
    return (flag_value(client->arguments, "row") ? weir_drop_row : weir_drop)(client->pool,
                                                                              client->key);
}

/* docs/arrays/staging.md has the rows. Those of blocks are listed first, so that none is a later
 * writer's.
 */
static weir_status_t remove_rows(weir_pool_t *pool, const char *name)
{
    const double for_a_killed_writer = 0.25;
    char prefix[WEIR_KEY_MAX + 2];
    snprintf(prefix, sizeof prefix, "%s\n", name);
    weir_cells_t *rows;
    TRY(weir_list_rows(pool, &(weir_range_t){.prefix = {prefix, strlen(prefix)}}, &rows));
    weir_status_t status = weir_operate(pool, "weir.series.remove", weir_key(name, NULL), NULL, 0,
                                        for_a_killed_writer, NULL);
    bool was_there = status == WEIR_OK || rows->count > 0;
    for (size_t i = 0; i < rows->count && (status == WEIR_OK || status == WEIR_NOT_FOUND); i++)
        status = weir_drop_row(pool, (weir_key_t){.row = rows->items[i].name});
    weir_cells_free(rows);
    return status == WEIR_NOT_FOUND && was_there ? WEIR_OK : status;
}

static weir_status_t drop_steps(const weir_resolution_t *resolution)
{
    const weir_location_t *location = resolution->locations[0];
    const char *slash = strrchr(location->path, '/');
    if (resolution->location_count > 1 || strcmp(location->engine, "pool") != 0 || !slash ||
        slash == location->path)
        return weir_fail(WEIR_INVALID, "give a pool and a key, or one location pool:/POOL/NAME");
    weir_pool_options_t options = WEIR_POOL_OPTIONS_INIT;
    options.bucket = "weir.arrays";
    options.directory = weir_find_setting(location, "directory")->value;
    options.transport = weir_find_setting(location, "transport")->value;
    const weir_setting_t *timeout = weir_find_setting(location, "timeout");
    TRY(weir_option_parse(&(weir_option_t){.key = "timeout", .kind = WEIR_OPTION_SECONDS},
                          timeout->value, &options.timeout));
    char *path = must(strndup(location->path, (size_t)(slash - location->path)));
    weir_pool_t *pool;
    weir_status_t status = weir_pool_open(&pool, path, &options);
    free(path);
    TRY(status);
    status = remove_rows(pool, slash + 1);
    weir_pool_close(pool);
    return status == WEIR_NOT_FOUND ? weir_fail(status, "%s has no steps", location->label)
                                    : status;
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
        weir_resolve(arguments->operands.items[0], WEIR_FOR_WRITER, NULL, NULL, &resolution);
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
