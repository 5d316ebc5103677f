/* Which ranks run which modules. */
#include <limits.h>

#include "driver.h"

static void add_team(const weir_module_group_t *group, const weir_module_t *const *modules,
                     size_t count)
{
    team_t *team = &driver.teams[driver.team_count++];
    *team = (team_t){.group = group, .module_count = count, .modules = modules};
    for (size_t i = 0; i < count; i++)
        if (modules[i]->size > team->size)
            team->size = modules[i]->size;
}

static weir_status_t add_listed(const char *list)
{
    const weir_workflow_t *workflow = driver.workflow;
    driver.teams = must(calloc(strlen(list) + 1, sizeof(team_t)));
    for (const char *next = list;;) {
        char *end;
        unsigned long number = strtoul(next, &end, 10);
        if (end == next || (*end && *end != ',') || number >= workflow->module_count ||
            !workflow->modules[number]->function)
            return weir_fail(WEIR_INVALID, "WEIR_IEL_MODULES=%s does not list functions of %s",
                             list, workflow->path);
        add_team(NULL, &workflow->modules[number], 1);
        if (!*end)
            return WEIR_OK;
        next = end + 1;
    }
}

static weir_status_t add_groups(void)
{
    const weir_workflow_t *workflow = driver.workflow;
    if (workflow->beyond_driver)
        return weir_fail(WEIR_INVALID, "%s:%d: %s", workflow->path, workflow->beyond_driver->line,
                         workflow->beyond_driver->text);
    size_t count = 1;
    for (size_t i = 0; i < workflow->set_count; i++)
        count += workflow->sets[i]->group_count;
    driver.teams = must(calloc(count, sizeof(team_t)));
    for (size_t i = 0; i < workflow->set_count; i++)
        for (size_t j = 0; j < workflow->sets[i]->group_count; j++) {
            const weir_module_group_t *group = workflow->sets[i]->groups[j];
            add_team(group, group->modules, group->module_count);
        }
    return WEIR_OK;
}

weir_status_t teams_form(void)
{
    const char *list = getenv("WEIR_IEL_MODULES");
    driver.directed = list != NULL;
    TRY(list ? add_listed(list) : add_groups());
    long long needed = 0;
    for (team_t *team = driver.teams; team < driver.teams + driver.team_count; team++) {
        if (driver.rank >= needed && driver.rank < needed + team->size) {
            driver.team = team;
            driver.team_rank = driver.rank - (int)needed;
        }
        team->first = needed < INT_MAX ? (int)needed : INT_MAX;
        needed += team->size;
    }
    if (needed != driver.ranks)
        return weir_fail(WEIR_INVALID,
                         "%s needs %lld rank%s, for the largest module of each group, and has %d; "
                         "start it with mpirun -n %lld",
                         driver.workflow->path, needed, needed == 1 ? "" : "s", driver.ranks,
                         needed);
    return WEIR_OK;
}

team_t *team_of_group(const weir_module_group_t *group)
{
    team_t *team = driver.teams;
    while (team->group != group)
        team++;
    return team;
}

int team_place(const team_t *team, const weir_module_t *module)
{
    for (size_t i = 0; i < team->module_count; i++)
        if (team->modules[i] == module)
            return (int)i;
    return -1;
}

int module_number(const weir_module_t *module)
{
    int number = 0;
    while (driver.workflow->modules[number] != module)
        number++;
    return number;
}
