#include "config/group.h"

#include "config/method.h"

int group_declare(list_t *groups, const char *name, const char *time_index,
                  enum ADIOS_STATISTICS_FLAG statistics, bool is_fortran, group_t **result)
{
    if (is_blank(name))
        return fail(err_missing_invalid_group, "a group needs a name");
    group_t *group = list_add(groups, zeroed(1, sizeof *group));
    group->name = text_copy(name);
    group->time_index = text_copy(time_index);
    group->statistics = statistics == adios_stat_no_do_not_use_this ? adios_stat_no : statistics;
    group->is_fortran = is_fortran;
    *result = group;
    return 0;
}

void group_aggregate(group_t *group, uint64_t bytes, const group_t *sync)
{
    group->storage_version += !bytes != !group->aggregation_bytes;
    group->aggregation_bytes = bytes;
    free(group->sync_group);
    group->sync_group = sync ? text_copy(sync->name) : NULL;
}

group_t *group_find(const list_t *groups, const char *name)
{
    group_t *alike = NULL;
    for (size_t i = 0; name && i < groups->count; i++) {
        group_t *group = groups->items[i];
        if (strcmp(group->name, name) == 0)
            return group;
        if (!alike && strcasecmp(group->name, name) == 0)
            alike = group;
    }
    return alike;
}

void group_free(void *item)
{
    group_t *group = item;
    variables_clear(group);
    attributes_clear(group);
    list_free(&group->methods, method_free);
    free(group->name);
    free(group->time_index);
    free(group->sync_group);
    free(group);
}

char *path_join(const char *path, const char *name)
{
    size_t length = path ? strlen(path) : 0;
    if (!length)
        return text_copy(name);
    while (length && path[length - 1] == '/')
        length--;
    return text_format("%.*s/%s", (int)length, path, name);
}
