#include "array/opening.h"

#include <stdlib.h>
#include <string.h>

static weir_status_t check_arguments(const char *name)
{
    if (!name)
        return fail(WEIR_INVALID, "the name to open is NULL");
    TRY(log_check_level());
    return kernel_check_setting();
}

weir_status_t locations_share(const group_t *group, const char *name, const weir_options_t *options,
                              unsigned side, locations_t *locations)
{
    weir_buffer_t shared = {0};
    char *text = NULL;
    weir_status_t status = WEIR_OK;
    *locations = (locations_t){0};
    if (group->rank == 0)
        status = locations_lookup(name, options, side, &text);
    if (text)
        weir_buffer_raw(&shared, text, strlen(text) + 1);
    free(text);

    status = group_share(group, status, &shared);
    if (status == WEIR_OK)
        status = group_agree(group, locations_parse((const char *)shared.data, side, locations));
    if (status != WEIR_OK)
        locations_free(locations);
    weir_buffer_free(&shared);
    return status;
}

/* Rank 0's environment decides, since a launcher may not give the others theirs. */
static weir_status_t start_reporting(opened_t *opened, const char *name, unsigned side)
{
    if (opened->group.rank == 0)
        opened->reporting = reporter_open(&opened->reporter, name, side, opened->group.ranks);
    return group_broadcast(&opened->group, &opened->reporting, sizeof opened->reporting);
}

weir_status_t opened_open(opened_t *opened, const char *name, const weir_options_t *options,
                          unsigned side, weir_status_t status)
{
    *opened = (opened_t){.options = WEIR_OPTIONS_INIT};
    TRY(sized_adopt(&opened->options, sizeof opened->options, options, "WEIR_OPTIONS_INIT"));
    options = &opened->options;
    TRY(group_open(&opened->group, options->group));

    if (status == WEIR_OK)
        status = check_arguments(name);
    if (status == WEIR_OK && side == WEIR_FOR_WRITER && opened->group.rank == 0)
        status = lookout_start(&opened->lookout, options->config);
    status = group_agree(&opened->group, status);
    if (status == WEIR_OK)
        status = locations_share(&opened->group, name, options, side, &opened->locations);
    if (status == WEIR_OK)
        status = start_reporting(opened, name, side);
    if (!opened->locations.reloads)
        lookout_stop(&opened->lookout);
    if (status != WEIR_OK)
        opened_close(opened);
    return status;
}

void opened_close(opened_t *opened)
{
    reporter_close(opened->reporter);
    locations_free(&opened->locations);
    lookout_stop(&opened->lookout);
    group_close(&opened->group);
}

weir_opening_t opening_for(const opened_t *opened, const location_t *location)
{
    return (weir_opening_t){.path = location->path,
                            .settings = location->settings,
                            .rank = opened->group.rank,
                            .ranks = opened->group.ranks,
                            .group = opened->group.private_copy,
                            .interrupted = opened->options.interrupted,
                            .context = opened->options.context};
}

weir_status_t sized_give(void *callers, const void *ours, size_t our_size)
{
    size_t size = callers ? *(const size_t *)callers : 0;
    if (size <= sizeof size)
        return fail(WEIR_INVALID, "the struct to fill has no valid size; set .size = sizeof first");
    memcpy((char *)callers + sizeof size, (const char *)ours + sizeof size,
           MIN(size, our_size) - sizeof size);
    return WEIR_OK;
}
